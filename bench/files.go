package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const (
	// ordersSQL makes 75 bytes of CSV a row.
	ordersSQL = `COPY (SELECT range AS id, hash(range) %% 50000 AS customer, DATE '2020-01-01' + (hash(range * 3) %% 1500)::INT AS day,
		['new', 'paid', 'sent', 'back'][1 + range %% 4] AS status, (hash(range * 7) %% 100000 / 100)::DECIMAL(9,2) AS amount,
		'note ' || md5(range::VARCHAR) AS note FROM range(%d)) TO '%s'`
	gigabyteRows = 13_400_000
	folderFiles  = 600
	aggregateSQL = "SELECT status, sum(amount), count(*) FROM %s GROUP BY status"
)

// measureFiles times data files beside the duckdb command, which must be on the PATH.
func measureFiles(o options) error {
	folder, err := newStateFolder()
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	s := setting{options: o, folder: folder, protocol: commonProtocol}
	if err := makeFiles(folder); err != nil {
		return err
	}
	names := []string{"duckdb, each answer", "first answer", "first answer and copy", "later answer", "list 600 files"}
	seconds := make([][]float64, len(names))
	for range o.rounds {
		round, err := timeFiles(s)
		if err != nil {
			return err
		}
		for i := range names {
			seconds[i] = append(seconds[i], round[i])
		}
	}
	fmt.Print("| a 1 GB CSV file | s | times as long as duckdb |\n|---|--:|--:|\n")
	for i, name := range names {
		fmt.Printf("| %s | %.2f | %.2f |\n", name, median(seconds[i]), median(seconds[i])/median(seconds[0]))
	}
	return nil
}

func runDuckDB(folder, sql string) error {
	command := exec.Command("duckdb", "-c", sql)
	command.Dir = folder
	if out, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("duckdb: %w: %s", err, out)
	}
	return nil
}

func makeFiles(folder string) error {
	if err := os.Mkdir(filepath.Join(folder, "many"), 0o700); err != nil {
		return err
	}
	script := fmt.Sprintf(ordersSQL, gigabyteRows, "orders.csv")
	if err := runDuckDB(folder, script+";"+fmt.Sprintf(ordersSQL, 2000, "part.csv")); err != nil {
		return err
	}
	part, err := os.ReadFile(filepath.Join(folder, "part.csv"))
	for i := 0; i < folderFiles && err == nil; i++ {
		err = os.WriteFile(filepath.Join(folder, "many", fmt.Sprintf("part%d.csv", i)), part, 0o600)
	}
	return err
}

// timeFiles returns the seconds of one round, in the order of measureFiles.
func timeFiles(s setting) ([]float64, error) {
	started := time.Now()
	if err := runDuckDB(s.folder, fmt.Sprintf(aggregateSQL, "'orders.csv'")); err != nil {
		return nil, err
	}
	peer := time.Since(started).Seconds()
	aggregate := fileCall{"query", map[string]string{"query": fmt.Sprintf(aggregateSQL, "orders")}, 4}
	large, err := timeCalls(s, "orders.csv", aggregate, fileCall{"describe_table", map[string]string{"table_name": "orders"}, 0}, aggregate)
	if err != nil {
		return nil, err
	}
	many, err := timeCalls(s, "many", fileCall{"list_tables", map[string]string{}, 0})
	if err != nil {
		return nil, err
	}
	return []float64{peer, large[0], large[1], large[2] - large[1], many[0]}, nil
}

type fileCall struct {
	tool      string
	arguments map[string]string
	rows      int
}

// timeCalls returns the seconds from the program's start to the end of each call.
func timeCalls(s setting, target string, calls ...fileCall) (ends []float64, err error) {
	s.target = target
	started := time.Now()
	server, err := withFlags(sqlward.name, s.options.binary, "--timeout", "10m").start(s)
	if err != nil {
		return nil, err
	}
	session := server.link.(stdioLink).session
	defer session.Close()
	for _, call := range calls {
		reply, err := callTool(session, call.tool, call.arguments)
		if err != nil {
			return nil, err
		}
		if reply.RowCount != call.rows {
			return nil, fmt.Errorf("wrong reply: %s", reply.text)
		}
		ends = append(ends, time.Since(started).Seconds())
	}
	return ends, nil
}
