package duckdb

import (
	"context"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// schemaChange reads DDL by its tokens, since DuckDB gives no tree for it. It takes only
// the forms that it lists, and hands any query within to the parser. Definitions can hold no other.
func (w *walker) schemaChange(ctx context.Context, r *reading) error {
	replaces := r.take("or", "replace")
	r.take("unique")
	if w.Verb == "COMMENT" {
		r.take("on")
	}
	if w.Verb != "TRUNCATE" || r.peek().Is("table") {
		w.Verb += " " + strings.ToUpper(r.next().Text)
	}
	w.IfExists = r.take("if", "exists")
	r.take("if", "not", "exists")
	switch w.Verb {
	case "CREATE TABLE", "CREATE VIEW":
		return w.create(ctx, r, replaces)
	case "CREATE INDEX":
		r.skipTo("on")
		r.next()
		w.only(r.name(), engine.CreateIndex)
	case "ALTER TABLE", "ALTER VIEW":
		w.only(r.name(), engine.AlterTable)
		w.alter(&reading{r.tokens, r.at})
	case "DROP TABLE":
		w.only(r.name(), engine.DropTable)
	case "DROP VIEW":
		w.only(r.name(), engine.DropView)
	case "TRUNCATE", "TRUNCATE TABLE":
		w.only(r.name(), engine.Truncate)
	case "COMMENT TABLE", "COMMENT VIEW":
		w.only(r.name(), engine.Comment)
	case "COMMENT COLUMN":
		path := r.path()
		w.only(nameOf(path[:len(path)-1]), engine.Comment)
	case "COMMENT INDEX":
		w.Indexes = []engine.Name{r.name()}
		w.Record(engine.Comment)
	case "DROP INDEX":
		w.Indexes = []engine.Name{r.name()}
		w.Record(engine.DropIndex)
	default:
		w.Effect = engine.Unaccounted
	}
	if w.Does(engine.DropTable, engine.DropView, engine.DropIndex, engine.Truncate) && r.peek().Is(",") {
		w.Refuse(w.Verb + " of several at once")
	}
	w.definition(r.tokens[min(r.at, len(r.tokens)):])
	return nil
}

func (w *walker) only(table engine.Name, op engine.Operation) {
	w.writes(table)
	w.Record(op)
}

func (w *walker) create(ctx context.Context, r *reading, replaces bool) error {
	w.Creates = r.name()
	makes, drops := engine.CreateTable, engine.DropTable
	if w.Verb == "CREATE VIEW" {
		makes, drops = engine.CreateView, engine.DropView
	}
	if w.Record(makes); replaces {
		w.Record(drops)
	}
	if catalog, _, _ := strings.Cut(engine.LowerASCII(w.Creates.Schema), "."); catalog == "temp" || catalog == systemCatalog {
		w.Refuse("CREATE TEMPORARY")
	}
	columns := &reading{r.tokens, r.at}
	for more := columns.take("("); more; more = columns.skipTo(",") && columns.take(",") {
		w.NewColumns = append(w.NewColumns, columns.peek().Name())
	}
	start := r.at
	hasQuery := r.skipTo("as")
	if w.definition(r.tokens[min(start, r.at, len(r.tokens)):min(r.at, len(r.tokens))]); !hasQuery {
		return nil
	}
	from, to := r.next().End, len(w.sql)
	if last := len(r.tokens) - 1; r.tokens[last].Is("data") && r.tokens[last-1].Is("no") && r.tokens[last-2].Is("with") {
		to = r.tokens[last-2].Start
	}
	return w.embeddedQuery(ctx, strings.Repeat(" ", from)+w.sql[from:max(from, to)])
}

var constraintWords = engine.NewSet("constraint primary unique check foreign")

func (w *walker) alter(r *reading) {
	for more := true; more; more = r.skipTo(",") && r.take(",") {
		action := engine.LowerASCII(r.next().Text)
		constraint := constraintWords[engine.LowerASCII(r.peek().Text)]
		r.take("column")
		r.take("if", "not", "exists")
		switch {
		case constraint:
		case action == "add":
			w.Record(engine.AddColumn)
			w.NewColumns = append(w.NewColumns, r.peek().Name())
		case action == "drop":
			w.Record(engine.DropColumn)
		case action == "rename" && r.take("to"):
			w.Record(engine.RenameTable)
			w.Creates = engine.Name{Name: r.next().Name()}
		case action == "rename":
			w.Record(engine.RenameColumn)
			r.path()
			r.take("to")
			w.NewColumns = append(w.NewColumns, r.peek().Name())
		case action == "alter":
			if r.path(); !r.take("drop") && !r.take("set", "default") && !r.take("set", "not") {
				w.Record(engine.RetypeColumn)
			}
		default:
			w.Refuse("ALTER TABLE with " + strings.ToUpper(action))
		}
	}
}

// definition takes every name before a bracket for a function's, and notes the tables that keys point to.
func (w *walker) definition(tokens []sqltext.Token) {
	for i, token := range tokens {
		switch rest := (&reading{tokens, i + 1}); {
		case token.Is("references"):
			if name := rest.name(); !strings.EqualFold(name.Name, w.Creates.Name) {
				w.Tables = append(w.Tables, engine.TableRef{Name: name, Start: w.base + token.Start, Attached: true})
			}
		case slices.ContainsFunc([]string{"cascade", "select", "table", "pivot", "unpivot", "describe", "summarize", "show", ";"}, token.Is),
			i > 0 && tokens[i-1].Is("(") && (token.Is("from") || token.Is("with") || token.Is("values") && rest.peek().Is("(")):
			w.Refuse(strings.ToUpper(token.Text) + " inside " + w.Verb)
		case token.Kind != sqltext.Symbol && rest.peek().Is("("):
			w.Calls = append(w.Calls, engine.Call{Name: engine.Name{Name: token.Name()}, AnySchema: true})
		}
	}
}
