package tools

import (
	"errors"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/policy"
)

// Databases are those that one caller may use. There is at least one.
type Databases []*gateway.Gateway

// Names returns the names of the databases.
func (d Databases) Names() []string {
	names := make([]string, len(d))
	for i, g := range d {
		names[i] = g.Name()
	}
	return names
}

// Find returns nil if no database has the name. With no name, it returns the only one.
func (d Databases) Find(name string) *gateway.Gateway {
	for _, g := range d {
		if name == "" && len(d) == 1 || strings.EqualFold(name, g.Name()) {
			return g
		}
	}
	return nil
}

// check fails unless the name is that of a database, or is optional and left out.
func (d Databases) check(name string, optional bool) error {
	var fault *engine.Error
	switch {
	case d.Find(name) != nil, name == "" && optional:
		return nil
	case name == "":
		fault = engine.Errorf(engine.InvalidArgument, "database is required")
	default:
		fault = engine.Errorf(engine.InvalidArgument, "there is no database called %.100q", name)
	}
	return fault.WithHint("The databases are: %s.", strings.Join(d.Names(), ", "))
}

// pointElsewhere gives the error for a table that one database lacks a hint of the others in which the caller can see it.
func (d Databases) pointElsewhere(asked *gateway.Gateway, err error) {
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok || failure.UnknownTable.Name == "" {
		return
	}
	others := slices.DeleteFunc(slices.Clone(d), func(g *gateway.Gateway) bool { return g == asked || !g.Exposes(failure.UnknownTable) })
	if len(others) > 0 {
		failure.Hint = "It is in another database. Set database to " + strings.Join(others.Names(), " or ") + "."
	}
}

// level is the most that may be written in any of the databases.
func (d Databases) level() policy.Level {
	level := policy.ReadOnly
	for _, g := range d {
		level = max(level, g.Level())
	}
	return level
}

func (d Databases) dialect() Dialect {
	first := d[0].Info()
	if slices.ContainsFunc(d, func(g *gateway.Gateway) bool { return g.Info().Dialect != first.Dialect }) {
		return Dialect{Name: "SQL", Placeholders: "the database's own placeholders"}
	}
	return Dialect{Name: first.Dialect, Placeholders: first.Placeholders}
}
