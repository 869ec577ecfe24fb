package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	. "sqlward/internal/engine/enginetest"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	Check(t, err)
	return string(text)
}

func TestDocsNameEverything(t *testing.T) {
	help, _ := sqlward(t, "serve", "--help").run()
	for _, c := range []struct{ what, source, pattern, page string }{
		{"flag", help, `(?m)^ +(?:-\w, )?(--[a-z-]+)`, "configuration.md"},
		{"tool", read(t, "testdata/tools.json"), `"name": "(\w+)"`, "tools.md"},
		{"error code", read(t, "../internal/engine/error.go"), `Code = "(\w+)"`, "tools.md"},
	} {
		page, matches := read(t, "../docs/"+c.page), regexp.MustCompile(c.pattern).FindAllStringSubmatch(c.source, -1)
		if len(matches) < 5 {
			t.Errorf("found only %d of: %s", len(matches), c.what)
		}
		for _, match := range matches {
			if !strings.Contains(page, "`"+match[1]+"`") {
				t.Errorf("the %s %s is not in docs/%s", c.what, match[1], c.page)
			}
		}
	}
}
