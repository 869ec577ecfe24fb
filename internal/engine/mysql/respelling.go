package mysql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/marino/ast"

	"sqlward/internal/engine/sqltext"
)

// A respelling writes the forms that the parser lacks, most of them MariaDB's, as others that it has. The result is for the parser alone.
//
// It must hide nothing from the walk. So a rule overwrites only keywords, numbers and the names of types and collations,
// and only where no server could take them for a table, a column or a function. A name is at most put in quotes.
type respelling struct {
	tokenList
	// texts holds what the parser gets for each token, and additions what it gets after that.
	texts     []string
	additions map[int]string
	// asideOf tells for each token which of the asides it is in, counting from 1.
	asides  []asideKind
	asideOf []int
	// periods holds the place after each FOR SYSTEM_TIME clause, by that of its FOR.
	periods map[int]int
	// countsRows is true if the statement has a ROWS EXAMINED.
	countsRows bool
}

func respell(tokens tokenList) *respelling {
	r := &respelling{
		tokenList: tokens,
		texts:     make([]string, len(tokens)),
		additions: map[int]string{},
		asideOf:   make([]int, len(tokens)),
		periods:   map[int]int{},
	}
	for i, token := range tokens {
		r.texts[i] = token.Text
	}
	r.respellStatement()
	for i, token := range tokens {
		isQualified := r.at(i-1).IsAny(".", "@") || r.at(i+1).Is(".")
		switch {
		case isNumber(token):
			r.respellNumber(i)
		case token.Kind == sqltext.Word && !isQualified && r.texts[i] == token.Text:
			r.respellWord(i)
		}
	}
	return r
}

// put writes text in the place of the tokens from first up to end.
func (r *respelling) put(first, end int, text string) {
	for i := first; i < min(end, len(r.texts)); i++ {
		r.texts[i] = text
		text = ""
	}
}

// putPhrase writes text in the place of some words, if they stand at a place.
func (r *respelling) putPhrase(at int, words, text string) {
	if r.hasWordsAt(at, words) {
		r.put(at, at+len(strings.Fields(words)), text)
	}
}

// follow adds text after a token.
func (r *respelling) follow(at int, text string) { r.additions[at] += text }

func (r *respelling) quote(at int) { r.texts[at] = Syntax.Quote(r.texts[at]) }

// A sourceMap tells where the tokens of a respelled text came from. A nil one is that of a text which was not respelled.
type sourceMap []origin

// An origin is a token's offset in the respelled text, and its span in the statement.
type origin struct {
	at   int
	span sqltext.Span
}

// original turns an offset in the parser's text into one in the statement.
func (m sourceMap) original(offset int) int {
	after, _ := slices.BinarySearchFunc(m, offset+1, func(o origin, offset int) int { return o.at - offset })
	if after == 0 {
		return offset
	}
	token := m[after-1]
	return min(token.span.Start+offset-token.at, token.span.End)
}

// text returns the statement and then its asides, parted by semicolons. blanked is the text that the tokens are from.
func (r *respelling) text(blanked string) (string, sourceMap) {
	parts := make([][]int, len(r.asides)+1)
	for i, aside := range r.asideOf {
		parts[aside] = append(parts[aside], i)
	}
	var out strings.Builder
	var origins sourceMap
	write := func(part []int) {
		for _, i := range part {
			token := r.at(i)
			if i > 0 {
				out.WriteString(blanked[r.at(i-1).End:token.Start])
			}
			start := token.Start - r.at(0).Start
			origins = append(origins, origin{at: out.Len(), span: sqltext.Span{Start: start, End: start + len(token.Text)}})
			out.WriteString(r.texts[i] + r.additions[i])
			// New text must not run into the next token. But a function's name must touch its bracket.
			if r.texts[i] != token.Text && (r.texts[i] == "" || !r.at(i+1).IsAny("(", ".")) {
				out.WriteByte(' ')
			}
		}
	}
	write(parts[0])
	for i, kind := range r.asides {
		out.WriteString(" ;SELECT ")
		if kind == returningList {
			write(parts[i+1])
			continue
		}
		// The brackets make sure that it is one expression, and has swallowed no word of the statement as its alias.
		out.WriteString("(")
		write(parts[i+1])
		out.WriteString(")")
	}
	return out.String(), origins
}

// parseStatement reads the walker's statement, if need be as it is respelled. The trees of any asides follow the statement's own.
func (w *walker) parseStatement(blanked string) ([]ast.StmtNode, *parseFailure) {
	trees, failure := parse(w.facts.Of(blanked), 1)
	if failure == nil {
		return trees, nil
	}
	r := respell(w.tokens)
	text, origins := r.text(blanked)
	trees, later := parse(text, 1+len(r.asides))
	if later == nil {
		w.respelled = *r
		w.origins = origins
		w.keepsTables = r.countsRows // ROWS EXAMINED would count the rows that a fence keeps back
		return trees, nil
	}
	if later.offset < 0 {
		return nil, later
	}
	// The fault is where the parser got furthest.
	later.offset = max(origins.original(later.offset), failure.offset)
	return nil, later
}
