package postgres

import (
	"sync"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
)

// objectOperations gives the operation that makes, alters or drops each kind of object that is no table, view or index.
var objectOperations = map[ast.ObjectType]engine.Operation{
	ast.ObjectType_OBJECT_TYPE: engine.Types, ast.ObjectType_OBJECT_DOMAIN: engine.Types,

	// The catalog does not tell whether one of these is the server's own.
	ast.ObjectType_OBJECT_COLLATION: engine.Routines, ast.ObjectType_OBJECT_TSCONFIGURATION: engine.Routines, ast.ObjectType_OBJECT_TSDICTIONARY: engine.Routines,
	ast.ObjectType_OBJECT_STATISTIC_EXT: engine.Routines,

	ast.ObjectType_OBJECT_FUNCTION: engine.Routines, ast.ObjectType_OBJECT_PROCEDURE: engine.Routines, ast.ObjectType_OBJECT_ROUTINE: engine.Routines,
	ast.ObjectType_OBJECT_AGGREGATE: engine.Routines, ast.ObjectType_OBJECT_OPERATOR: engine.Routines, ast.ObjectType_OBJECT_CAST: engine.Routines,
	ast.ObjectType_OBJECT_TRIGGER: engine.Routines, ast.ObjectType_OBJECT_POLICY: engine.Routines, ast.ObjectType_OBJECT_RULE: engine.Routines,

	ast.ObjectType_OBJECT_SEQUENCE: engine.Sequences, ast.ObjectType_OBJECT_SCHEMA: engine.Schemas,
	ast.ObjectType_OBJECT_EXTENSION: engine.Extensions, ast.ObjectType_OBJECT_PUBLICATION: engine.Grants,
}

// drops gives the operation that drops each kind of object that the catalog has by name.
var drops = map[ast.ObjectType]engine.Operation{
	ast.ObjectType_OBJECT_TABLE: engine.DropTable, ast.ObjectType_OBJECT_INDEX: engine.DropIndex,
	ast.ObjectType_OBJECT_VIEW: engine.DropView, ast.ObjectType_OBJECT_MATVIEW: engine.DropView,
	ast.ObjectType_OBJECT_SEQUENCE: engine.Sequences,
}

// objectChange takes the statements that serve every kind of object.
func (w *walker) objectChange(statement any) {
	switch s := statement.(type) {
	case *ast.RenameStmt:
		w.rename(s)
	case *ast.AlterObjectSchemaStmt:
		w.move(s)
	case *ast.AlterOwnerStmt:
		w.changesObject(s.ObjectType, nil)
		w.stmt.Record(engine.Grants)
	case *ast.DropStmt:
		w.drop(s)
	case *ast.CommentStmt:
		w.comment(s)
	case *ast.DefineStmt:
		w.defineObject(s)
	default:
		w.typeChange(statement)
	}
}

func (w *walker) defineObject(s *ast.DefineStmt) {
	if s.Kind == ast.ObjectType_OBJECT_COLLATION {
		w.createType(qualifiedName(s.Defnames))
		return
	}
	// Any other, such as an aggregate or a base type, is made of functions.
	w.stmt.Record(engine.Routines)
	w.stmt.Sweeping = true
	w.inSchema(qualifiedName(s.Defnames).Schema)
}

// changesObject records a change to one of the objectOperations' kinds. Only what becomes of a type that is named is known in full.
func (w *walker) changesObject(kind ast.ObjectType, object *ast.Node) {
	op, taken := objectOperations[kind]
	if !taken {
		w.stmt.Effect = engine.Unaccounted
		return
	}
	w.stmt.Record(op)
	if isType(kind) && object != nil {
		w.changesType(objectName(object))
	} else {
		w.stmt.Unconfined = true
	}
}

func isType(kind ast.ObjectType) bool {
	return kind == ast.ObjectType_OBJECT_TYPE || kind == ast.ObjectType_OBJECT_DOMAIN
}

// objectName takes the name of a table or a type, which the parser gives in two forms.
func objectName(object *ast.Node) engine.Name {
	if typ := object.GetTypeName(); typ != nil {
		return qualifiedName(typ.Names)
	}
	return qualifiedName(object.GetList().GetItems())
}

func (w *walker) changesSchema(name string) {
	w.inSchema(name)
	w.stmt.Schemas = append(w.stmt.Schemas, name)
}

