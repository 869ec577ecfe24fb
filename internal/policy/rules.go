package policy

import (
	"cmp"
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// Lists are the owner's choices as typed: each entry may hold several patterns, parted by commas.
// A nil Allow is no allow-list, and an empty one allows nothing.
type Lists struct {
	Allow, Deny, DenyColumn, AllowFunction, Require []string
}

// Rules are the owner's choices, checked. The zero value is the default for every engine.
type Rules struct {
	allow, deny, denyColumn, allowFunction, require []Pattern
	comments                                        []comment
	// caller, if set, holds the further rules of one token.
	caller *Rules
	// ofCaller is true of those rules themselves.
	ofCaller bool
	// hasAllowList is true once an allow-list was given, even an empty one.
	hasAllowList bool
}

// NewRules checks the form of each pattern.
func NewRules(lists Lists) (Rules, error) {
	allow, allowErr := parsePatterns("--allow", lists.Allow, tableForm)
	deny, denyErr := parsePatterns("--deny", lists.Deny, tableForm)
	denyColumn, denyColumnErr := parsePatterns("--deny-column", lists.DenyColumn, columnForm)
	allowFunction, allowFunctionErr := parsePatterns("--allow-function", lists.AllowFunction, functionForm)
	require, requireErr := parsePatterns("--require", lists.Require, tableOrColumnForm)
	if err := cmp.Or(allowErr, denyErr, denyColumnErr, allowFunctionErr, requireErr); err != nil {
		return Rules{}, err
	}
	return Rules{
		allow:         allow,
		deny:          deny,
		denyColumn:    denyColumn,
		allowFunction: allowFunction,
		require:       require,
		hasAllowList:  lists.Allow != nil,
	}, nil
}

// Closed reports whether the rules expose nothing because no allow-list was given for a shared server.
func (r Rules) Closed(shared bool) bool { return shared && !r.hasAllowList }

// Schemas returns those in which anything is allowed with its schema.
func (r Rules) Schemas() (schemas []engine.SchemaPattern) {
	for _, p := range slices.Concat(r.allow, r.allowFunction) {
		switch names := nameParts(p.text); len(names) {
		case 2:
			schemas = append(schemas, engine.SchemaPattern{Schema: names[0]})
		case 3:
			schemas = append(schemas, engine.SchemaPattern{Catalog: names[0], Schema: names[1]})
		}
	}
	return schemas
}

// Fit readies the patterns for an engine's catalogs, and fails if one names a catalog where there are none.
// A schema that is allowed without one is in the home catalog, and one that is denied is in any.
func (r Rules) Fit(info engine.Info) (Rules, error) {
	var err error
	fit := func(patterns []Pattern, flag string, want form, home string) []Pattern {
		patterns = slices.Clone(patterns)
		for i, p := range patterns {
			patterns[i].inCatalogs = info.HomeCatalog != ""
			patterns[i].home = home
			patterns[i].denies = strings.HasPrefix(flag, "--deny")
			if len(p.parts) > want.most && info.HomeCatalog == "" {
				err = want.refuse(flag, p.text)
			}
		}
		return slices.DeleteFunc(patterns, func(p Pattern) bool { return len(p.parts) > want.most && !p.inCatalogs })
	}
	r.allow = fit(r.allow, "--allow", tableForm, info.HomeCatalog)
	r.deny = fit(r.deny, "--deny", tableForm, "")
	r.denyColumn = fit(r.denyColumn, "--deny-column", columnForm, "")
	r.require = fit(r.require, "--require", tableOrColumnForm, "")
	r.comments = slices.Clone(r.comments)
	for i := range r.comments {
		r.comments[i].pattern.inCatalogs = info.HomeCatalog != ""
	}
	return r, err
}

// NamesColumns reports whether anything is served only if some column is found.
func (r Rules) NamesColumns() bool { return len(r.denyColumn)+len(r.require) > 0 }

// Excerpt returns the tables that a partial catalog must have for the rules to fit it. No such catalog will do if they hide columns,
// since a foreign key from any table may lead to one.
func (r Rules) Excerpt() (denied []engine.Name, possible bool) {
	for _, p := range r.deny {
		if names := nameParts(p.text); p.namesOne() {
			denied = append(denied, engine.Name{Name: names[len(names)-1]})
		}
	}
	if r.caller == nil {
		return denied, !r.NamesColumns()
	}
	deniedToCaller, possible := r.caller.Excerpt()
	return append(denied, deniedToCaller...), possible && !r.NamesColumns()
}

// ClosedHint tells how to open a closed server.
const ClosedHint = "No table is exposed yet. The owner must start sqlward with --allow-all, or with --allow and a list of tables."

func (r Rules) allowsEverything(shared bool) bool {
	return !shared && !r.hasAllowList || slices.ContainsFunc(r.allow, Pattern.everything)
}

// AllowingByDefault returns rules that expose a server's tables even if none has been allowed, as they do a file's.
func (r Rules) AllowingByDefault() Rules {
	if !r.hasAllowList {
		r.allow, _ = parsePatterns("--allow", []string{"*"}, tableForm)
		r.hasAllowList = true
	}
	return r
}
