package config

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"sqlward/internal/policy"
)

// A Token is a named bearer secret, and how far it narrows what the server allows.
type Token struct {
	Name, Secret string
	// Databases, if not empty, names all that it may use.
	Databases []string
	policy.Limits
}

// fullTokenName cannot be that of a token in the file.
const fullTokenName = "(default)"

// Named reports whether the token comes from the file.
func (t Token) Named() bool { return t.Name != fullTokenName }

// MayUse reports whether the token reaches the database of that name.
func (t Token) MayUse(database string) bool {
	return t.Databases == nil || slices.ContainsFunc(t.Databases, func(name string) bool { return strings.EqualFold(name, database) })
}

// FullToken returns the token that narrows nothing.
func FullToken(secret string) Token {
	return Token{Name: fullTokenName, Secret: secret, Limits: policy.Limits{Level: policy.WriteSchema}}
}

func readToken(name string, t table) (Token, error) {
	given := struct {
		Secret                 string
		Databases, Allow, Deny []string
		DenyColumn             []string `toml:"deny_column"`
		Write                  bool
		WriteSchema            bool `toml:"write_schema"`
	}{Write: true, WriteSchema: true}
	if err := decode(t, &given); err != nil {
		return Token{}, err
	}
	if given.Allow != nil {
		given.Allow = append(given.Allow, "") // so that an empty list exposes nothing
	}
	rules, err := policy.NewRules(policy.Lists{Allow: given.Allow, Deny: given.Deny, DenyColumn: given.DenyColumn})
	level := Flags{DatabaseFlags: DatabaseFlags{Write: given.Write, WriteSchema: given.Write && given.WriteSchema}}.level()
	return Token{name, given.Secret, given.Databases, policy.Limits{Rules: rules, Level: level}}, cmp.Or(err,
		unless(given.Secret != "" && !strings.ContainsFunc(given.Secret, unicode.IsSpace), "secret must be set, and hold no space"),
		unless(given.Databases == nil || len(given.Databases) > 0, "databases is empty; leave it out to allow them all"),
	)
}
