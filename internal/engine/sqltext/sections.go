package sqltext

import (
	"strings"
	"unicode/utf8"

	"sqlward/internal/lazy"
)

// These match the comments with which goose, sql-migrate, dbmate, Play, MyBatis, tern and others part a migration file.
var (
	upMark   = lazy.Regexp(`(?i)^[-#\s]+(\+(goose|migrate)\s+up\b|migrate:up\b|!ups\b|up( migration)?\s*$)`)
	downMark = lazy.Regexp(`(?i)^[-#\s]+(\+(goose|migrate)\s+down\b|migrate:down\b|!downs\b|//\s*@undo\b|create above / drop below)`)
	// plainDownMark could be anyone's remark, unless an upMark comes before it.
	plainDownMark = lazy.Regexp(`(?i)^[-#\s]+down( migration)?\s*$`)
)

// WithoutDown blanks the part of a migration file that would take the rest back, and reports whether there was one.
// A text that is nothing but that part stays as it is. Every character keeps its place.
func (s Syntax) WithoutDown(sql string) (up string, found bool) {
	down := Span{Start: -1, End: len(sql)}
	sawUp := false
	for comment := range s.Comments(sql) {
		switch text := comment.Of(sql); {
		case upMark().MatchString(text):
			sawUp = true
			if down.Start >= 0 {
				down.End = min(down.End, comment.Start)
			}
		case down.Start < 0 && (downMark().MatchString(text) || sawUp && plainDownMark().MatchString(text)):
			down.Start = comment.Start
		}
	}
	if down.Start < 0 || !sawUp && s.Next(sql, 0).Start > down.Start {
		return sql, false
	}
	blank := strings.Repeat(" ", utf8.RuneCountInString(down.Of(sql)))
	return strings.TrimRight(sql[:down.Start]+blank+sql[down.End:], " "), true
}
