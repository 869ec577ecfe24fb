package mysql

import (
	"slices"
	"strings"
	"sync"

	"github.com/sqlc-dev/marino/ast"
	"github.com/sqlc-dev/marino/charset"
	"github.com/sqlc-dev/marino/parser"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

var parsers = sync.Pool{New: func() any {
	enableCharacterSets()
	return parser.New()
}}

// enableCharacterSets has the parser take every character set that it knows of. By itself it takes seven.
var enableCharacterSets = sync.OnceFunc(func() {
	const lastCollationID = 255
	for id := range lastCollationID + 1 {
		if collation, err := charset.GetCollationByID(id); err == nil {
			if known, _ := charset.GetCharsetInfo(collation.CharsetName); known != nil {
				charset.AddCharset(known)
			}
		}
	}
})

// A parseFailure tells why the parser gave up.
type parseFailure struct {
	// offset is where in its text it did, or -1 if it gave a reason instead.
	offset int
	reason string
}

// parse reads a given number of statements. It turns the parser's panics into failures. It has one on a number of over 81 digits.
func parse(sql string, count int) (trees []ast.StmtNode, failure *parseFailure) {
	defer func() {
		if recover() != nil {
			failure = &parseFailure{offset: -1, reason: "a number in it may be too long"}
		}
	}()
	p := parsers.Get().(*parser.Parser)
	trees, _, err := p.Parse(sql, "", "")
	parsers.Put(p)
	switch {
	case err != nil:
		return nil, &parseFailure{offset: offsetOf(err, sql), reason: err.Error()}
	case len(trees) != count:
		return nil, &parseFailure{offset: -1, reason: "it is not one statement"}
	default:
		return trees, nil
	}
}

var nearText = lazy.Regexp(`(?s)^line \d+ column \d+ near "(.{0,200})`)

// offsetOf finds the place that the parser's error is about, or returns -1.
func offsetOf(err error, sql string) int {
	match := nearText().FindStringSubmatch(err.Error())
	if match == nil {
		return -1
	}
	// The parser quotes the rest of the text, and may add to it.
	rest := match[1]
	for rest != "" && !strings.HasSuffix(sql, rest) && (len(rest) < 100 || !strings.Contains(sql, rest)) {
		rest = rest[:len(rest)-1]
	}
	return strings.LastIndex(sql, rest)
}

// lackingForms are some that a server takes and the parser does not, each with what to write instead.
var lackingForms = []struct{ words, advice string }{
	{"or replace table", "Send DROP TABLE IF EXISTS, and then CREATE TABLE."},
	{"or replace index", "Send DROP INDEX IF EXISTS, and then CREATE INDEX."},
	{"or replace unique index", "Send DROP INDEX IF EXISTS, and then CREATE UNIQUE INDEX."},
	{"for portion of", "Shorten the rows' periods with UPDATE, and add the other parts with INSERT."},
	{"returning", "It takes RETURNING only at the end of an INSERT, a REPLACE or a DELETE. Read the rows with a SELECT."},
	{"wait", "Leave it out: a statement waits two seconds at most for a lock."},
}

// explain makes the error for the agent. The server is not asked, so it cannot tell whether the SQL or the parser is at fault.
func (f *parseFailure) explain(sql string, tokens tokenList) *engine.Error {
	const cannotRead = "sqlward's parser cannot read this statement"
	if f.offset < 0 {
		return engine.Errorf(engine.SQLError, "%s: %.300s", cannotRead, f.reason)
	}
	offset := tokens[0].Start + f.offset
	at := slices.IndexFunc(tokens, func(token sqltext.Token) bool { return token.End > offset })
	if at < 0 {
		return engine.Errorf(engine.SQLError, "%s: syntax error at its end", cannotRead).At(sqltext.Position(sql, offset))
	}
	failure := engine.Errorf(engine.SQLError, "%s: syntax error near %.100q", cannotRead, tokens[at].Text).At(sqltext.Position(sql, tokens[at].Start))
	for _, form := range lackingForms {
		for back := range len(strings.Fields(form.words)) {
			if tokens.hasWordsAt(at-back, form.words) {
				return failure.WithHint("The parser lacks this %s. %s", strings.ToUpper(form.words), form.advice)
			}
		}
	}
	return failure.WithHint("If the syntax is right, the parser lacks this form: put names that are keywords in backticks, and each operation in brackets.")
}
