package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/lazy"
)

// workloadSQL takes the extension's schema. Version 1.8 renamed the column of time.
const workloadSQL = `
	SELECT query, sum(calls), sum(rows), sum(coalesce(j->>'total_exec_time', j->>'total_time')::float8) / 1000
	FROM %s.pg_stat_statements s, pg_catalog.to_jsonb(s) j
	WHERE dbid = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()) AND calls > 0
	GROUP BY query ORDER BY 4 DESC LIMIT 1000`

// typedPlaceholder matches what pg_stat_statements makes of a literal with a type, and of the field of EXTRACT. Neither is valid SQL.
var typedPlaceholder = lazy.Regexp(`(?i)\b(date|interval|time(?:stamp)?(?:tz| with(?:out)? time zone)?) (\$\d+)(?: (?:year|month|day|hour|minute|second)\b)?|\bextract\( ?\$\d+`)

func (c *conn) workload(ctx context.Context, _ engine.Scope) (found engine.Reading[engine.StatementCost], err error) {
	const preload = "pg_stat_statements must be in the server's shared_preload_libraries, which takes a restart."
	schema, err := c.extensionSchema(ctx, "pg_stat_statements")
	if schema == "" {
		gap := engine.Gap{Why: "The database keeps no statistics of statements.", SQL: "CREATE EXTENSION pg_stat_statements"}
		const notLoadedSQL = "SELECT WHERE pg_catalog.current_setting('pg_stat_statements.max', true) IS NULL"
		err = cmp.Or(err, c.measure(ctx, each(notLoadedSQL, func(record) { gap.Why += " " + preload })))
		found.Miss(gap)
		return found, err
	}
	err = c.measure(ctx, each(fmt.Sprintf(workloadSQL, schema), func(r record) {
		if r.text(0) == withheld {
			found.Miss(c.statisticsGap("other users' statements"))
			return
		}
		sql := typedPlaceholder().ReplaceAllStringFunc(r.text(0), asCast)
		found.Add(engine.StatementCost{Statement: engine.ForeignSQL{Text: sql}, Calls: r.int(1), Rows: r.int(2), Time: r.seconds(3)})
	}))
	switch failure, _ := errors.AsType[*engine.Error](err); {
	case failure != nil && failure.SQLState == notInRequiredState:
		found.Miss(engine.Gap{Why: preload})
	case failure != nil && failure.SQLState == insufficientPrivilege:
		found.Miss(engine.Gap{Why: "The account may not read pg_stat_statements.", SQL: c.usageGrant(schema)})
	default:
		return found, err
	}
	return found, nil
}

func asCast(match string) string {
	parts := typedPlaceholder().FindStringSubmatch(match)
	if parts[1] == "" {
		return "extract(year"
	}
	return parts[2] + "::" + strings.ToLower(parts[1])
}

func (c *conn) usageGrant(schema string) string {
	return "GRANT USAGE ON SCHEMA " + schema + " TO " + Syntax.Display(c.user)
}
