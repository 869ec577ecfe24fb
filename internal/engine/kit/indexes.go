package kit

import (
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// KeyList writes the keys of a new index, in brackets. tail gives what follows the value of each.
func KeyList(syntax sqltext.Syntax, keys []engine.IndexKey, tail func(engine.IndexKey) string) string {
	parts := make([]string, len(keys))
	for i, key := range keys {
		parts[i] = syntax.Display(key.Column)
		if key.Function != "" {
			parts[i] = "(" + key.Function + "(" + parts[i] + "))"
		}
		parts[i] += tail(key)
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// Direction is the end of a key's SQL.
func Direction(key engine.IndexKey) string {
	if key.Descends {
		return " DESC"
	}
	return ""
}

// KeyOf reads the expression of an index's key. Only one that is a column, or lower or upper of one, gets a Column.
func KeyOf(syntax sqltext.Syntax, sql string, table *engine.Table) engine.IndexKey {
	terms := syntax.Terms(sql, sqltext.Span{End: len(sql)})
	for terms.At(0).Is("(") {
		inside, after := terms.Bracketed()
		if len(after) > 0 {
			break
		}
		terms = inside
	}
	var key engine.IndexKey
	if len(terms) == 4 && terms[0].IsAny("lower", "lcase", "upper", "ucase") && terms[1].Is("(") {
		key.Function = map[byte]string{'l': "lower", 'u': "upper"}[engine.LowerASCII(terms[0].Text)[0]]
		terms = terms[2:3]
	}
	for _, column := range table.Columns {
		if len(terms) == 1 && strings.EqualFold(terms[0].Name(), column.Name) {
			key.Column = column.Name
			return key
		}
	}
	return engine.IndexKey{Form: syntax.Compact(sql)}
}

// ByName returns some tables by their names, for an engine that gives those as the catalog has them.
func ByName(tables []*engine.Table) map[engine.Name]*engine.Table {
	named := make(map[engine.Name]*engine.Table, len(tables))
	for _, table := range tables {
		named[table.QualifiedName()] = table
	}
	return named
}
