package postgres

import (
	"reflect"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
)

// typeChange takes the statements that make or alter types, sequences and schemas.
func (w *walker) typeChange(statement any) {
	switch s := statement.(type) {
	case *ast.CreateEnumStmt:
		w.createType(qualifiedName(s.TypeName))
	case *ast.CreateDomainStmt:
		w.createType(qualifiedName(s.Domainname))
		w.define(s)
	case *ast.CompositeTypeStmt:
		w.createType(tableName(s.Typevar))
		for _, column := range s.Coldeflist {
			w.define(column)
		}
	case *ast.CreateRangeStmt:
		w.createRange(s)
	case *ast.AlterEnumStmt:
		w.stmt.Record(engine.Types)
		w.changesType(qualifiedName(s.TypeName))
		if s.OldVal != "" {
			// A renamed value changes in every table.
			w.stmt.Record(engine.Update)
			w.stmt.Unconfined = true
		}
	case *ast.AlterDomainStmt:
		w.stmt.Record(engine.Types)
		w.stmt.Unconfined = true
		w.changesType(qualifiedName(s.TypeName))
		w.cascades(s.Behavior, w.terms())
		w.define(s)
	case *ast.AlterTSConfigurationStmt:
		w.changesObject(ast.ObjectType_OBJECT_TSCONFIGURATION, nil)
	case *ast.CreateSeqStmt:
		w.create(s.Sequence, engine.Sequences)
		w.noteOwner(s.Options)
	case *ast.AlterSeqStmt:
		w.alters(s.Sequence, s.MissingOk, engine.Sequences)
		w.noteOwner(s.Options)
	case *ast.CreateSchemaStmt:
		w.createSchema(s)
	default:
		w.routineChange(statement)
	}
}

func (w *walker) createType(name engine.Name) {
	w.stmt.Record(engine.Types)
	w.stmt.NewType = name
	w.inSchema(name.Schema)
}

// changesType names an existing type, which might be the row type of a hidden table.
func (w *walker) changesType(name engine.Name) {
	w.stmt.ChangedTypes = append(w.stmt.ChangedTypes, name)
	// Under a new name, the functions of its checks and casts would not be judged.
	w.stmt.Calls = append(w.stmt.Calls, engine.Call{Name: name, Arguments: castArguments, Counted: true})
	w.inSchema(name.Schema)
	w.stmt.Types = append(w.stmt.Types, engine.TypeRef{Name: name})
}

func (w *walker) createRange(s *ast.CreateRangeStmt) {
	w.createType(qualifiedName(s.TypeName))
	for _, node := range s.Params {
		switch option := node.GetDefElem(); option.Defname {
		case "subtype":
			w.refuseIf(option.Arg.GetTypeName() == nil, "a subtype in quotes")
			w.branch(reflect.ValueOf(option.Arg))
		case "multirange_type_name":
			names := option.Arg.GetTypeName().GetNames()
			w.refuseIf(names == nil || qualifiedName(names).Schema != w.stmt.NewType.Schema, "a multirange in another schema")
		case "collation":
		default:
			w.stmt.Record(engine.Routines) // the others name functions
		}
	}
}

// noteOwner notes the table of a sequence's OWNED BY.
func (w *walker) noteOwner(options []*ast.Node) {
	for _, node := range options {
		option := node.GetDefElem()
		if path := option.Arg.GetList().GetItems(); option.Defname == "owned_by" && len(path) > 1 {
			w.stmt.Tables = append(w.stmt.Tables, engine.TableRef{Name: qualifiedName(path[:len(path)-1]), Start: w.stmt.Start, Attached: true})
		}
	}
}

func (w *walker) createSchema(s *ast.CreateSchemaStmt) {
	w.stmt.Record(engine.Schemas)
	w.stmt.Sweeping = true // it may be on the search path
	w.inSchema(s.Schemaname)
	w.refuseIf(len(s.SchemaElts) > 0, "CREATE SCHEMA with its tables in the same statement")
	if s.Authrole != nil {
		w.stmt.Record(engine.Grants)
	}
}
