package mysql

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"sqlward/internal/engine"
)

const informationSchema = "information_schema"

// catalogFacts is a catalog's Private.
type catalogFacts struct {
	mariaDB bool
	tables  map[*engine.Table]*tableFacts
}

type tableFacts struct {
	// fingerprint holds all that decisions about the table rest on. If it changes, the catalog is stale.
	fingerprint []byte
	// autoIncrement is the table's AUTO_INCREMENT column, or nil.
	autoIncrement *engine.Column
	partitioned   bool
	storage       string
	// definition is a SHOW CREATE TABLE that is known to agree with the catalog.
	definition atomic.Pointer[string]
	// gateRejected is true once the server has rejected the statement that proves it to be no view, as for lack of a right.
	gateRejected atomic.Bool
}

func (f *tableFacts) verified() string {
	if definition := f.definition.Load(); definition != nil {
		return *definition
	}
	return ""
}

// note adds to the fingerprint.
func (f *tableFacts) note(fields ...string) { f.fingerprint = appendFields(f.fingerprint, fields...) }

func factsOf(catalog *engine.Catalog) *catalogFacts { return catalog.Private.(*catalogFacts) }

// literal quotes any text as an SQL string. It uses no cast, which would keep MariaDB from looking a table up by its name.
func literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, "'", "''").Replace(text) + "'"
}

// A scope is the part of the server that a catalog is read from: one table, one database, or all databases if it is empty.
type scope engine.Name

func (s scope) where(schemaColumn string) string {
	switch {
	case s.Schema == "":
		return " WHERE " + schemaColumn + " <> '" + informationSchema + "'"
	case s.Name == "":
		return " WHERE " + schemaColumn + " = " + literal(s.Schema)
	default:
		return " WHERE " + schemaColumn + " = " + literal(s.Schema) + " AND table_name = " + literal(s.Name)
	}
}

// wholeScope takes in other databases only if the owner has allowed one.
func (c *conn) wholeScope() scope {
	if len(c.db.options.Schemas) > 0 {
		return scope{}
	}
	return scope{Schema: c.db.name}
}

// A loader builds a catalog from the rows of information_schema.
type loader struct {
	catalog *engine.Catalog
	tables  map[*engine.Table]*tableFacts
	viewSQL map[*engine.Table]string
	// brokenViews are those that the server cannot run, as after the renaming of a table that they read.
	brokenViews map[*engine.Table]bool
	// functionSQL holds the body of each stored function.
	functionSQL map[*engine.Function]string
	// routineSQL holds the bodies of the function and the procedure that have a name, in lower case. One that the account may not see is "".
	routineSQL map[engine.Name][]string
	// plainTypes holds the types met so far, without their display widths.
	plainTypes map[string]string
	// foreignKeys and uniqueKeys hold the place of each key among those of its table.
	foreignKeys, uniqueKeys map[constraint]int
	// keysWithActions counts the foreign keys whose ON DELETE and ON UPDATE the server has told.
	keysWithActions int
	// grantHint tells the owner how to show the account all keys and triggers.
	grantHint string
	// version takes in every row.
	version hash.Hash
}

func (c *conn) newLoader() *loader {
	tables := map[*engine.Table]*tableFacts{}
	return &loader{
		catalog: &engine.Catalog{
			SearchPath:    []string{c.db.name},
			DefaultSchema: c.db.name,
			IgnoreCase:    true,
			ExactTables:   c.exactTables,
			Confined:      true,
			PureFunctions: pureFunctionsOf(c.mariaDB),
			IsSystemName:  isSystemName,
			// MySQL 8.0.33 and 8.4.2 do so, and the bounds are not known.
			DropsFilters: !c.mariaDB && !c.mySQL57,
			Private:      &catalogFacts{tables: tables, mariaDB: c.mariaDB},
		},
		version:     sha256.New(),
		tables:      tables,
		brokenViews: map[*engine.Table]bool{},
		viewSQL:     map[*engine.Table]string{},
		functionSQL: map[*engine.Function]string{},
		routineSQL:  map[engine.Name][]string{},
		plainTypes:  map[string]string{},
		foreignKeys: map[constraint]int{},
		uniqueKeys:  map[constraint]int{},
		grantHint:   "The owner can show the account all keys and triggers with " + c.keysAndTriggersGrant("the account") + ".",
	}
}

