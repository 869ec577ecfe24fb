package postgres

import (
	"maps"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/lazy"
)

const timescaleInternal = "_timescaledb_internal"

// Hosts and extensions keep secrets, or copies of the owner's rows, in these. Their tables are Sensitive.
var (
	// keySchemas also have functions that open those secrets, however they are declared.
	keySchemas    = engine.NewNameSet("vault pgsodium pgsodium_masks")
	secretSchemas = engine.NewNameSet(`auth _realtime _supavisor supabase_functions supabase_migrations pgbouncer hdb_catalog pglogical repack
		_timescaledb_catalog _timescaledb_config _timescaledb_cache timescaledb_information ` + timescaleInternal)
	// secretTables lie in schemas whose names an application may use as well.
	secretTables = engine.NewNameSet("cron.job cron.job_run_details net.http_request_queue net._http_response realtime.messages realtime.subscription")
)

// systemSchemas is Catalog.SystemSchemas.
var systemSchemas = func() engine.NameSet {
	schemas := engine.NewNameSet("pg_catalog information_schema")
	maps.Copy(schemas, keySchemas)
	maps.Copy(schemas, secretSchemas)
	return schemas
}()

func keepsSecrets(table *engine.Table) bool {
	return keySchemas[table.Schema] || secretSchemas[table.Schema] || secretTables[table.QualifiedName().String()] ||
		table.Schema == "realtime" && strings.HasPrefix(table.Name, "messages_")
}

// outsideSecrets is a condition on a view of statistics, which holds samples of each table's values.
var outsideSecrets = func() string {
	list := func(sets ...engine.NameSet) string {
		var names []string
		for _, set := range sets {
			names = append(names, slices.Sorted(maps.Keys(set))...)
		}
		return "('" + strings.Join(names, "', '") + "')"
	}
	return "schemaname NOT IN " + list(keySchemas, secretSchemas) + " AND pg_catalog.concat(schemaname, '.', tablename) NOT IN " + list(secretTables) +
		" AND (schemaname <> 'realtime' OR tablename !~ '^messages_')"
}()

// namesSecrets reports whether a function's source, which may be in any language, names such a table or key schema.
// A bare word may name one on the function's own search path.
func (l *loader) namesSecrets(source string, searchPath []string) bool {
	source = strings.ToLower(source)
	if slices.ContainsFunc(searchPath, func(schema string) bool { return keySchemas[schema] }) {
		return true
	}
	if searchPath != nil {
		for _, word := range words().FindAllString(source, -1) {
			if table := l.catalog.TableOnPath(word, searchPath); table != nil && keepsSecrets(table) {
				return true
			}
		}
	}
	for _, match := range qualifiedWords().FindAllStringSubmatch(source, -1) {
		table := l.catalog.Table(engine.Name{Schema: match[1], Name: match[2]})
		if keySchemas[match[1]] || table != nil && keepsSecrets(table) {
			return true
		}
	}
	return false
}

var (
	words          = lazy.Regexp(`\w+`)
	qualifiedWords = lazy.Regexp(`(\w+)"?\s*\.\s*"?(\w+)`)
)

// linkAggregates makes each TimescaleDB continuous aggregate depend on the tables that it sums up, instead of on its
// stored copy. The catalog does not tie the copy to those tables, but a view with the same number holds the query.
func (l *loader) linkAggregates() {
	for view, definition := range l.definitions {
		if view.Class != engine.User {
			continue
		}
		for i := len(definition.Tables) - 1; i >= 0; i-- {
			source := definition.Tables[i]
			number, isCopy := strings.CutPrefix(source.Name, "_materialized_hypertable_")
			query := l.definitions[l.catalog.Table(engine.Name{Schema: timescaleInternal, Name: "_direct_view_" + number})]
			if isCopy && source.Schema == timescaleInternal && query != nil {
				definition.Tables = slices.Replace(definition.Tables, i, i+1, query.Tables...)
				definition.KeepsRows = false
			}
		}
	}
}
