package main

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"sqlward/internal/lab"
)

// An engine is one table of the report. Its first contender is sqlward.
type engine struct {
	name       string
	lab        func() (lab.Lab, error)
	contenders []contender
}

var engines = []engine{
	{"SQLite", lab.SQLite, []contender{sqlward, dbhub, toolbox}},
	{"PostgreSQL", func() (lab.Lab, error) { return lab.Postgres() }, []contender{sqlward, dbhub, toolbox}},
}

// A contender is a server, and the way to hand it SQL.
type contender struct {
	name, tool, argument string
	command              func(setting) *exec.Cmd
}

// A setting is where a contender runs.
type setting struct {
	options
	folder, target string
}

// sqlward has its guards and audit log on. Only the byte budget is raised, to let 10,000 rows through.
var sqlward = contender{"sqlward", "query", "query", func(s setting) *exec.Cmd {
	return exec.Command(s.binary, "--allow-all", "--max-bytes", "100000000", "--audit-log", filepath.Join(s.folder, "audit.jsonl"), s.target)
}}

var dbhub = contender{"DBHub", "execute_sql", "sql", func(s setting) *exec.Cmd {
	dsn := s.target
	if filepath.IsAbs(dsn) {
		dsn = "sqlite://" + dsn
	}
	return exec.Command("node", filepath.Join(s.peers, ".bin", "dbhub"), "--transport", "stdio", "--dsn", dsn)
}}

// toolbox runs without its Node launcher, which would only slow its start.
var toolbox = contender{"Toolbox", "execute_sql", "sql", func(s setting) *exec.Cmd {
	platform := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	kind, variables := "sqlite", []string{"SQLITE_DATABASE=" + s.target}
	if server, err := url.Parse(s.target); err == nil && server.Host != "" {
		kind, variables = server.Scheme, nil
		for name, value := range map[string]string{
			"HOST": server.Hostname(), "PORT": server.Port(), "DATABASE": server.Path[1:], "USER": server.User.Username(), "PASSWORD": "unused",
		} {
			variables = append(variables, strings.ToUpper(kind)+"_"+name+"="+value)
		}
	}
	command := exec.Command(filepath.Join(s.peers, "@toolbox-sdk", "server-"+platform, "bin", "toolbox"),
		"--prebuilt", kind, "--stdio", "--disable-version-check")
	command.Env = append(os.Environ(), variables...)
	return command
}}