func (w *walker) rename(s *ast.RenameStmt) {
	switch s.RenameType {
	case ast.ObjectType_OBJECT_TABLE, ast.ObjectType_OBJECT_VIEW, ast.ObjectType_OBJECT_MATVIEW:
		w.alters(s.Relation, s.MissingOk, engine.AlterTable, engine.RenameTable)
		w.stmt.Creates = engine.Name{Name: s.Newname}
	case ast.ObjectType_OBJECT_SEQUENCE:
		w.alters(s.Relation, s.MissingOk, engine.Sequences, engine.RenameTable)
		w.stmt.Creates = engine.Name{Name: s.Newname}
	case ast.ObjectType_OBJECT_COLUMN:
		w.alters(s.Relation, s.MissingOk, engine.AlterTable, engine.RenameColumn)
		w.stmt.NewColumns = []string{s.Newname}
	case ast.ObjectType_OBJECT_TABCONSTRAINT:
		w.alters(s.Relation, s.MissingOk, engine.AlterTable)
	case ast.ObjectType_OBJECT_INDEX:
		w.stmt.IfExists = s.MissingOk
		w.stmt.Record(engine.CreateIndex)
		w.stmt.Indexes = []engine.Name{tableName(s.Relation)}
	case ast.ObjectType_OBJECT_ATTRIBUTE:
		w.stmt.Record(engine.Types)
		w.stmt.Unconfined = true
		w.changesType(tableName(s.Relation))
	case ast.ObjectType_OBJECT_DOMCONSTRAINT:
		w.changesObject(ast.ObjectType_OBJECT_DOMAIN, s.Object)
	case ast.ObjectType_OBJECT_SCHEMA:
		w.changesObject(s.RenameType, nil)
		w.changesSchema(s.Subname)
		w.inSchema(s.Newname)
		w.stmt.Sweeping = true
	default:
		w.changesObject(s.RenameType, s.Object)
		w.stmt.Sweeping = true
	}
}

func (w *walker) alters(table *ast.RangeVar, ifExists bool, operations ...engine.Operation) {
	w.written = table
	w.stmt.IfExists = ifExists
	w.stmt.Record(operations...)
	w.table(table)
}

func (w *walker) move(s *ast.AlterObjectSchemaStmt) {
	if drops[s.ObjectType] != "" {
		w.alters(s.Relation, s.MissingOk, engine.AlterTable, engine.RenameTable)
		w.stmt.Creates = engine.Name{Schema: s.Newschema, Name: s.Relation.Relname}
	} else {
		w.changesObject(s.ObjectType, s.Object)
	}
	w.stmt.Sweeping = true
	w.inSchema(s.Newschema)
	w.refuseIf(systemSchemas[s.Newschema], "a move into a system schema")
}

func (w *walker) drop(s *ast.DropStmt) {
	switch op := drops[s.RemoveType]; {
	case op != "":
		w.dropRelations(s, op)
	case isType(s.RemoveType) && len(s.Objects) == 1:
		w.stmt.IfExists = s.MissingOk
		w.changesObject(s.RemoveType, s.Objects[0])
	case isType(s.RemoveType):
		w.changesObject(s.RemoveType, nil)
		for _, object := range s.Objects {
			w.stmt.ChangedTypes = append(w.stmt.ChangedTypes, objectName(object))
		}
	default:
		w.changesObject(s.RemoveType, nil)
	}
	if s.RemoveType == ast.ObjectType_OBJECT_SCHEMA {
		w.stmt.Sweeping = true
		for _, object := range s.Objects {
			w.changesSchema(object.GetString_().GetSval())
		}
	}
	// An extension takes its own tables with it.
	w.stmt.Opaque = s.RemoveType == ast.ObjectType_OBJECT_EXTENSION
	w.cascades(s.Behavior, w.terms())
	if s.Concurrent {
		w.runsConcurrently()
	}
}

func (w *walker) dropRelations(s *ast.DropStmt, op engine.Operation) {
	w.stmt.IfExists = s.MissingOk
	w.stmt.Record(op)
	spans := sync.OnceValue(w.listedNames)
	for i, object := range s.Objects {
		if op == engine.DropIndex {
			w.stmt.Indexes = append(w.stmt.Indexes, objectName(object))
			continue
		}
		w.writes(objectName(object))
		if s.MissingOk {
			w.stmt.Tables[i].Substitution = func() (engine.Substitution, bool) { return engine.Substitution{Span: spans()[i]}, true }
		}
	}
}

func (w *walker) comment(s *ast.CommentStmt) {
	w.stmt.Record(engine.Comment)
	switch parts := s.Object.GetList().GetItems(); {
	case s.Objtype == ast.ObjectType_OBJECT_INDEX:
		w.stmt.Indexes = []engine.Name{qualifiedName(parts)}
	case drops[s.Objtype] != "":
		w.writes(qualifiedName(parts))
	case (s.Objtype == ast.ObjectType_OBJECT_COLUMN || s.Objtype == ast.ObjectType_OBJECT_TABCONSTRAINT) && len(parts) > 1:
		w.writes(qualifiedName(parts[:len(parts)-1]))
	case isType(s.Objtype):
		w.changesType(objectName(s.Object))
	case s.Objtype == ast.ObjectType_OBJECT_DOMCONSTRAINT:
		w.stmt.Unconfined = true
	case objectOperations[s.Objtype] != "":
		w.changesObject(s.Objtype, nil)
	default:
		w.stmt.Refuse("a COMMENT on what is not in a schema")
	}
}
