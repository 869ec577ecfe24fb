package mysql

import (
	"slices"
	"strconv"
	"strings"

	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

// A script is SQL as it stands in a file for the mysql client.
type script struct {
	// code is the SQL with spaces in the place of the blanks, so that all else keeps its place.
	code string
	// blanks are the comments, and the marks around each executable comment that every server runs.
	blanks []sqltext.Span
	// unwrapped holds what stands within those marks.
	unwrapped []sqltext.Span
	// conditional is an executable comment that some servers run and others do not, if there is one.
	conditional *sqltext.Span
}

var (
	executableMark = lazy.Regexp(`^/\*(M?)!(\d{5,6})?`)
	conditionalSet = lazy.Regexp(`(?i)^\s*set\s[^;]*$`)
)

const (
	// MySQL and MariaDB both run a comment that is for a version below this one.
	firstVersionApart = 50700
	// neverRun marks what is for the client alone.
	neverRun = "999999"
)

func readScript(sql string) script {
	code, comments := withoutComments(sql)
	s := script{code: code}
	var restored []byte
	for _, comment := range comments {
		inside, runs := s.readComment(sql, comment)
		if !runs {
			s.blanks = append(s.blanks, comment)
			continue
		}
		if restored == nil {
			restored = []byte(code)
		}
		copy(restored[inside.Start:], inside.Of(sql))
		s.unwrapped = append(s.unwrapped, inside)
		s.blanks = append(s.blanks, sqltext.Span{Start: comment.Start, End: inside.Start}, sqltext.Span{Start: inside.End, End: comment.End})
	}
	if restored != nil {
		s.code = string(restored)
	}
	return s
}

// readComment returns the code in a comment that every server runs. It notes any other that is executable.
func (s *script) readComment(sql string, comment sqltext.Span) (inside sqltext.Span, runs bool) {
	mark := executableMark().FindStringSubmatch(comment.Of(sql))
	if mark == nil || mark[2] == neverRun {
		return inside, false
	}
	inside = sqltext.Span{Start: comment.Start + len(mark[0]), End: comment.End - len("*/")}
	version, _ := strconv.Atoi(mark[2])
	closed := strings.HasSuffix(comment.Of(sql), "*/") && inside.Start <= inside.End && isPlainCode(inside.Of(sql))
	switch {
	case closed && mark[1] == "" && version < firstVersionApart:
		return inside, true
	case closed && conditionalSet().MatchString(inside.Of(sql)) && standsAlone(s.code, comment):
		// A dump's settings for newer servers only tune its loading.
	case s.conditional == nil:
		s.conditional = &comment
	}
	return inside, false
}

// isMark reports whether a blank opens or closes an executable comment.
func isMark(blank string) bool { return blank == "*/" || executableMark().MatchString(blank) }

// isPlainCode reports whether a text has no comment, and leaves no quote open.
func isPlainCode(text string) bool {
	_, comments := withoutComments(text)
	tokens := slices.Collect(Syntax.Tokens(text+" ;", 0))
	return len(comments) == 0 && len(tokens) > 0 && tokens[len(tokens)-1].Start == len(text)+1
}

func standsAlone(code string, comment sqltext.Span) bool {
	return strings.HasPrefix(code[comment.End:], ";") && (comment.Start == 0 || code[comment.Start-1] == '\n')
}

// unwraps reports whether a statement has code out of an executable comment.
func (s script) unwraps(statement sqltext.Span) bool {
	at, _ := slices.BinarySearchFunc(s.unwrapped, statement.Start, func(inside sqltext.Span, start int) int { return inside.End - 1 - start })
	return at < len(s.unwrapped) && s.unwrapped[at].Start < statement.End
}

// withoutComments overwrites each comment with spaces, so that all else keeps its place. It also returns where the comments were.
func withoutComments(sql string) (string, []sqltext.Span) {
	if !strings.ContainsAny(sql, "/#-") {
		return sql, nil
	}
	blanked := []byte(sql)
	at := 0
	var comments []sqltext.Span
	blankUpTo := func(end int) {
		for at < end {
			length := Syntax.CommentLength(sql[at:end])
			if length > 0 {
				comments = append(comments, sqltext.Span{Start: at, End: at + length})
				copy(blanked[at:], strings.Repeat(" ", length))
			}
			at += max(length, 1)
		}
	}
	for token := range Syntax.Tokens(sql, 0) {
		blankUpTo(token.Start)
		at = token.End
	}
	blankUpTo(len(sql))
	return string(blanked), comments
}
