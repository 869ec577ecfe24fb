package duckdb

import (
	"slices"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// The informational PRAGMAs that take no argument.
var (
	publicPragmas  = engine.NewNameSet("version platform user_agent collations")
	catalogPragmas = engine.NewNameSet("show_tables show_tables_expanded show_databases database_list database_size metadata_info functions")
)

// readPragma takes an informational PRAGMA for a read, bare or with one table's name, and has it written anew.
// Any other stays unaccounted for.
func (w *walker) readPragma(keyword sqltext.Token) {
	tokens := slices.Collect(syntax.Tokens(w.sql, keyword.End))
	if len(tokens) == 0 {
		return
	}
	name := engine.LowerASCII(tokens[0].Text)
	w.facts.Verb = "PRAGMA " + name
	switch {
	case len(tokens) == 1 && catalogPragmas[name]:
		w.addCatalogListing()
		w.editRest(keyword.Start, "PRAGMA "+name)
	case len(tokens) == 1 && publicPragmas[name]:
		w.editRest(keyword.Start, "PRAGMA "+name)
	case len(tokens) == 4 && tableFunctionsOfATable["pragma_"+name] && tokens[1].Is("(") && tokens[3].Is(")"):
		table := tokens[2].Text
		if tokens[2].Kind == sqltext.String {
			table = tokens[2].Name()
		}
		if !isPlainPath(table) {
			return
		}
		swap := engine.Substitution{Span: w.absolute(sqltext.Span{Start: keyword.Start, End: len(w.sql)}), Before: "FROM "}
		w.addTableNamed(table, tokens[2].Start, columnList("pragma_"+name, swap))
		w.editRest(keyword.Start, "FROM pragma_"+name+"("+sqltext.Literal(table)+")")
	default:
		return
	}
	w.facts.Effect = engine.Reads
}
