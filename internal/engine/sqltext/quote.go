package sqltext

import (
	"slices"
	"strconv"
	"strings"
)

// Quote returns name as an identifier that can mean nothing else, in the first of the dialect's quotes.
func (s Syntax) Quote(name string) string { return enclose(name, s.NameQuotes[:1]) }

// QuoteIn returns a name with its schema, both quoted.
func (s Syntax) QuoteIn(schema, name string) string {
	return s.QuoteSchema(schema) + "." + s.Quote(name)
}

// QuoteSchema is Quote for a schema, which may have its catalog before it.
func (s Syntax) QuoteSchema(schema string) string { return s.writeSchema(schema, s.Quote) }

// DisplaySchema is Display for a schema.
func (s Syntax) DisplaySchema(schema string) string { return s.writeSchema(schema, s.Display) }

func (s Syntax) writeSchema(schema string, write func(string) string) string {
	if catalog, own, found := strings.Cut(schema, "."); found && s.Catalogs {
		return write(catalog) + "." + write(own)
	}
	return write(schema)
}

// Display returns name as a person would write it in SQL: quoted only where it must be.
func (s Syntax) Display(name string) string {
	lower := strings.ToLower(name)
	plain := name != "" && !isDigit(name[0]) && (!s.FoldsToLower || name == lower)
	for i := 0; plain && i < len(name); i++ {
		plain = isWordByte(name[i])
	}
	if plain && !s.Reserved(lower) {
		return name
	}
	if s.DoubleQuotedStrings {
		return s.Quote(name)
	}
	return enclose(name, `"`)
}

// Placeholder returns the one with a number, which Terms reads as one term.
func (s Syntax) Placeholder(number int) string { return s.Sigils[:1] + strconv.Itoa(number) }

// Literal returns text as a standard SQL string.
func Literal(text string) string { return enclose(text, "'") }

// Distinct numbers repeated names, and never takes a name that another column has.
func Distinct(names []string) []string {
	taken := make(map[string]bool, len(names))
	for _, name := range names {
		taken[name] = true
	}
	distinct := slices.Clone(names)
	uses := map[string]int{}
	for i, name := range names {
		uses[name]++
		if uses[name] == 1 {
			continue
		}
		for taken[name+"_"+strconv.Itoa(uses[name])] {
			uses[name]++
		}
		distinct[i] = name + "_" + strconv.Itoa(uses[name])
		taken[distinct[i]] = true
	}
	return distinct
}

func enclose(text, quote string) string {
	return quote + strings.ReplaceAll(text, quote, quote+quote) + quote
}
