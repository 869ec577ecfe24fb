package kit

import (
	"slices"
	"strings"

	"sqlward/internal/engine/sqltext"
)

// AssignedToNew returns the columns x of each "NEW.x = …" and "INTO NEW.x" in procedural code. It may take a comparison for one.
func AssignedToNew(code sqltext.Terms) []string {
	var columns []string
	for i := range code {
		row, column, rest := code[i:].Column()
		before := code.At(i - 1)
		startsStatement := before.IsAny("set", ",", ";", "begin", "then", "else", "loop")
		assigns := startsStatement && rest.At(0).IsAny("=", ":") || before.IsAny("into", "strict")
		if row.Is("new") && assigns && !slices.Contains(columns, column.Name()) {
			columns = append(columns, column.Name())
		}
	}
	return columns
}

// RowFields returns the columns x of each OLD.x and NEW.x in a trigger's code.
// only is false if the code uses either row in any other way than that, or than returning it.
func RowFields(code sqltext.Terms) (columns []string, only bool) {
	for i := 0; i < len(code); i++ {
		term := code[i]
		isRow := strings.EqualFold(term.Name(), "old") || strings.EqualFold(term.Name(), "new")
		dotted := code.At(i + 1).Is(".")
		switch {
		case term.Is("return"):
			i += returnedRow(code[i+1:])
		case isRow && dotted && code.At(i+2).IsName():
			columns = append(columns, code[i+2].Name())
		case isRow && (dotted || term.IsName()):
			return nil, false
		}
	}
	return columns, true
}

// returnedRow takes what follows a RETURN. It counts the terms of a value that is just one of the rows, and is 0 for any other.
func returnedRow(code sqltext.Terms) int {
	end := slices.IndexFunc(code, func(term sqltext.Token) bool { return !term.IsAny("old", "new", "coalesce", "(", ",", ")") })
	if !code.At(end).Is(";") {
		return 0
	}
	return end
}

// FromName returns a CREATE TRIGGER from the trigger's name on.
func FromName(syntax sqltext.Syntax, create string) string {
	terms := syntax.Terms(create, sqltext.Span{End: len(create)})
	_, rest := terms.Cut("trigger")
	if len(rest) < 2 {
		return create
	}
	return strings.TrimSuffix(create[rest[1].Start:], ";")
}
