package postgres

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

// addFieldCalls notes that t.f may be the call f(t).
func (w *walker) addFieldCalls() {
	for _, column := range w.stmt.Columns {
		call := engine.Call{Name: engine.Name{Name: column.Name}, Form: engine.RowField}
		if slices.Contains(w.valueAliases, column.Table) || slices.Contains(w.valueAliases, "") {
			call.Form = engine.ValueField
		}
		if column.Table != "" && column.Name != "*" {
			w.stmt.Calls = append(w.stmt.Calls, call)
		}
	}
}

func qualifiedName(parts []*ast.Node) engine.Name {
	name := engine.Name{Name: parts[len(parts)-1].GetString_().GetSval()}
	if len(parts) > 1 {
		name.Schema = parts[len(parts)-2].GetString_().GetSval()
	}
	return name
}

func (w *walker) call(name []*ast.Node) {
	if len(name) > 0 {
		w.stmt.Calls = append(w.stmt.Calls, engine.Call{Name: qualifiedName(name)})
	}
}

func (w *walker) function(call *ast.FuncCall) {
	name := qualifiedName(call.Funcname)
	switch builtin := name.Schema == "" || name.Schema == "pg_catalog"; {
	case builtin && name.Name == currentSetting.Name && len(call.Args) > 0:
		if setting := call.Args[0].GetAConst().GetSval(); setting != nil && !secretSetting().MatchString(setting.Sval) {
			return
		}
	case builtin && name.Name == "nextval" && len(call.Args) == 1 && len(w.stmt.Operations) > 0:
		call.Args[0] = withoutRegclass(call.Args[0])
		w.sequence(call.Args[0].GetAConst())
	case builtin && name.Name == "pg_typeof":
		// Its result is a regtype, which would turn any number beside it into the name of a type, and so of a table.
		start := int(call.Location)
		w.stmt.Precautions = append(w.stmt.Precautions, sqltext.Insert(start, " CAST("), sqltext.Insert(w.bracketsEnd(start), " AS pg_catalog.text)"))
		return
	}
	w.stmt.Calls = append(w.stmt.Calls, engine.Call{Name: name, Arguments: len(call.Args), Counted: !call.AggWithinGroup})
	// A type's name can be called, as a cast.
	if len(call.Args) == 1 {
		w.mentionType(name, true)
	}
}

// serialTypes are shorthands, and in no catalog.
var serialTypes = engine.NewNameSet("serial smallserial bigserial serial2 serial4 serial8")

func (w *walker) typeName(typ *ast.TypeName) {
	if len(typ.Names) == 0 {
		return
	}
	name := qualifiedName(typ.Names)
	if serialTypes[name.Name] {
		return
	}
	w.mentionType(name, false)
	// The catalog lists an owner's cast or domain check as a function of the type's name.
	w.stmt.Calls = append(w.stmt.Calls, engine.Call{Name: name, Arguments: castArguments, Counted: true})
}

// mentionType notes a type's name. maybe is true where the name could as well be a function's.
func (w *walker) mentionType(name engine.Name, maybe bool) {
	if base := strings.TrimPrefix(name.Name, "_"); objectIDTypes[base] {
		w.stmt.Calls = append(w.stmt.Calls, engine.Call{Name: engine.Name{Schema: "pg_catalog", Name: base + "in"}})
	}
	// Of row types, only an array of them can be called, and its name starts with an underscore.
	if !maybe || strings.HasPrefix(name.Name, "_") {
		w.stmt.Types = append(w.stmt.Types, engine.TypeRef{Name: name, Maybe: maybe})
	}
}

// sequence notes the sequence that nextval draws from, since it may count a hidden table's rows.
// An argument that is not a plain name could mean any sequence.
func (w *walker) sequence(argument *ast.A_Const) {
	if name, plain := sequenceName(argument); plain {
		w.stmt.Tables = append(w.stmt.Tables, engine.TableRef{Name: name, Start: int(argument.Location), Attached: true})
	} else {
		w.mentionType(engine.Name{Name: "regclass"}, true)
	}
}

var plainName = lazy.Regexp(`^(?:(\w+|"[^"]+")\.)?([A-Za-z_]\w*|"[^"]+")$`)

func sequenceName(argument *ast.A_Const) (name engine.Name, plain bool) {
	parts := plainName().FindStringSubmatch(argument.GetSval().GetSval())
	if parts == nil {
		return name, false
	}
	spelled := func(part string) string {
		if strings.HasPrefix(part, `"`) {
			return strings.Trim(part, `"`)
		}
		return engine.LowerASCII(part)
	}
	return engine.Name{Schema: spelled(parts[1]), Name: spelled(parts[2])}, true
}

// withoutRegclass takes the cast off 'name'::regclass.
func withoutRegclass(argument *ast.Node) *ast.Node {
	cast := argument.GetTypeCast()
	if cast.GetArg().GetAConst().GetSval() != nil && isBuiltin(qualifiedName(cast.TypeName.Names), "regclass") {
		return cast.Arg
	}
	return argument
}

func isBuiltin(name engine.Name, builtin string) bool {
	return name.Name == builtin && (name.Schema == "" || name.Schema == "pg_catalog")
}

// builtinCall returns nil unless an expression is a plain call of that function.
func builtinCall(expression *ast.Node, function string) *ast.FuncCall {
	call := expression.GetFuncCall()
	if call == nil || !isBuiltin(qualifiedName(call.Funcname), function) || call.Over != nil || call.AggFilter != nil || call.AggOrder != nil {
		return nil
	}
	return call
}

// loneCall is builtinCall for the one item of a select list.
func loneCall(query *ast.SelectStmt, function string) *ast.FuncCall {
	if len(query.TargetList) != 1 {
		return nil
	}
	return builtinCall(query.TargetList[0].GetResTarget().GetVal(), function)
}

// stringArguments returns nil unless all the arguments of a call are plain strings.
func stringArguments(call *ast.FuncCall) []string {
	var values []string
	for _, argument := range call.GetArgs() {
		text := argument.GetAConst().GetSval()
		if text == nil {
			return nil
		}
		values = append(values, text.Sval)
	}
	return values
}
