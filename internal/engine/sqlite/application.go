package sqlite

import (
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqlitedialect"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

// This file deals with what a schema uses and only its application has: collations, functions and modules.

var builtinCollations = engine.NewNameSet("binary nocase rtrim")

// ownCollations returns the collations that a schema names and SQLite lacks.
func ownCollations(schema engine.Rows) []string {
	var names []string
	for _, row := range schema {
		terms := sqlitedialect.TermsWith(row[3], "collate")
		for i, term := range terms {
			if !term.Is("collate") {
				continue
			}
			if name := terms.At(i + 1).Name(); !builtinCollations[engine.LowerASCII(name)] {
				names = append(names, name)
			}
		}
	}
	return names
}

// adaptTo readies the handle for what a schema needs of its application.
// A writer gets no stand-ins, so that SQLite refuses to compile any change to an index whose order it does not know.
func (h *handle) adaptTo(schema engine.Rows) error {
	err := h.withholdRegexp(slices.ContainsFunc(schema, func(row []string) bool { return sqlitedialect.StoresRegexp(row[3]) }))
	if err != nil || h.writable {
		return err
	}
	for _, name := range ownCollations(schema) {
		if err := h.addStandIn(name); err != nil {
			return err
		}
	}
	return nil
}

// distrustComparisons has every column of a view count as computed, which keeps all conditions outside its fence.
// A comparison that meets a stand-in fails, and could thus tell of a row that the view leaves out.
func distrustComparisons(catalog *engine.Catalog) {
	for _, table := range catalog.Tables() {
		if table.Definition != nil {
			table.Definition.Shows = nil
		}
	}
}

func collationError(name string) *engine.Error {
	return engine.Errorf(engine.SQLError, "the statement needs the collation %s, which only the file's own application has", name).
		WithHint("Write COLLATE NOCASE or COLLATE BINARY after the column wherever it is compared, sorted or grouped; " +
			"the application may match and order it differently. An index in that collation cannot be checked or written.")
}

var missingPart = lazy.Regexp(`(?:no such|unknown) (collation sequence|function|module): ([^(]+)`)

// explainMissing improves the error of a statement that failed for want of a collation, a function or a module.
func explainMissing(err *engine.Error, sql string) *engine.Error {
	match := missingPart().FindStringSubmatch(err.Message)
	if match == nil {
		return err
	}
	kind, name := match[1], match[2]
	isName := func(term sqltext.Token) bool { return strings.EqualFold(term.Name(), name) }
	inStatement := slices.ContainsFunc(sqlitedialect.TermsWith(sql, engine.LowerASCII(name)), isName)
	switch {
	case kind == "module" && strings.HasPrefix(engine.LowerASCII(name), "fts5"):
		err.Hint = "This binary was built without FTS5. The owner can build it with make, or with -tags sqlite_fts5."
	case kind == "module":
		err.Hint = "A virtual table needs this module, which sqlward lacks and cannot load. " +
			"Its data may be in ordinary tables whose names start with its own."
	case kind == "collation sequence" && inStatement:
		err.Hint = "SQLite has the collations BINARY, NOCASE and RTRIM."
	case kind == "collation sequence":
		return collationError(name)
	case !inStatement:
		err.Position = 0
		err.Hint = "A view, generated column, index, check, default or trigger calls this function, which only the file's own application has. " +
			"Read the view's tables, or name the other columns. A write that needs the function must be made in that application."
	}
	return err
}
