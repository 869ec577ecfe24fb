package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"sqlward/internal/lab"
)

const exportRows = 1_000_000

var exportScript = fmt.Sprintf(`
CREATE TABLE shipped AS SELECT id + %d * part AS id, sku, title, category, quantity, price, weight, added, remark
FROM generate_series(0, %d) part, items LIMIT %d;
`, itemCount, exportRows/itemCount, exportRows)

// measureExports prints a table for the formats that are selected. Each export follows a run of psql's \copy, and is held against that one.
func (e engine) measureExports(o options) error {
	formats := slices.DeleteFunc([]string{"csv", "jsonl", "parquet", "xlsx"}, func(format string) bool {
		return !o.only.MatchString(e.name + ": export to " + format)
	})
	if len(formats) == 0 {
		return nil
	}
	return e.inSetting(o, exportScript, func(s setting) error {
		fmt.Printf("\n| %s, a million rows | s | \\copy, s | times as long | peak MB | file MB |\n|---|--:|--:|--:|--:|--:|\n", e.name)
		for _, format := range formats {
			if err := printExport(s, format); err != nil {
				return fmt.Errorf("export to %s: %w", format, err)
			}
		}
		return nil
	})
}

func printExport(s setting, format string) error {
	var seconds, copies, ratios, peaks []float64
	var bytes float64
	for round := range s.options.rounds + 1 {
		copied, err := timeCopy(s)
		if err != nil {
			return err
		}
		exported, err := timeExport(s, "shipped."+format)
		if err != nil {
			return err
		}
		if round == 0 {
			continue
		}
		seconds = append(seconds, exported.cost.seconds)
		copies = append(copies, copied)
		ratios = append(ratios, exported.cost.seconds/copied)
		peaks = append(peaks, exported.cost.serverMB)
		bytes = exported.reply.Bytes
	}
	fmt.Printf("| export to %s | %.2f | %.2f | %.2f | %.0f | %.0f |\n", format, median(seconds), median(copies), median(ratios), slices.Max(peaks), bytes/1e6)
	return nil
}

// timeCopy returns the seconds from psql's start to its end.
func timeCopy(s setting) (float64, error) {
	psql, err := lab.PostgresProgram("psql")
	if err != nil {
		return 0, err
	}
	path := filepath.Join(s.folder, "copied.csv")
	defer os.Remove(path)
	started := time.Now()
	out, err := exec.Command(psql, "-X", "-c", `\copy (SELECT * FROM shipped) TO '`+path+`' CSV HEADER`, s.target).CombinedOutput()
	if err != nil || string(out) != fmt.Sprintln("COPY", exportRows) {
		return 0, fmt.Errorf("psql: %v: %s", err, out) //nolint:errorlint // it may be nil
	}
	return time.Since(started).Seconds(), nil
}

// timeExport also counts from the program's start.
func timeExport(s setting, file string) (trial, error) {
	defer os.Remove(filepath.Join(s.folder, file))
	started := time.Now()
	server, err := withFlags(sqlward.name, s.options.binary, "--timeout", "10m", "--export-dir", s.folder).start(s)
	if err != nil {
		return trial{}, err
	}
	session := server.link.(stdioLink).session
	defer session.Close()
	reply, err := callTool(session, "export_query", map[string]string{"query": "SELECT * FROM shipped", "file": file})
	if err != nil {
		return trial{}, err
	}
	spent := cost{seconds: time.Since(started).Seconds()}
	if reply.RowCount != exportRows {
		return trial{}, fmt.Errorf("wrong reply: %s", reply.text)
	}
	spent.serverMB, err = lab.MemoryMB(session.Command.Process, "VmHWM")
	return trial{reply: reply, cost: spent}, err
}
