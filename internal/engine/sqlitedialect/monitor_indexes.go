package sqlitedialect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/meyer/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqltext"
)

// keysQuery gives a row for each key of each index. A table without rowids has its primary key among them.
const keysQuery = `SELECT t.name, i.name, i."unique", i.origin, k.name, k."desc", k.coll
	FROM sqlite_master t, pragma_index_list(t.name) i, pragma_index_xinfo(i.name) k WHERE t.type = 'table' AND t.rootpage > 0 AND k.key`

func storedIndexes(batch Batch, scope engine.Scope, found *engine.Reading[engine.StoredIndex]) error {
	answers, err := batch(SchemaQuery, keysQuery+" ORDER BY t.name, i.name, k.seqno")
	if err != nil {
		return err
	}
	definitions := map[string]string{}
	for _, row := range answers[0] {
		definitions[row[1]] = row[3]
	}
	tables := kit.ByName(scope.Tables)
	keyed := map[*engine.Table]bool{}
	for _, keys := range runsOf(answers[1], 1) {
		if table := tables[engine.Name{Schema: mainSchema, Name: keys[0][0]}]; table != nil {
			found.Add(storedIndex(table, keys, definitions))
			keyed[table] = keyed[table] || keys[0][3] == "pk"
		}
	}
	for _, table := range scope.Tables {
		// A primary key without an index is the rowid.
		if table.PrimaryKey != nil && !keyed[table] {
			key := engine.IndexKey{Column: table.PrimaryKey[0], Serves: engine.ByValue, NullsLow: true, Form: "binary"}
			found.Add(engine.StoredIndex{Table: table, Keys: []engine.IndexKey{key}, Columns: table.PrimaryKey, Unique: true, HoldsRows: true})
		}
	}
	return nil
}

func storedIndex(table *engine.Table, keys engine.Rows, definitions map[string]string) engine.StoredIndex {
	index := engine.StoredIndex{Table: table, Name: keys[0][1], Unique: keys[0][2] == "1"}
	if keys[0][3] == "c" {
		index.DropSQL = "DROP INDEX " + Syntax.Display(index.Name)
	}
	if key := table.PrimaryKey; len(key) == 1 && table.Column(key[0]).Aliases != nil {
		index.Carried, index.SortsCarried = key, true // it is the rowid
	}
	sql := definitions[index.Name]
	expressions := readDefinition(&index, sql, len(keys))
	for i, row := range keys {
		key := engine.IndexKey{Column: row[4]}
		own := "binary"
		if key.Column == "" {
			key = kit.KeyOf(Syntax, expressions[i], table)
		} else {
			own = collationOf(key.Column, definitions[table.Name])
			index.Columns = engine.Union(index.Columns, []string{key.Column})
		}
		collation := engine.LowerASCII(row[6])
		key.Descends, key.NullsLow = row[5] == "1", true
		key.Form += collation
		if collation == own {
			key.Serves = engine.ByValue
		}
		if collation == "nocase" && key.Function == "" {
			key.Serves |= engine.ByPrefix
		}
		index.Keys = append(index.Keys, key)
	}
	return index
}

// readDefinition gives an index its condition and the columns of its expressions, and returns the SQL of each key.
// One that cannot be read may involve any column.
func readDefinition(index *engine.StoredIndex, sql string, count int) (keys []string) {
	statement, _ := grammar.ParseStatement(sql)
	tree, parsed := statement.(*ast.CreateIndexStmt)
	if !parsed || len(tree.Columns) != count {
		if sql != "" {
			index.Columns = index.Table.ColumnNames()
			index.Condition = sql
		}
		return slices.Repeat([]string{sql}, count)
	}
	for _, name := range describeIndex(object{sql: sql}, tree).Columns {
		if column := findColumn(index.Table, name); column != nil {
			index.Columns = engine.Union(index.Columns, []string{column.Name})
		}
	}
	if tree.Where != nil {
		index.Condition = Syntax.Compact(span(tree.Where).Of(sql))
	}
	for _, key := range tree.Columns {
		keys = append(keys, span(key.Expr).Of(sql))
	}
	return keys
}

// collationOf finds that of a column in its table's SQL.
func collationOf(column, sql string) string {
	var name sqltext.Token
	if _, list := TermsWith(sql, "collate").Cut("("); len(list) > 0 {
		definitions, _ := list.Bracketed()
		for _, definition := range definitions.Items() {
			if _, clause := definition.Cut("collate"); strings.EqualFold(definition.At(0).Name(), column) {
				name = clause.At(1)
			}
		}
	}
	return cmp.Or(engine.LowerASCII(name.Name()), "binary")
}

// TermsWith returns the terms of a definition, or none if it does not hold the word.
func TermsWith(sql, word string) sqltext.Terms {
	if !strings.Contains(engine.LowerASCII(sql), word) {
		return nil
	}
	return Syntax.Terms(sql, sqltext.Span{End: len(sql)})
}
