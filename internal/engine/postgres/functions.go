package postgres

import (
	"math"
	"strings"

	"sqlward/internal/engine"
)

const (
	// arityColumnsSQL gives the fewest and the most arguments of p, whether it is variadic, and the type of the first.
	arityColumnsSQL = `p.pronargs - p.pronargdefaults, p.pronargs, p.provariadic <> 0,
		CASE WHEN p.pronargs = 1 AND p.provariadic <> 0 THEN p.provariadic ELSE p.proargtypes[0] END`

	// Immutable functions are pure, but for the few that take a table. Those that take "internal" cannot be called.
	builtinFunctionsSQL = `
		SELECT p.pronamespace::pg_catalog.regnamespace, p.proname, ` + arityColumnsSQL + `, p.provolatile = 'i'
		FROM pg_catalog.pg_proc p
		WHERE p.oid < ` + firstUserOID + ` AND (p.provolatile <> 'i' OR p.proname LIKE 'reg%send' OR p.proname LIKE '%partition%')
			AND 'pg_catalog.internal'::regtype <> ALL (p.proargtypes)`

	// Each callable name comes with the functions p that do its work: a function itself, or what
	// stands behind an operator, an aggregate, a cast to a type or the checks of a domain.
	userFunctionsSQL = `
		SELECT n.nspname, f.name, ` + arityColumnsSQL + `, f.kind, p.provolatile, p.proname, p.oid < ` + firstUserOID + `, l.lanname, l.lanpltrusted,
			e.member,
			(SELECT ` + stampSQL + ` FROM (` + functionRowsSQL + ` UNION ALL ` + operatorRowsSQL + `) r),
			CASE WHEN l.lanname = 'sql' THEN coalesce(nullif(p.prosrc, ''), pg_catalog.pg_get_functiondef(p.oid))
				WHEN l.lanname = 'plpgsql' AND NOT e.member THEN pg_catalog.pg_get_functiondef(p.oid) END,
			(SELECT substr(s, 13) FROM pg_catalog.unnest(p.proconfig) s WHERE s LIKE 'search_path=%'),
			p.prokind = 'f' AND p.prorettype NOT IN ('pg_catalog.trigger'::regtype, 'pg_catalog.event_trigger'::regtype)
		FROM (
			SELECT 'function', pronamespace, proname, oid FROM pg_catalog.pg_proc WHERE oid >= ` + firstUserOID + `
			UNION ALL SELECT 'operator', oprnamespace, oprname, oprcode FROM pg_catalog.pg_operator WHERE oid >= ` + firstUserOID + `
			UNION ALL SELECT 'aggregate', pronamespace, proname,
				pg_catalog.unnest(ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn])
				FROM pg_catalog.pg_proc JOIN pg_catalog.pg_aggregate ON aggfnoid = oid WHERE oid >= ` + firstUserOID + `
			UNION ALL SELECT 'cast', typnamespace, typname, c.function FROM pg_catalog.pg_type JOIN (
				SELECT casttarget, castfunc FROM pg_catalog.pg_cast WHERE oid >= ` + firstUserOID + `
				UNION ALL SELECT contypid, m[1]::oid FROM pg_catalog.pg_constraint,
					pg_catalog.regexp_matches(conbin::text, ':(?:funcid|opfuncid) (\d+)', 'g') m WHERE contypid >= ` + firstUserOID + `
			) c(type, function) ON oid = c.type
		) f(kind, namespace, name, implementation)
		JOIN pg_catalog.pg_namespace n ON n.oid = f.namespace
		JOIN pg_catalog.pg_proc p ON p.oid = f.implementation AND p.prokind <> 'a'
		JOIN pg_catalog.pg_language l ON l.oid = p.prolang,
		LATERAL (SELECT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE classid = p.tableoid AND objid = p.oid AND deptype = 'e') OFFSET 0) e(member)`
)

// castArguments is the number of arguments under which the catalog lists a cast. No real function has it.
const castArguments = -1

func (l *loader) newFunction(r record, access engine.Access) *engine.Function {
	arity := &engine.Arity{Fewest: int(r.int(2)), Most: int(r.int(3))}
	if r.bool(4) {
		arity.Most = math.MaxInt
	}
	if first := l.facts.types[r.oid(5)]; first != nil {
		arity.TakesRow = first.underlying().form == compositeForm || strings.HasPrefix(first.name, "any")
	}
	return &engine.Function{Schema: r.text(0), Name: r.text(1), Arity: arity, Access: access}
}

func (l *loader) addBuiltinFunction(r record) {
	if access := builtinAccess(r.text(1), r.bool(6)); access != engine.Pure {
		l.catalog.AddFunction(l.newFunction(r, access))
	}
}

// An implementation is what the catalog says of a function that does a callable name's work.
type implementation struct {
	kind, volatility, name, language string
	builtin, trusted, inExtension    bool
}

func (l *loader) addUserFunction(r record) {
	impl := implementation{
		kind:        r.text(6),
		volatility:  r.text(7),
		name:        r.text(8),
		builtin:     r.bool(9),
		language:    r.text(10),
		trusted:     r.bool(11),
		inExtension: r.bool(12),
	}
	function := l.newFunction(r, impl.access())
	function.Routine = impl.kind == "function" && !keySchemas[function.Schema]
	l.facts.functionStamps[function.Name] = r.int(13)
	switch impl.kind {
	case "aggregate":
		function.Arity = &engine.Arity{Most: math.MaxInt, TakesRow: true}
	case "cast":
		function.Arity = &engine.Arity{Fewest: castArguments, Most: 1}
	}
	if impl.name != function.Name {
		l.facts.implementations[function.Name] = append(l.facts.implementations[function.Name], impl.name)
	}
	if function.Access == engine.Pure && !keySchemas[function.Schema] {
		return
	}
	if impl.volatility == "i" {
		l.facts.hasDoubtfulImmutable = true
	}
	source := r.text(14)
	searchPath := parseSearchPath(r[15])
	if !impl.builtin && impl.language == "sql" {
		l.readBody(function, source, searchPath)
	}
	callable := r.bool(16)
	if impl.language == "plpgsql" && source != "" && callable && function.Access == engine.Unsafe {
		l.readProceduralBody(function, source, searchPath)
	}
	if keySchemas[function.Schema] || impl.language != "sql" && l.namesSecrets(source, searchPath) {
		function.Access = engine.Unsafe
		function.Definition = nil
	}
	if source != "" && !impl.builtin && !keySchemas[function.Schema] {
		l.routines[function] = routine{procedural: impl.language != "sql", source: source, searchPath: searchPath}
	}
	l.catalog.AddFunction(function)
}

func (f implementation) access() engine.Access {
	immutable := f.volatility == "i"
	switch access, known := extensionReach(f.name); {
	case f.builtin:
		return builtinAccess(f.name, immutable)
	case f.inExtension && known:
		return access
	case immutable && (f.inExtension || f.language == "internal"):
		return engine.Pure
	case immutable && f.language != "sql" && (f.kind == "operator" || f.kind == "cast"):
		// Calls are matched by name and not by type, so doubting one "=" would refuse every use of "=".
		return engine.Pure
	case f.volatility == "v", !f.inExtension && !f.trusted && !immutable:
		return engine.Unsafe
	default:
		// Nothing makes an IMMUTABLE function keep its promise to read no table.
		return engine.ReadsAnything
	}
}
