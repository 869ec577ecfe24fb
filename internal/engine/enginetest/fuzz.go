package enginetest

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/policy"
)

// FuzzInspection checks that an engine's facts about any text can be acted on: it gives a coded error, or spans that lie in the text.
func FuzzInspection(f *testing.F, e engine.Engine) {
	files, _ := fs.Glob(testdata, "testdata/*.txt")
	for _, file := range files {
		text, _ := testdata.ReadFile(file)
		for line := range strings.Lines(string(text)) {
			line = engineList.ReplaceAllString(line, "")
			if 'A' <= line[0] && line[0] <= 'Z' {
				f.Add(line)
			} else if call := sqlCall.FindStringSubmatch(strings.TrimSpace(line)); call != nil && call[1] == "migrate" {
				f.Add(strings.ReplaceAll(call[3], "{nl}", "\n"))
			}
		}
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if !utf8.ValidString(sql) || policy.CheckText(sql, e.Info().Syntax) != nil {
			return
		}
		statements, err := e.Inspect(t.Context(), sql)
		if _, coded := errors.AsType[*engine.Error](err); err != nil && !coded {
			t.Fatal(err)
		}
		for _, statement := range statements {
			if statement.Effect != engine.Unaccounted {
				checkSpans(t, sql, statement)
			}
		}
	})
}

func checkSpans(t *testing.T, sql string, statement engine.Statement) {
	edits := slices.Concat(statement.Edits, statement.Precautions, policy.RowLimits{Default: 1, Max: 1}.Window(&statement, 0, 0).Edits)
	add := func(span sqltext.Span) {
		if span.End > 0 {
			edits = append(edits, sqltext.Edit{Span: span})
		}
	}
	for _, ref := range statement.Tables {
		for _, star := range ref.Stars {
			add(star)
			if !strings.HasSuffix(star.Of(sql), "*") {
				t.Fatalf("%q is not a star", star.Of(sql))
			}
		}
		if ref.Substitution != nil {
			site, _ := ref.Substitution()
			add(site.Span)
			add(site.Clause)
		}
	}
	for _, word := range statement.Cascades {
		add(word)
	}
	for _, column := range statement.Columns {
		add(column.Schema)
	}
	for _, edit := range edits {
		if edit.Start < statement.Start || edit.End < edit.Start || edit.End > statement.End {
			t.Fatalf("%v lies outside %v", edit, statement.Span)
		}
	}
}
