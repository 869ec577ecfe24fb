//go:build soak

package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sqlward/internal/engine"
	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

const (
	featureClients = 8
	// balances has a hundred rows for each owner, whose balances add up to 450.
	balances = tens + `; CREATE TABLE balances (id INTEGER PRIMARY KEY, owner INTEGER, balance INTEGER);
		INSERT INTO balances SELECT 100 * a.n + 10 * b.n + c.n, a.n, c.n FROM tens a, tens b, tens c`
)

// A soaker repeats the work of one owner, on rows that no other changes.
type soaker struct {
	endpoint
	owner int
	// faults counts the calls that a cut link has failed, and exported the files that were given.
	faults, exported *atomic.Int64
}

// call returns false if the link has failed it.
func (s soaker) call(tool string, arguments Args) (reply Reply, answered bool) {
	reply = s.post(tool, arguments)
	switch reply.Error.Code {
	case engine.Unavailable, engine.OutcomeUnknown, engine.Timeout, engine.Busy:
		s.faults.Add(1)
	default:
		if reply.Failed {
			s.t.Errorf("%s %v gave %.300s", tool, arguments, reply.Text)
		}
	}
	return reply, !reply.Failed
}

// round changes the owner's rows, takes that back, and then exports and profiles them.
func (s soaker) round(number int) {
	mine := fmt.Sprint(" WHERE owner = ", s.owner)
	written, restored := s.call("write_query", Args{"query": "UPDATE balances SET balance = balance + 7" + mine})
	if restored {
		_, restored = s.call("undo_write", Args{"id": strings.Trim(written.Field("undo"), `"`)})
	}
	for !restored && !s.t.Failed() {
		_, restored = s.call("write_query", Args{"query": "UPDATE balances SET balance = id % 10" + mine})
	}
	export := Args{"query": "SELECT balance FROM balances" + mine + " ORDER BY id", "file": fmt.Sprint("part-", number, ".csv")}
	if reply, answered := s.call("export_query", export); answered {
		s.checkExport(reply)
	}
	if reply, answered := s.call("profile_table", Args{"table_name": "balances"}); answered && reply.Field("rows") != "1000" {
		s.t.Errorf("the profile is %s", reply.Text)
	}
}

func (s soaker) checkExport(reply Reply) {
	text := s.send(strings.Trim(reply.Field("path"), `"`), "")
	if want := "balance" + strings.Repeat("0123456789", 10); !strings.HasSuffix(strings.Join(strings.Fields(text), ""), want) {
		s.t.Errorf("%s holds %q", reply.Text, text)
	}
	s.exported.Add(1)
}

func TestSoakUndoExportsAndProfiles(t *testing.T) {
	mysql, err := lab.MySQL()
	Check(t, err)
	defer mysql.Close()
	for _, l := range []lab.Lab{sqlite, duckdb, postgres, mysql} {
		t.Run(l.Name(), func(t *testing.T) { soakFeatures(t, create(t, l, balances).Target) })
	}
}

// soakFeatures cuts the link to a server ten times while it works.
func soakFeatures(t *testing.T, target string) {
	cut := func() {}
	if !filepath.IsAbs(target) {
		link := proxied(t, target)
		target, cut = link.url, link.proxy.Cut
	}
	exports := t.TempDir()
	s := listen(t, target, "--token", secret, "--allow-all", "--write", "--export-dir", exports, "--timeout", soakTimeout.String())
	s.transport = &http.Transport{MaxIdleConnsPerHost: featureClients + 1}
	total := int64(Rounds("SQLWARD_TEST_CALLS", 1_000_000) / 200)
	var begun, faults, exported atomic.Int64
	var clients sync.WaitGroup
	for owner := range featureClients {
		clients.Go(func() {
			for number := begun.Add(1); number <= total && !t.Failed(); number = begun.Add(1) {
				soaker{endpoint: s, owner: owner, faults: &faults, exported: &exported}.round(int(number))
			}
		})
	}
	at := func(twentieths int64) {
		for begun.Load() < total*twentieths/20 && !t.Failed() {
			time.Sleep(10 * time.Millisecond)
		}
	}
	at(4)
	early := s.gauges()
	for step := range int64(10) {
		at(5 + step)
		cut()
	}
	at(19)
	late := s.gauges()
	clients.Wait()
	t.Logf("%d rounds, %d coded errors", total, faults.Load())
	wantFlat(t, early, late, featureClients)
	WantText(t, s.post("query", Args{"query": "SELECT count(*) FROM balances WHERE balance = id % 10"}).Text, "[[1000]]")
	if files, _ := filepath.Glob(filepath.Join(exports, "*", "*")); int64(len(files)) != exported.Load() || faults.Load() > total/5 {
		t.Errorf("%d calls failed, and %d exports left %d files", faults.Load(), exported.Load(), len(files))
	}
}
