package postgres

import "sqlward/internal/engine"

const (
	// arityColumnsSQL tells whether one argument is enough for p, and whether that can be a row.
	arityColumnsSQL = `p.pronargs >= 1 AND p.pronargs - p.pronargdefaults <= 1,
		(SELECT typtype IN ('c', 'p', 'd') FROM pg_catalog.pg_type WHERE oid = coalesce(CASE WHEN p.pronargs = 1 THEN nullif(p.provariadic, 0) END, p.proargtypes[0]))`

	// Immutable functions are pure, but for the few that take a table. Those that take "internal" cannot be called.
	builtinFunctionsSQL = `
		SELECT p.pronamespace::pg_catalog.regnamespace, p.proname, ` + arityColumnsSQL + `, p.provolatile = 'i'
		FROM pg_catalog.pg_proc p
		WHERE p.oid < ` + firstUserOID + ` AND (p.provolatile <> 'i' OR p.proname LIKE 'reg%send' OR p.proname LIKE '%partition%')
			AND 'pg_catalog.internal'::regtype <> ALL (p.proargtypes)`

	// Each callable name comes with the functions p that do its work: itself, an operator's, or an aggregate's.
	userFunctionsSQL = `
		SELECT n.nspname, f.name, ` + arityColumnsSQL + `, p.provolatile, p.proname, p.oid < ` + firstUserOID + `, l.lanname, l.lanpltrusted,
			EXISTS (SELECT FROM pg_catalog.pg_depend WHERE classid = p.tableoid AND objid = p.oid AND deptype = 'e'),
			(SELECT ` + stampSQL + ` FROM (` + functionRowsSQL + ` UNION ALL ` + operatorRowsSQL + `) r),
			p.prokind = 'a'
		FROM (
			SELECT pronamespace, proname, oid FROM pg_catalog.pg_proc WHERE oid >= ` + firstUserOID + `
			UNION ALL SELECT oprnamespace, oprname, oprcode FROM pg_catalog.pg_operator WHERE oid >= ` + firstUserOID + `
			UNION ALL SELECT pronamespace, proname, pg_catalog.unnest(ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn])
				FROM pg_catalog.pg_proc JOIN pg_catalog.pg_aggregate ON aggfnoid = oid WHERE oid >= ` + firstUserOID + `
		) f(namespace, name, implementation)
		JOIN pg_catalog.pg_namespace n ON n.oid = f.namespace
		JOIN pg_catalog.pg_proc p ON p.oid = f.implementation
		JOIN pg_catalog.pg_language l ON l.oid = p.prolang`
)

func newFunction(r record, reach engine.Reach) *engine.Function {
	return &engine.Function{Schema: r.text(0), Name: r.text(1), Unary: r.bool(2), TakesRow: r.bool(3), Reach: reach}
}

func (l *loader) addBuiltinFunction(r record) {
	if reach := builtinReach(r.text(1), r.bool(4)); reach != engine.Pure {
		l.catalog.AddFunction(newFunction(r, reach))
	}
}

// An implementation is what the catalog says of a function that does a callable name's work.
type implementation struct {
	name, volatility, language               string
	builtin, trusted, inExtension, aggregate bool
}

func (l *loader) addUserFunction(r record) {
	name := r.text(1)
	impl := implementation{
		volatility: r.text(4), name: r.text(5), builtin: r.bool(6), language: r.text(7), trusted: r.bool(8),
		inExtension: r.bool(9), aggregate: r.bool(11),
	}
	l.facts.functionStamps[name] = r.int(10)
	function := newFunction(r, impl.reach())
	if impl.name != name {
		l.facts.implementations[name] = append(l.facts.implementations[name], impl.name)
		function.Unary, function.TakesRow = true, true
	}
	if function.Reach != engine.Pure {
		l.catalog.AddFunction(function)
	}
}

func (f implementation) reach() engine.Reach {
	immutable := f.volatility == "i"
	switch reach, known := extensionReach(f.name); {
	case f.builtin:
		return builtinReach(f.name, immutable)
	case f.aggregate:
		return engine.Pure // its support functions are judged in its stead
	case f.inExtension && known:
		return reach
	case f.inExtension && immutable:
		return engine.Pure
	case f.volatility == "v":
		return engine.Unsafe
	case f.language == "internal" && immutable:
		return engine.Pure // such as the constructors of a range type
	case !f.inExtension && !f.trusted && !immutable:
		return engine.Unsafe
	default:
		// Nothing makes an IMMUTABLE function keep its promise to read no table.
		return engine.ReadsAnything
	}
}
