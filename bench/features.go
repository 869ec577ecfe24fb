package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"time"
)

// A feature is work that no peer does. It is timed through each interface that has it.
type feature struct {
	// name has a verb for the size.
	name  string
	usual int
	// use does the work once, by tool calls.
	use func(ask asker, size, call int) error
	// command, if set, gives the arguments that do the same on the command line.
	command func(target string, size, call int) []string
	// sizedByTables is true if the size is that of the schema.
	sizedByTables bool
}

// An asker calls a tool, and fails unless the reply holds the wanted text.
type asker func(tool string, arguments map[string]string, want string) (reply []byte, err error)

const (
	partRows   = 30_000
	exportSQL  = "SELECT * FROM items WHERE id < %d"
	chartSQL   = "SELECT id, quantity FROM items WHERE id < %d ORDER BY id"
	featureSQL = "CREATE TABLE part_%d AS SELECT * FROM items WHERE id < %[1]d;\n"
)

var features = []feature{
	{name: "an update of %d rows and its undo", usual: 1000, use: updateAndUndo},
	{name: "an export of %d rows", usual: partRows, command: savingAs(exportSQL, "csv"), use: callingTool("export_query", "row_count", func(rows, call int) map[string]string {
		return map[string]string{"query": fmt.Sprintf(exportSQL, rows), "file": fmt.Sprintf("items-%d.csv", call)}
	})},
	{name: "a chart of %d rows", usual: 1000, command: savingAs(chartSQL, "png"), use: callingTool("query", "image/png", func(rows, _ int) map[string]string {
		return map[string]string{"query": fmt.Sprintf(chartSQL, rows), "chart": "line"}
	})},
	{name: "a profile of %d rows", usual: partRows, use: callingTool("profile_table", "quantity", func(rows, _ int) map[string]string {
		return map[string]string{"table_name": fmt.Sprint("part_", rows)}
	})},
	{name: "a value among %d rows", usual: partRows, use: callingTool("find_value", string(sku(partRows-1)), func(rows, _ int) map[string]string {
		return map[string]string{"value": string(bytes.ToUpper(sku(partRows - 1))), "pattern": fmt.Sprint("part_", rows)}
	})},
	{name: "a misspelling among %d rows", usual: partRows, use: callingTool("query", "row_count", func(rows, _ int) map[string]string {
		return map[string]string{"query": fmt.Sprintf("SELECT sku FROM part_%d WHERE category = 'catgory 7'", rows)}
	})},
	{name: "a migration of %d tables", usual: 20, use: migrate},
	{
		name: "a diagnosis of %d tables", usual: 200, sizedByTables: true,
		use:     callingTool("diagnose", "findings", func(int, int) map[string]string { return nil }),
		command: func(target string, _, _ int) []string { return []string{"diagnose", target} },
	},
}

func callingTool(tool, want string, arguments func(size, call int) map[string]string) func(asker, int, int) error {
	return func(ask asker, size, call int) error {
		_, err := ask(tool, arguments(size, call), want)
		return err
	}
}

func savingAs(sql, extension string) func(string, int, int) []string {
	return func(target string, rows, call int) []string {
		return []string{"query", target, fmt.Sprintf(sql, rows), "--output", fmt.Sprintf("saved-%d.%s", call, extension)}
	}
}

var undoMember = regexp.MustCompile(`undo\\":\\"(\w+)`)

func updateAndUndo(ask asker, rows, _ int) error {
	update := map[string]string{"query": fmt.Sprint("UPDATE items SET quantity = quantity + 1 WHERE id < ", rows), "expect_rows": fmt.Sprint(rows)}
	reply, err := ask("write_query", update, `undo\":`)
	if err != nil {
		return err
	}
	_, err = ask("undo_write", map[string]string{"id": string(undoMember.FindSubmatch(reply)[1])}, "affected_rows")
	return err
}

// migrate tries a script that makes tables. Where each schema change commits by itself, it runs it in steps instead.
func migrate(ask asker, tables, call int) error {
	script := map[string]string{"query": series(fmt.Sprintf("CREATE TABLE made_%d_%%d (id INTEGER PRIMARY KEY, label VARCHAR(40));", call), tables), "dry_run": "true"}
	if reply, err := ask("migrate", script, "affected_rows"); !bytes.Contains(reply, []byte("STATEMENT_REFUSED")) {
		return err
	}
	delete(script, "dry_run")
	script["stepwise"] = "true"
	_, err := ask("migrate", script, "affected_rows")
	return err
}

// featureWorkloads returns the lines of the features, and the script that they need.
func featureWorkloads() (works []workload, script string) {
	for _, f := range features {
		for _, size := range []int{f.usual, 10 * f.usual} {
			add := func(way string, sample sampler) {
				works = append(works, workload{name: fmt.Sprintf(f.name, size) + way, suits: isSqlward, sample: sample})
			}
			add("", f.through(overStdio, size))
			add(" over HTTP", f.through(overWeb, size))
			if f.command != nil {
				add(" on the command line", f.onCommandLine(size))
			}
		}
	}
	return works, fmt.Sprintf(featureSQL, partRows) + fmt.Sprintf(featureSQL, 10*partRows)
}

// place returns a database that no other server has open.
func (f feature) place(s setting, size int) (setting, error) {
	tables := usualTables + 3
	if f.sizedByTables {
		tables = size + 3
	}
	db, err := s.withTables(tables)
	if err == nil {
		s.target = db.Target
	}
	return s, err
}

// through starts a server, and times its second use of the feature.
func (f feature) through(start starter, size int) sampler {
	return func(c *client, _ time.Duration) (milliseconds float64, err error) {
		s, err := f.place(c.setting, size)
		if err != nil {
			return 0, err
		}
		s.writes = true
		server, err := start(withFlags(c.contender.name, s.options.binary, "--write-schema", "--diagnose", "--export-dir", s.folder), s)
		if err != nil {
			return 0, err
		}
		defer server.close()
		for range 2 {
			c.calls++
			started := time.Now()
			if err := f.use(askerOn(server), size, c.calls); err != nil {
				return 0, err
			}
			milliseconds = time.Since(started).Seconds() * 1000
		}
		return milliseconds, nil
	}
}

func askerOn(server link) asker {
	return func(tool string, arguments map[string]string, want string) ([]byte, error) {
		if err := server.send(1, tool, arguments); err != nil {
			return nil, err
		}
		_, reply, err := server.receive()
		if err == nil && (!bytes.Contains(reply, []byte(want)) || bytes.Contains(reply, []byte(`"isError":true`))) {
			err = fmt.Errorf("wrong reply: %.300s", reply)
		}
		return reply, err
	}
}

// hasFindings is the status of a diagnosis that has found something.
const hasFindings = 5

func (f feature) onCommandLine(size int) sampler {
	return func(c *client, _ time.Duration) (float64, error) {
		s, err := f.place(c.setting, size)
		if err != nil {
			return 0, err
		}
		c.calls++
		command := exec.Command(s.options.binary, slices.Concat(s.guards(), f.command(s.target, size, c.calls))...)
		command.Dir = s.folder
		started := time.Now()
		if said, err := command.CombinedOutput(); err != nil && command.ProcessState.ExitCode() < hasFindings {
			return 0, fmt.Errorf("%w: %.300s", err, said)
		}
		return time.Since(started).Seconds() * 1000, nil
	}
}
