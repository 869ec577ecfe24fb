package postgres

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/kit"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

// triggersSQL gives a table, a name, the bits of tgtype, any columns of UPDATE OF, a function, and the columns that its
// WHEN or its transition tables take in. Two other things count as triggers:
// rules, which have no function, and the owner's functions that a default or a check calls.
const triggersSQL = `
	SELECT relation, name, events, ARRAY(SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = relation AND attnum = ANY (columns)), nspname, proname,
		ARRAY(SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
			AND (transitions OR condition ~ pg_catalog.concat(':varattno (0|', attnum, ') ')))
	FROM (
		SELECT tgrelid, tgname, tgtype::int, tgattr::int2[], tgfoid, tgqual::text, coalesce(tgoldtable, tgnewtable) IS NOT NULL
		FROM pg_catalog.pg_trigger WHERE NOT tgisinternal AND tgenabled IN ('O', 'A')
		UNION ALL
		SELECT ev_class, rulename, CASE ev_type WHEN '2' THEN 16 WHEN '3' THEN 4 ELSE 8 END, NULL, NULL, NULL, false
		FROM pg_catalog.pg_rewrite WHERE ev_type <> '1' AND ev_class >= ` + firstUserOID + `
		UNION ALL
		SELECT DISTINCT relation, NULL::name, 4 | 16, NULL::int2[], m[1]::oid, NULL, false FROM (
			SELECT adrelid, adbin FROM pg_catalog.pg_attrdef UNION ALL SELECT conrelid, conbin FROM pg_catalog.pg_constraint WHERE conrelid <> 0
		) e(relation, tree), pg_catalog.regexp_matches(tree::text, ':(?:funcid|opfuncid) (\d+)', 'g') m
		WHERE m[1]::oid >= ` + firstUserOID + `
			AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_proc'::regclass AND objid = m[1]::oid AND deptype = 'e')
	) t(relation, name, events, columns, function, condition, transitions)
	LEFT JOIN pg_catalog.pg_proc p ON p.oid = function
	LEFT JOIN pg_catalog.pg_namespace n ON n.oid = pronamespace
	ORDER BY 1, 2`

// The bits of pg_trigger.tgtype.
var eventBits = map[engine.Operation]int64{engine.Insert: 4, engine.Delete: 8, engine.Update: 16, engine.Truncate: 32}

const insteadBit = 64

var (
	// sealedFunctions have side effects or are triggers, but touch no other table, and leave nothing after a rollback.
	sealedFunctions = engine.NewNameSet(`pg_notify set_config current_setting txid_current pg_current_xact_id pg_advisory_xact_lock
		pg_advisory_xact_lock_shared pg_try_advisory_xact_lock pg_try_advisory_xact_lock_shared pg_advisory_lock pg_advisory_unlock
		tsvector_update_trigger tsvector_update_trigger_column suppress_redundant_updates_trigger moddatetime insert_username autoinc
		triggered_change_notification insert_blocker continuous_agg_invalidation_trigger`)
	// lastingFunctions have effects that a rollback does not undo.
	lastingFunctions = lazy.Regexp(`^(setval|lo_export|pg_file_(write|rename|unlink)|dblink(_exec|_send_query)?)$`)
)

func (l *loader) addTrigger(r record) {
	table := l.tables[r.oid(0)]
	if table == nil {
		return
	}
	function := engine.Name{Schema: r.text(4), Name: r.text(5)}
	trigger := &engine.Trigger{Name: cmp.Or(r.text(1), function.Name), Function: function, Columns: r.list(3), Instead: r.int(2)&insteadBit != 0}
	for event, bit := range eventBits {
		if r.int(2)&bit != 0 {
			trigger.Events = append(trigger.Events, event)
		}
	}
	// The closure outlives the loader, and must not keep all of it in memory.
	catalog, routines := l.catalog, l.routines
	isTrigger := r.text(1) != ""
	trigger.InPlan = !isTrigger || function.Name == ""
	trigger.InExpression = !isTrigger
	takenIn := r.list(6)
	trigger.Body = sync.OnceValue(func() *engine.Body {
		if function.Name == "" {
			return &engine.Body{Opaque: true}
		}
		reader := bodyReader{catalog: catalog, routines: routines, body: &engine.Body{}}
		reader.add(engine.Statement{Uses: engine.Uses{Calls: []engine.Call{{Name: function}}}}, nil)
		if isTrigger {
			reader.readFields(takenIn)
		}
		return reader.body
	})
	table.Triggers = append(table.Triggers, trigger)
}

// A routine is the source of a function: its statements in SQL, or all of its CREATE FUNCTION.
type routine struct {
	procedural bool
	source     string
	// searchPath is nil unless the function sets its own.
	searchPath []string
}

