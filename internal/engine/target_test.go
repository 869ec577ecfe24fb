package engine

import (
	"net/url"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"
)

func TestFilePath(t *testing.T) {
	t.Setenv("HOME", "/home/owner")
	here, _ := filepath.Abs(".")
	for target, want := range map[string]string{
		"shop.db":                     here + "/shop.db",
		"50% off?.db":                 here + "/50% off?.db",
		"~/shop.db":                   "/home/owner/shop.db",
		"file:/data/a%20b.db?mode=rw": "/data/a b.db",
		"file://localhost/data/a.db":  "/data/a.db",
		"sqlite:///data/a.db":         "/data/a.db",
		"sqlite://a.db":               here + "/a.db",
		"sqlite:~/a.db":               "/home/owner/a.db",
		"oracle://user:secret@host":   "",
		"":                            "",
	} {
		if got, ok := FilePath(target, "sqlite"); ok != (want != "") || ok && got != want {
			t.Errorf("%q: got %q, %v", target, got, ok)
		}
	}
}

func TestEscapeCredentialsLeavesWellFormedURLsAlone(t *testing.T) {
	for _, target := range []string{"postgres://h/db", "postgres://u:p%40ss@h:1,g:2/db?a=b", "postgres://u@h/db?user=a@b", "host=h password=a://b@c"} {
		if got := EscapeCredentials(target); got != target {
			t.Errorf("%s became %s", target, got)
		}
	}
}

func TestAnyPasswordSurvivesEscaping(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.StringOfN(rapid.RuneFrom([]rune("az09@#/:? é[]&\\")), 1, 12, -1).Draw(t, "password")
		options := rapid.SampledFrom([]string{"", "?sslmode=disable", "?application_name=a@b"}).Draw(t, "options")
		parsed, err := url.Parse(EscapeCredentials("postgres://user:" + password + "@host:5432/db" + options))
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := parsed.User.Password(); got != password || parsed.Host != "host:5432" {
			t.Fatalf("got %q at %q", got, parsed.Host)
		}
	})
}
