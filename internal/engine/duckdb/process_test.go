package duckdb

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/duckdb/datafiles"
	"sqlward/internal/engine/duckdb/host"
	. "sqlward/internal/engine/enginetest"
)

// endProcess has a session's process killed, by running a query that looks for no interrupt.
func endProcess(t *testing.T, session *host.Session) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err := session.Rows(ctx, "SELECT levenshtein(repeat('a', 3000000), repeat('b', 3000000))")
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
}

func TestAProcessThatEndsTakesNothingWithIt(t *testing.T) {
	e, err := Driver.Open([]string{suite.Create(t, "CREATE TABLE t AS SELECT 1 AS n").Target}, engine.Options{})
	Check(t, err)
	spillFolders := map[*conn]string{}
	connect := func() *conn {
		c, err := e.(writableDatabase).connect(t.Context())
		Check(t, err)
		rows, err := c.session.Rows(t.Context(), "SELECT n, current_setting('temp_directory') FROM t")
		Check(t, err)
		WantText(t, rows[0][0], "1")
		spillFolders[c] = rows[0][1]
		_, err = os.Stat(spillFolders[c])
		Check(t, err)
		return c
	}

	first := connect()
	endProcess(t, first.session)
	_, err = first.session.Rows(t.Context(), "FROM t")
	failure, coded := errors.AsType[*engine.Error](err)
	if !coded || !failure.Transient || first.Usable() {
		t.Errorf("the error is %v, and the connection is usable: %t", err, first.Usable())
	}

	second := connect()
	for _, c := range []*conn{first, second} {
		c.Close()
		Eventually(t, "the process and its folder are gone", func() bool {
			_, err := os.Stat(spillFolders[c])
			return !c.shared.instance.process.Alive() && errors.Is(err, os.ErrNotExist)
		})
	}
}

func TestAFileIsNotBlamedForTheEndOfTheProcessThatReadIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "sound.csv")
	Check(t, os.WriteFile(path, []byte("n,text\n1,a\n"), 0o600))
	source := dataFiles{set: datafiles.NewSet([]string{path}, engine.Options{})}
	defer source.set.Close()
	for _, ends := range []bool{true, false} {
		in, err := source.open(nil)
		Check(t, err)
		defer in.process.Close()
		err = in.inSession(func(session *host.Session) error {
			if ends {
				endProcess(t, session)
			}
			return in.views.Load(session, "sound", func() {})
		})
		if table := in.views.Table("sound"); ends != (err != nil) || ends == in.views.Ready("sound") || table.Fault != "" {
			t.Errorf("ended: %t; the error is %v, and the table %+v", ends, err, table)
		}
	}
}