// load reads a catalog, in one round trip for what any has, and one for what only some have.
func (c *conn) load(ctx context.Context, s scope) (*engine.Catalog, error) {
	l := c.newLoader()
	if err := c.sendAsides(ctx, l.asides(c.firstQueries(l, s))...); err != nil {
		return nil, err
	}
	if err := c.sendAsides(ctx, l.asides(c.laterQueries(ctx, l, s))...); err != nil {
		return nil, err
	}
	if c.db.options.Writable {
		seesTriggers, err := c.noteWhatIsUnseen(ctx, l)
		if err != nil {
			return nil, err
		}
		fmt.Fprint(l.version, l.catalog.Blind, seesTriggers, l.catalog.TalliesCascades)
	}
	l.catalog.Version = hex.EncodeToString(l.version.Sum(nil))
	l.addBuiltins()
	l.define(c.db.name)
	return l.catalog, nil
}

// fingerprinting returns the asides that read no more of one table than its fingerprint needs.
func (l *loader) fingerprinting(table *engine.Table, partitioned bool) []aside {
	s := scope(table.QualifiedName())
	queries := l.tableQueries(s)
	if partitioned {
		queries = append(queries, l.partitionsQuery(s))
	}
	return l.asides(queries)
}

func (l *loader) asides(queries []catalogQuery) []aside {
	asides := make([]aside, len(queries))
	for i, q := range queries {
		asides[i] = aside{sql: q.sql, width: q.width, take: func(rows engine.Rows) error {
			l.addRows(q, rows)
			return nil
		}}
	}
	return asides
}

func (l *loader) addRows(q catalogQuery, rows engine.Rows) {
	// The order of a table's own rows matters, but the server gives the tables in any order.
	byTable := map[engine.Name]engine.Rows{}
	for _, row := range rows {
		name := engine.Name{Schema: row[0], Name: row[1]}
		byTable[name] = append(byTable[name], row)
	}
	var line []byte
	for _, name := range slices.SortedFunc(maps.Keys(byTable), compareNames) {
		table := l.catalog.Table(name)
		for _, row := range byTable[name] {
			line = appendFields(line[:0], row...)
			l.version.Write(line)
			q.add(table, row)
		}
	}
}

func compareNames(a, b engine.Name) int {
	return cmp.Or(strings.Compare(a.Schema, b.Schema), strings.Compare(a.Name, b.Name))
}

// noteWhatIsUnseen finds out which keys, triggers and cascades the server keeps from this account.
func (c *conn) noteWhatIsUnseen(ctx context.Context, l *loader) (seesTriggers bool, err error) {
	if l.keysWithActions < len(l.foreignKeys) || !c.seesAllTables(ctx) {
		l.catalog.Blind = l.grantHint
	}
	if c.mariaDB {
		return true, nil
	}
	grants, err := c.grants(ctx)
	if err != nil {
		return false, err
	}
	seesTriggers = grants.give("TRIGGER", c.db.name)
	if !seesTriggers {
		l.assumeTriggers()
	}
	// Since 9.6 the server itself follows keys, and so counts cascades, unless this leaves them to InnoDB.
	native, err := c.rows(ctx, 2, "SHOW GLOBAL VARIABLES LIKE 'innodb_native_foreign_keys'")
	l.catalog.TalliesCascades = len(native) > 0 && native[0][1] == "OFF"
	return seesTriggers, err
}

// appendFields writes each text after its length, so that no two lists give the same bytes.
func appendFields(out []byte, fields ...string) []byte {
	for _, field := range fields {
		out = binary.AppendUvarint(out, uint64(len(field)))
		out = append(out, field...)
	}
	return out
}

// A catalogQuery gives rows that each start with a schema and a table.
type catalogQuery struct {
	sql string
	// width is how many values each row has.
	width int
	// add takes a row, and its table if the catalog has it.
	add func(table *engine.Table, row []string)
}

// ofKnownTable passes a row on without its schema and table. It drops the rows of a table that was made after the tables were listed.
func ofKnownTable(add func(*engine.Table, []string)) func(*engine.Table, []string) {
	return func(table *engine.Table, row []string) {
		if table != nil {
			add(table, row[2:])
		}
	}
}

func (l *loader) tableQueries(s scope) []catalogQuery {
	return append([]catalogQuery{l.tablesQuery(s)}, l.detailQueries(s)...)
}

