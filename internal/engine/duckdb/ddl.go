package duckdb

import (
	"context"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// readSchemaChange reads DDL by its tokens, since DuckDB gives no tree for it. It takes only the forms that it lists.
// The query after AS goes to the parser, and a query anywhere else is refused. The cursor stands after the verb.
func (w *walker) readSchemaChange(ctx context.Context, c *cursor) error {
	replaces := c.take("or", "replace")
	c.take("unique")
	if w.facts.Verb == "COMMENT" {
		c.take("on")
	}
	if w.facts.Verb != "TRUNCATE" || c.sees("table") {
		w.facts.Verb += " " + strings.ToUpper(c.next().Text)
	}
	w.facts.IfExists = c.take("if", "exists")
	c.take("if", "not", "exists")
	switch w.facts.Verb {
	case "CREATE TABLE", "CREATE VIEW":
		return w.readCreate(ctx, c, replaces)
	case "CREATE INDEX":
		c.skipTo("on")
		c.next()
		w.changes(c.name(), engine.CreateIndex)
	case "ALTER TABLE", "ALTER VIEW":
		w.changes(c.name(), engine.AlterTable)
		c.fork().eachItem(w.readAlterAction)
	case "DROP TABLE":
		w.changes(c.name(), engine.DropTable)
	case "DROP VIEW":
		w.changes(c.name(), engine.DropView)
	case "TRUNCATE", "TRUNCATE TABLE":
		w.changes(c.name(), engine.Truncate)
	case "COMMENT TABLE", "COMMENT VIEW":
		w.changes(c.name(), engine.Comment)
	case "COMMENT COLUMN":
		path := c.path()
		w.changes(nameOf(path[:len(path)-1]), engine.Comment)
	case "COMMENT INDEX":
		w.facts.Indexes = []engine.Name{c.name()}
		w.facts.Record(engine.Comment)
	case "DROP INDEX":
		w.facts.Indexes = []engine.Name{c.name()}
		w.facts.Record(engine.DropIndex)
	case "CREATE MACRO", "CREATE FUNCTION", "DROP MACRO", "DROP FUNCTION":
		w.readObjectChange(c, engine.Routines)
		if strings.HasPrefix(w.facts.Verb, "CREATE") {
			return nil // its body is judged when it is called
		}
	case "CREATE TYPE", "DROP TYPE":
		w.readObjectChange(c, engine.Types)
	case "CREATE SEQUENCE", "DROP SEQUENCE":
		w.readObjectChange(c, engine.Sequences)
	case "CREATE SCHEMA", "DROP SCHEMA":
		w.readObjectChange(c, engine.Schemas)
	default:
		w.facts.Effect = engine.Unaccounted
		return nil
	}
	if w.facts.Does(engine.DropTable, engine.DropView, engine.DropIndex, engine.Truncate) && c.sees(",") {
		w.facts.Refuse(w.facts.Verb + " of several at once")
	}
	w.readDefinition(c.rest())
	return nil
}

// changes records an operation on a table.
func (w *walker) changes(table engine.Name, op engine.Operation) {
	w.addWritten(table)
	w.facts.Record(op)
}

// readObjectChange reads, up to its name, the CREATE or DROP of something that is not in the catalog's tables.
func (w *walker) readObjectChange(c *cursor, op engine.Operation) {
	w.facts.Record(op)
	w.facts.Sweeping = true
	w.facts.Unconfined = strings.HasPrefix(w.facts.Verb, "DROP") || c.tokens[1].Is("or")
	w.facts.IfExists = false
	name := c.name()
	w.refuseTemporary(name)
	if w.facts.Verb == "CREATE SEQUENCE" {
		w.facts.Creates = name
	}
}

func (w *walker) refuseTemporary(name engine.Name) {
	catalog, _, _ := strings.Cut(engine.LowerASCII(name.Schema), ".")
	if catalog == "temp" || catalog == systemCatalog {
		w.facts.Refuse("CREATE TEMPORARY")
	}
}

// readCreate reads CREATE TABLE or CREATE VIEW from the name on.
func (w *walker) readCreate(ctx context.Context, c *cursor, replaces bool) error {
	w.facts.Creates = c.name()
	creates, drops := engine.CreateTable, engine.DropTable
	if w.facts.Verb == "CREATE VIEW" {
		creates, drops = engine.CreateView, engine.DropView
	}
	w.facts.Record(creates)
	if replaces {
		w.facts.Record(drops)
	}
	w.refuseTemporary(w.facts.Creates)
	if c.sees("(") {
		columns := c.fork()
		columns.next()
		columns.eachItem(w.addNewColumn)
	}
	start := c.at
	c.skipTo("as")
	w.readDefinition(c.tokens[start:c.at])
	if c.atEnd() {
		return nil
	}
	from := c.next().End
	to := len(w.sql)
	ending := &cursor{tokens: c.tokens[max(len(c.tokens)-3, 0):]}
	if ending.sees("with", "no", "data") {
		to = max(from, ending.peek().Start)
	}
	err := w.visitQueryText(ctx, w.from(from)[:to])
	if w.facts.Verb == "CREATE VIEW" {
		w.seekBeside(w.facts.Creates.Schema)
	}
	return err
}

// seekBeside notes that a view's names are sought in its own schema first.
func (w *walker) seekBeside(schema string) {
	for i := range w.facts.Tables {
		w.facts.Tables[i].Beside = schema
	}
	for i := range w.facts.Calls {
		w.facts.Calls[i].AnySchema = w.facts.Calls[i].AnySchema || schema != ""
	}
}

// addNewColumn records the name at which the cursor stands.
func (w *walker) addNewColumn(c *cursor) {
	w.facts.NewColumns = append(w.facts.NewColumns, c.peek().Name())
}

var constraintWords = engine.NewNameSet("constraint primary unique check foreign")

// readAlterAction reads one of the actions of ALTER TABLE or ALTER VIEW.
func (w *walker) readAlterAction(c *cursor) {
	action := engine.LowerASCII(c.next().Text)
	if constraintWords[engine.LowerASCII(c.peek().Text)] {
		return
	}
	c.take("column")
	c.take("if", "not", "exists")
	switch {
	case action == "add":
		w.facts.Record(engine.AddColumn)
		w.addNewColumn(c)
	case action == "drop":
		w.facts.Record(engine.DropColumn)
	case action == "rename" && c.sees("to"):
		w.facts.Record(engine.RenameTable)
		c.next()
		w.facts.Creates = engine.Name{Name: c.next().Name()}
	case action == "rename":
		w.facts.Record(engine.RenameColumn)
		c.path()
		c.take("to")
		w.addNewColumn(c)
	case action == "alter":
		c.path()
		keepsType := c.sees("drop") || c.sees("set", "default") || c.sees("set", "not")
		if !keepsType {
			w.facts.Record(engine.RetypeColumn)
		}
	default:
		w.facts.Refuse("ALTER TABLE with " + strings.ToUpper(action))
	}
}

// readDefinition takes every name before a bracket for a function's, and notes the tables that keys point to.
// It refuses CASCADE, and whatever could start a query.
func (w *walker) readDefinition(tokens []sqltext.Token) {
	for i, token := range tokens {
		rest := &cursor{tokens: tokens[i+1:]}
		switch {
		case token.Is("references"):
			name := rest.name()
			if !strings.EqualFold(name.Name, w.facts.Creates.Name) {
				w.facts.Tables = append(w.facts.Tables, engine.TableRef{Name: name, Start: w.base + token.Start, Attached: true, Beside: w.facts.SubjectSchema()})
			}
		case token.IsAny("cascade", ";") || startsQuery(tokens, i):
			w.facts.Refuse(strings.ToUpper(token.Text) + " inside " + w.facts.Verb)
		case token.Kind != sqltext.Symbol && rest.sees("("):
			w.facts.Calls = append(w.facts.Calls, engine.Call{Name: engine.Name{Name: token.Name()}, AnySchema: true})
		}
	}
}

// startsQuery reports whether the token at an index could be the first of a query.
func startsQuery(tokens sqltext.Terms, index int) bool {
	token := tokens[index]
	if token.IsAny("select", "table", "pivot", "pivot_wider", "unpivot", "pivot_longer", "describe", "summarize", "show") {
		return true
	}
	// The other words have further uses, but not straight after a bracket.
	if !tokens.At(index - 1).Is("(") {
		return false
	}
	if tokens.At(index - 2).Is("enum") {
		return token.Kind != sqltext.String && !token.Is(")")
	}
	return token.IsAny("from", "with", "desc") || token.Is("values") && tokens.At(index+1).Is("(")
}