// parseSearchPath returns nil for a function that sets none.
func parseSearchPath(setting []byte) []string {
	if setting == nil {
		return nil
	}
	schemas := []string{"pg_catalog"}
	for token := range Syntax.Tokens(string(setting), 0) {
		if token.IsName() {
			schemas = append(schemas, token.Name())
		}
	}
	return schemas
}

// A bodyReader gathers what a trigger does, through all the functions that it leads to.
type bodyReader struct {
	catalog  *engine.Catalog
	routines map[*engine.Function]routine
	body     *engine.Body
	entered  []*engine.Function
}

// add takes a statement that runs under a search path, or with nil under the session's.
func (b *bodyReader) add(statement engine.Statement, searchPath []string) {
	for i, ref := range statement.Tables {
		statement.Tables[i].Name = qualify(b.catalog, ref.Name, searchPath)
	}
	b.body.Statements = append(b.body.Statements, statement)
	for _, call := range statement.Calls {
		call.AnySchema = searchPath != nil && call.Name.Schema == ""
		for _, function := range b.catalog.Functions(call) {
			b.enter(function, searchPath)
		}
	}
}

// qualify gives a bare name the first schema on a search path that has such a table, if any does.
func qualify(catalog *engine.Catalog, name engine.Name, searchPath []string) engine.Name {
	if table := catalog.TableOnPath(name.Name, searchPath); table != nil && name.Schema == "" {
		return table.QualifiedName()
	}
	return name
}

func (b *bodyReader) enter(function *engine.Function, searchPath []string) {
	if slices.Contains(b.entered, function) {
		return
	}
	b.entered = append(b.entered, function)
	source, readable := b.routines[function]
	if source.searchPath != nil {
		searchPath = source.searchPath
	}
	switch {
	case readable && source.procedural:
		b.readProcedural(source.source, searchPath)
	case readable:
		b.readSQL(source.source, searchPath)
	case lastingFunctions().MatchString(function.Name):
		b.body.Irreversible = true
		b.body.Opaque = true
	case function.Access != engine.DrawsNumbers && function.Access != engine.ReadsCatalog && !sealedFunctions[function.Name]:
		b.body.Opaque = true
	}
}

func (b *bodyReader) readSQL(sql string, searchPath []string) {
	nodes, parsed := bodyStatements(sql)
	b.body.Opaque = b.body.Opaque || !parsed
	for _, node := range nodes {
		w := walker{sql: sql, stmt: &engine.Statement{Span: sqltext.Span{End: len(sql)}, Effect: engine.Reads}}
		switch node.Node.(type) {
		case *ast.Node_SelectStmt, *ast.Node_InsertStmt, *ast.Node_UpdateStmt, *ast.Node_DeleteStmt, *ast.Node_MergeStmt, *ast.Node_TruncateStmt:
			w.statement(node)
		case *ast.Node_ReturnStmt, *ast.Node_CallStmt:
			w.visit(node)
		case *ast.Node_NotifyStmt, *ast.Node_LockStmt, *ast.Node_ConstraintsSetStmt, *ast.Node_RefreshMatViewStmt:
		default:
			b.body.Opaque = true
		}
		if node.GetTruncateStmt().GetBehavior() == ast.DropBehavior_DROP_CASCADE {
			b.body.Opaque = true
		}
		w.addFieldCalls()
		b.add(*w.stmt, searchPath)
	}
}

func (b *bodyReader) readProcedural(definition string, searchPath []string) {
	queries, dynamic, err := proceduralQueries(definition)
	b.body.Opaque = b.body.Opaque || dynamic || err != nil
	for _, query := range append(queries, initialValues(definition)...) {
		b.readSQL(query, searchPath)
	}
	b.body.Assigns = append(b.body.Assigns, kit.AssignedToNew(codeOf(definition))...)
}

// readFields notes what a trigger takes of its row, beside the given columns. Only its own function, the first entered, has OLD and NEW.
func (b *bodyReader) readFields(takenIn []string) {
	if len(b.entered) == 0 || !b.routines[b.entered[0]].procedural {
		return
	}
	fields, only := kit.RowFields(codeOf(b.routines[b.entered[0]].source))
	b.body.Fields = slices.Concat(takenIn, fields)
	b.body.OnlyFields = only
}

// codeOf returns the terms within the dollar quotes of a CREATE FUNCTION.
func codeOf(definition string) sqltext.Terms {
	var code sqltext.Terms
	for token := range Syntax.Tokens(definition, 0) {
		if token.Kind == sqltext.String && token.Text[0] == '$' {
			quote := strings.Index(token.Text[1:], "$") + 2
			code = append(code, Syntax.Terms(definition, sqltext.Span{Start: token.Start + quote, End: token.End - quote})...)
		}
	}
	return code
}
