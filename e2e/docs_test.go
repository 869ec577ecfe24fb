package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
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
	help, _ := sqlward(t, "query", "--help").run()
	for _, c := range []struct{ what, source, pattern, pages string }{
		{"flag", help, `(?m)^ +(?:-\w, )?(--[a-z-]+)`, "configuration.md commands.md charts.md"},
		{"tool", read(t, "testdata/tools.json"), `"name": "(\w+)"`, "tools.md"},
		{"error code", read(t, "../internal/engine/error.go"), `Code = "(\w+)"`, "tools.md"},
		{"error code", read(t, "../internal/engine/error.go"), `Code = "(\w+)"`, "troubleshooting.md"},
	} {
		var text string
		for page := range strings.FieldsSeq(c.pages) {
			text += read(t, "../docs/"+page)
		}
		matches := regexp.MustCompile(c.pattern).FindAllStringSubmatch(c.source, -1)
		if len(matches) < 5 {
			t.Errorf("found only %d of: %s", len(matches), c.what)
		}
		for _, match := range matches {
			if !strings.Contains(text, "`"+match[1]+"`") {
				t.Errorf("the %s %s is not in %s", c.what, match[1], c.pages)
			}
		}
	}
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob("../docs/*.md")
	Check(t, err)
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	for _, page := range append(pages, "../README.md", "../CHANGELOG.md") {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			file, anchor := match[1], match[2]
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			text := read(t, target)
			if anchor != "" && !slices.Contains(anchorsOf(text), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(page string) []string {
	punctuation := regexp.MustCompile(`[^\w -]`)
	var anchors []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)$`).FindAllStringSubmatch(page, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

// With stdin empty, a server that has accepted its command line ends at once.
func TestREADMECommandsWork(t *testing.T) {
	folder := t.TempDir()
	Check(t, os.WriteFile(filepath.Join(folder, "sqlward.toml"), []byte("database = 'shop.db'"), 0o600))
	commands := regexp.MustCompile(`(?m)^sqlward .*`).FindAllString(read(t, "../README.md"), -1)
	if len(commands) < 10 {
		t.Fatalf("found only %q", commands)
	}
	// Those that name a server or take a port are not ours to run.
	for _, command := range commands {
		if strings.Contains(command, "://") {
			continue
		}
		shell := exec.Command("sh", "-c", strings.Replace(command, "--http :8777", "", 1))
		shell.Dir, shell.Env = folder, sqlward(t).with("PATH="+filepath.Dir(binary)).Env
		if out, err := shell.CombinedOutput(); err != nil {
			t.Errorf("%s: %v: %s", command, err, out)
		}
	}
}

func TestREADMEShowsRealReplies(t *testing.T) {
	shop := filepath.Join(t.TempDir(), "shop.db")
	sqlward(t, "demo", "--into", shop).run()
	c := sqlward(t, shop, "--deny-column", "*.email", "--write").connect(t)
	const shownID = "MHGDQVKD"
	shown := regexp.MustCompile(`(?m)^(\w+) {2,}(.+)\n +…?(.+?)…?$`).FindAllStringSubmatch(read(t, "../README.md"), -1)
	if len(shown) != 4 {
		t.Fatalf("found only %q", shown)
	}
	var undo string
	for _, each := range shown {
		tool, argument, want := each[1], each[2], each[3]
		arguments := Args{"query": argument}
		if argument == shownID {
			arguments = Args{"id": undo}
		}
		reply := c.call(tool, arguments)
		undo = strings.Trim(reply.Field("undo"), `"`)
		WantText(t, reply.Text, strings.Replace(want, shownID, undo, 1))
	}
}
