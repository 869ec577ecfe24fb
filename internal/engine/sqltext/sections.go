package sqltext

import (
	"strings"
	"unicode/utf8"

	"sqlward/internal/lazy"
)

// These match the comments with which goose, sql-migrate, dbmate, Play, MyBatis, tern and others part a migration file.
var (
	upMark   = lazy.Regexp(`(?i)^[-#\s]+(\+(goose|migrate)\s+up\b|migrate:up\b|!ups\b|(up( migration)?|upgrade)[-\s]*$)`)
	downMark = lazy.Regexp(`(?i)^[-#\s]+(\+(goose|migrate)\s+down\b|migrate:down\b|!downs\b|//\s*@undo\b|create above / drop below)`)
	// plainDownMark could be anyone's remark, unless an upMark comes before it.
	plainDownMark = lazy.Regexp(`(?i)^[-#\s]+(down( migration)?|downgrade)[-\s]*$`)
)

// WithoutDown blanks the parts of a migration file that would take the rest back, and reports whether there were any.
// A text that is nothing but such a part stays as it is. Every character keeps its place.
func (s Syntax) WithoutDown(sql string) (up string, found bool) {
	var downs []Span
	var sawUp, inDown bool
	for comment := range s.Comments(sql) {
		switch text := comment.Of(sql); {
		case upMark().MatchString(text):
			if inDown {
				downs[len(downs)-1].End = comment.Start
			}
			sawUp = true
			inDown = false
		case !inDown && (downMark().MatchString(text) || sawUp && plainDownMark().MatchString(text)):
			downs = append(downs, Span{Start: comment.Start, End: len(sql)})
			inDown = true
		}
	}
	if downs == nil || !sawUp && s.Next(sql, 0).Start > downs[0].Start {
		return sql, false
	}
	var kept strings.Builder
	at := 0
	for _, down := range downs {
		kept.WriteString(sql[at:down.Start] + strings.Repeat(" ", utf8.RuneCountInString(down.Of(sql))))
		at = down.End
	}
	return strings.TrimRight(kept.String()+sql[at:], " "), true
}
