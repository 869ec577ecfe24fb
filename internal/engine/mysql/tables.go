package mysql

import (
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

const (
	systemSchemasSQL = "'information_schema', 'performance_schema', 'mysql', 'sys'"
	rollsBackSQL     = "(engine IN (SELECT engine FROM information_schema.engines WHERE transactions = 'YES'))"
	tableBasicsSQL   = "SELECT table_schema, table_name, table_type, engine, " + rollsBackSQL + ", table_comment, "
	tablesSQL        = tableBasicsSQL + "table_rows, create_options FROM information_schema.tables"
	// unopenedTablesSQL leaves out what MariaDB must open each table for.
	unopenedTablesSQL = tableBasicsSQL + "0, '' FROM information_schema.tables"
	sizesSQL          = "SELECT table_schema, table_name, table_rows FROM information_schema.tables"
)

func addSize(table *engine.Table, row []string) {
	table.ApproxRows, _ = strconv.ParseInt(row[0], 10, 64)
}

func (l *loader) addTable(_ *engine.Table, row []string) {
	tableType := row[2]
	storageEngine := row[3]
	table := &engine.Table{Schema: row[0], Name: row[1], Class: engine.User, Comment: row[5], Irreversible: row[4] != "1"}
	addSize(table, row[6:])
	if systemSchemas[table.Schema] {
		table.Class = engine.Sensitive
	}
	switch {
	case strings.HasSuffix(tableType, "VIEW"):
		table.Kind = engine.ViewKind
		l.brokenViews[table] = strings.Contains(table.Comment, "references invalid")
		table.Comment = "" // the server's is otherwise "VIEW"
		table.Definition = &engine.Definition{Opaque: true}
	case tableType == "SEQUENCE":
		table.Kind = engine.SequenceKind
		table.Unlisted = true
	case !selfContained[strings.ToLower(storageEngine)]:
		table.Definition = &engine.Definition{Opaque: true}
	}
	l.catalog.AddTable(table)
	l.tables[table] = &tableFacts{partitioned: strings.Contains(row[7], "partitioned"), storage: storageEngine}
	l.tables[table].note(tableType, storageEngine)
}

const columnsSQL = `SELECT table_schema, table_name, column_name, column_type, column_comment, generation_expression, extra, column_default, collation_name, privileges
	FROM information_schema.columns`

// displayWidth matches the (11) of int(11), which says nothing of the values. It spares tinyint(1), which is how a boolean is declared.
var displayWidth = lazy.Regexp(`^((?:small|medium|big)?int|year)\(\d+\)|^(tinyint)\([2-9]\)`)

func (l *loader) plainType(columnType string) string {
	if l.plainTypes[columnType] == "" {
		l.plainTypes[columnType] = displayWidth().ReplaceAllString(columnType, "$1$2")
	}
	return l.plainTypes[columnType]
}

func (l *loader) addColumn(table *engine.Table, row []string) {
	columnType := row[1]
	generatedAs := row[3]
	extra := row[4]
	defaultValue := row[5]
	column := engine.Column{
		Name:    row[0],
		Type:    l.plainType(columnType),
		Comment: row[2],
		Sources: namesIn(generatedAs + " " + defaultValue),
		// Its collation is all that a column's type leaves out.
		Declared: row[6],
		// MariaDB's JSON is longtext.
		Inexact:   columnType == "json",
		Filling:   fillingOf(generatedAs, extra),
		Forbidden: !strings.Contains(row[7], "select"),
	}
	table.Forbidden = column.Forbidden && (table.Columns == nil || table.Forbidden)
	table.Unlisted = table.Forbidden || table.Kind == engine.SequenceKind
	table.Columns = append(table.Columns, column)
	l.tables[table].note(column.Name, columnType, generatedAs, extra, defaultValue, column.Declared)
	if generatedAs == "ROW START" || generatedAs == "ROW END" {
		table.Period = append(table.Period, column.Name)
	}
	if column.Filling == engine.Numbered {
		l.tables[table].autoIncrement = &column
	}
}

func fillingOf(generatedAs, extra string) engine.Filling {
	switch {
	case generatedAs != "":
		return engine.Generated
	case strings.Contains(extra, "auto_increment"):
		return engine.Numbered
	case strings.Contains(extra, "on update"):
		return engine.Restamped
	default:
		return engine.Given
	}
}

// namesIn returns the columns of an expression that the server has written, in which all are quoted.
func namesIn(sql string) (names []string) {
	// MySQL puts a backslash before each quote of a string here, so strings cannot be told apart.
	for _, quoted := range quotedName().FindAllString(sql, -1) {
		names = append(names, sqltext.Token{Kind: sqltext.QuotedName, Text: quoted}.Name())
	}
	return names
}

var quotedName = lazy.Regexp("`(?:[^`]|``)*`")

const viewsSQL = "SELECT table_schema, table_name, view_definition FROM information_schema.views"

func (l *loader) addView(table *engine.Table, row []string) {
	l.viewSQL[table] = row[0]
	l.tables[table].note(row[0])
}

const partitionsSQL = `SELECT DISTINCT table_schema, table_name, partition_expression, subpartition_expression,
	concat(partition_method, ' ', coalesce(subpartition_method, '')) FROM information_schema.partitions`

func (l *loader) hasPartitions() bool {
	return slices.ContainsFunc(l.catalog.Tables(), func(table *engine.Table) bool { return l.tables[table] != nil && l.tables[table].partitioned })
}

// addPartitionKey notes the columns that choose a partition. PARTITION BY KEY () lists none, so there any column may.
func (l *loader) addPartitionKey(table *engine.Table, row []string) {
	expression := row[0]
	subexpression := row[1]
	methods := row[2]
	words := wordsOf(expression + " " + subexpression)
	unlisted := strings.Contains(methods, "KEY") && expression == "" || strings.HasSuffix(methods, " KEY") && subexpression == ""
	for _, column := range table.Columns {
		if unlisted || words[strings.ToLower(column.Name)] {
			table.PartitionKey = append(table.PartitionKey, column.Name)
		}
	}
	l.tables[table].note(row...)
}

const checksSQL = "SELECT constraint_schema, table_name, check_clause FROM information_schema.check_constraints"

func (l *loader) hasLongText() bool {
	return slices.ContainsFunc(l.catalog.Tables(), func(table *engine.Table) bool {
		return slices.ContainsFunc(table.Columns, func(column engine.Column) bool { return column.Type == "longtext" })
	})
}

// markJSON knows MariaDB's JSON columns by their check, since their type is longtext.
func markJSON(table *engine.Table, row []string) {
	for i, column := range table.Columns {
		if column.Type == "longtext" && row[0] == "json_valid("+Syntax.Quote(column.Name)+")" {
			table.Columns[i].Type = "json"
		}
	}
}
