package duckdb

import (
	"strings"

	"sqlward/internal/engine"
)

// A query can hold any statement in a WITH, so a node of any type but these is refused.
var (
	queryNodes = engine.NewNameSet("SELECT_NODE SET_OPERATION_NODE RECURSIVE_CTE_NODE")
	tableNodes = engine.NewNameSet("BASE_TABLE JOIN SUBQUERY TABLE_FUNCTION EXPRESSION_LIST EMPTY PIVOT SHOW_REF")
)

// visitAny visits a node, or the nodes in a list, and passes over anything else.
func (w *walker) visitAny(value any) {
	switch value := value.(type) {
	case node:
		w.visit(value)
	case []any:
		for _, item := range value {
			w.visitAny(item)
		}
	}
}

// visit gathers one node's facts, then those of everything in it.
func (w *walker) visit(n node) {
	kind := text(n, "type")
	class := text(n, "class")
	_, hasCTEs := n["cte_map"]
	if hasCTEs || strings.HasSuffix(kind, "_NODE") {
		names := w.enterCTEs(n)
		defer w.leaveCTEs(names...)
		w.refuseUnless(queryNodes, kind)
	}
	switch {
	case class == "COLUMN_REF":
		w.addColumn(n, list[string](n, "column_names"))
	case class == "PARAMETER":
		w.addPlaceholder(n)
	case class == "STAR" && text(n, "relation_name") != "":
		w.addColumn(n, []string{text(n, "relation_name"), "*"})
	case class != "":
		// x.f(y) can call f in the schema x, or f(x, y).
		if name := text(n, "function_name"); name != "" {
			w.facts.Calls = append(w.facts.Calls, engine.Call{Name: engine.Name{Name: name}, AnySchema: true})
		}
		if path := tablePath(n); len(path) > 1 {
			w.addColumn(n, path[:len(path)-1])
		}
	case kind == "BASE_TABLE":
		w.addTable(n)
	case kind == "TABLE_FUNCTION":
		w.visitTableFunction(n)
		return
	case kind == "SHOW_REF" && n["query"] == nil:
		w.addShow(n)
	case kind == "RECURSIVE_CTE_NODE":
		w.visitRecursiveCTE(n)
		return
	}
	for key, value := range n {
		if key == "from_table" || key == "source" || kind == "JOIN" && (key == "left" || key == "right") {
			w.refuseUnless(tableNodes, text(child(n, key), "type"))
		}
		if key != "cte_map" {
			w.visitAny(value)
		}
	}
}

// visitRecursiveCTE lets only the second term see the CTE. In the first, its name still means a table.
func (w *walker) visitRecursiveCTE(n node) {
	w.visitAny([]any{n["left"], n["modifiers"], n["key_targets"]})
	name := text(n, "cte_name")
	w.enterCTE(name)
	w.visitAny(n["right"])
	w.leaveCTEs(name)
}

func (w *walker) refuseUnless(known engine.NameSet, kind string) {
	if !known[kind] {
		verb, _, _ := strings.Cut(kind, "_")
		w.facts.Refuse(verb + " inside another statement")
	}
}

// enterCTEs visits a statement's CTEs, and brings each into scope after its own query. It returns their names, for leaveCTEs.
func (w *walker) enterCTEs(statement node) []string {
	var names []string
	for _, entry := range cteEntries(statement) {
		w.visitAny(entry["value"])
		name := text(entry, "key")
		w.enterCTE(name)
		names = append(names, name)
	}
	return names
}

func (w *walker) enterCTE(name string) { w.ctes[engine.LowerASCII(name)]++ }

func (w *walker) leaveCTEs(names ...string) {
	for _, name := range names {
		w.ctes[engine.LowerASCII(name)]--
	}
}

func (w *walker) visitTableFunction(item node) {
	function := child(item, "function")
	name := text(function, "function_name")
	arguments := children(function, "arguments")
	if tableFunctionsOfATable[engine.LowerASCII(name)] && len(arguments) == 1 {
		argument := child(arguments[0], "expression")
		literal := child(argument, "literal")
		if text(literal, "kind") == "STRING" && isPlainPath(text(literal, "text")) {
			w.addTableNamed(text(literal, "text"), w.location(argument), w.columnListInFrom(item, argument))
			return
		}
	}
	w.facts.Calls = append(w.facts.Calls, engine.Call{Name: engine.Name{Name: name}, AnySchema: true, InFrom: true})
	for _, value := range function {
		w.visitAny(value)
	}
}
