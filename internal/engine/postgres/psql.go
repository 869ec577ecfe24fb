package postgres

import (
	"strings"

	"github.com/sqlc-dev/oliphant/parser"

	"sqlward/internal/lazy"
)

var (
	restriction = lazy.Regexp(`^\\(un)?restrict [A-Za-z0-9]+`)
	copiedRows  = lazy.Regexp(`(?im)^COPY .* FROM stdin;`)
)

// withoutRestrictions blanks the commands with which pg_dump guards psql, where they stand between statements.
func withoutRestrictions(sql string) string {
	if !strings.Contains(sql, "restrict ") {
		return sql
	}
	blanked := []byte(sql)
	between := true
	for token := Syntax.Next(sql, 0); token.Text != ""; token = Syntax.Next(sql, token.End) {
		if token.Text != `\` || !between {
			between = token.Text == ";"
			continue
		}
		command := restriction().FindString(sql[token.Start:])
		copy(blanked[token.Start:], strings.Repeat(" ", len(command)))
		token.End = max(token.End, token.Start+len(command))
	}
	return string(blanked)
}

// psqlHint explains a syntax error in what only psql reads.
func psqlHint(sql string, failure *parser.Error) string {
	switch {
	case copiedRows().MatchString(sql):
		return "Rows after COPY … FROM stdin are for psql alone. pg_dump --inserts writes them as SQL."
	case strings.HasSuffix(failure.Message, `near "\"`):
		return "Commands that start with a backslash are for psql alone. Leave them out."
	default:
		return ""
	}
}