func (l *loader) tablesQuery(s scope) catalogQuery {
	return catalogQuery{sql: tablesSQL + s.where("table_schema"), width: 8, add: l.addTable}
}

// detailQueries must follow tablesQuery.
func (l *loader) detailQueries(s scope) []catalogQuery {
	where := s.where("table_schema")
	return []catalogQuery{l.columnsQuery(where), l.viewsQuery(where), l.keysQuery(where)}
}

func (l *loader) columnsQuery(where string) catalogQuery {
	return catalogQuery{sql: columnsSQL + where + " ORDER BY ordinal_position", width: 10, add: ofKnownTable(l.addColumn)}
}

func (l *loader) viewsQuery(where string) catalogQuery {
	return catalogQuery{sql: viewsSQL + where, width: 3, add: ofKnownTable(l.addView)}
}

func (l *loader) keysQuery(where string) catalogQuery {
	return catalogQuery{sql: keysSQL + where + keysOrder, width: 8, add: ofKnownTable(l.addKey)}
}

func checksQuery(where string) catalogQuery {
	return catalogQuery{sql: checksSQL + where, width: 3, add: ofKnownTable(markJSON)}
}

func (l *loader) partitionsQuery(s scope) catalogQuery {
	return catalogQuery{sql: partitionsSQL + s.where("table_schema") + " AND partition_method IS NOT NULL", width: 5, add: ofKnownTable(l.addPartitionKey)}
}

func (l *loader) routinesQuery(s scope) catalogQuery {
	return catalogQuery{sql: routinesSQL + s.where("routine_schema"), width: 5, add: l.addRoutine}
}

func (c *conn) firstQueries(l *loader, s scope) []catalogQuery {
	queries := append(l.tableQueries(s), l.routinesQuery(s))
	if !c.db.options.Writable {
		return queries
	}
	return append(queries, catalogQuery{sql: triggersSQL + s.where("event_object_schema") + " ORDER BY 3", width: 5, add: ofKnownTable(l.addTrigger)})
}

// laterQueries leaves out each that the first ones show to be needless, since MariaDB would open every table for it.
func (c *conn) laterQueries(ctx context.Context, l *loader, s scope) (queries []catalogQuery) {
	if l.hasPartitions() {
		queries = append(queries, l.partitionsQuery(s))
	}
	if c.mariaDB && l.hasLongText() {
		queries = append(queries, checksQuery(s.where("constraint_schema")))
	}
	if l.hasForeignKeys() {
		// An account with only SELECT sees keys, but on MariaDB not what they do on a change.
		queries = append(queries, catalogQuery{sql: actionsSQL + s.where("constraint_schema") + " ORDER BY 3", width: 5, add: ofKnownTable(l.addKeyActions)})
	}
	if !c.db.options.Writable || s.Schema == "" || !c.mayHaveInwardKeys(ctx) {
		return queries
	}
	// A write can cascade through the keys that point into this database from others.
	ours := literal(s.Schema)
	isOther := " NOT IN (" + ours + ", " + systemSchemasSQL + ")"
	inwardKeys := keysSQL + " WHERE table_schema" + isOther + " AND referenced_table_schema = " + ours + keysOrder
	inwardActions := actionsSQL + " WHERE constraint_schema" + isOther + " AND unique_constraint_schema = " + ours + " ORDER BY 3"
	return append(queries,
		catalogQuery{sql: inwardKeys, width: 8, add: l.addInwardKey},
		catalogQuery{sql: inwardActions, width: 5, add: ofKnownTable(l.addKeyActions)},
	)
}

// isSystemName is Catalog.IsSystemName. The other system schemas are read only once --allow names one, so any name in them counts.
func isSystemName(_ *engine.Catalog, name engine.Name) bool {
	schema := strings.ToLower(name.Schema)
	table := strings.ToLower(name.Name)
	if schema == informationSchema {
		return describingTables[table] != "" || sensitiveTables[table]
	}
	return systemSchemas[schema]
}

// tableOrStandIn returns the table of a name. If the catalog lacks it, it adds an empty one, which counts as sensitive.
func (l *loader) tableOrStandIn(name engine.Name) *engine.Table {
	table := l.catalog.Table(name)
	if table == nil {
		table = &engine.Table{Schema: name.Schema, Name: name.Name, Presumed: true}
		l.catalog.AddTable(table)
	}
	return table
}
