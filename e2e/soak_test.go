//go:build soak

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

const (
	soakClients = 64
	soakTimeout = 3 * time.Second
	tens        = "CREATE TABLE tens (n INTEGER); INSERT INTO tens VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)"
)

// soakCall returns a call, and text that its own reply holds and no other call's would.
func soakCall(number int) (tool string, arguments Args, want string) {
	arguments = Args{"database": []string{"file", "server"}[number%2]}
	switch number / 2 % 10 {
	case 0:
		return "list_tables", arguments, `"name":"tens"`
	case 1:
		arguments["query"] = fmt.Sprint("SELECT * FROM missing_", number)
		return "query", arguments, fmt.Sprintf(`no such table: missing_%d"`, number)
	case 2:
		arguments["query"] = fmt.Sprintf("SELECT a.n + %d FROM tens a, tens b ORDER BY 1", number)
		return "query", arguments, fmt.Sprintf("[%d]]", number+9)
	default:
		arguments["query"] = fmt.Sprintf("SELECT n, %d FROM tens WHERE n = %d", number, number%10)
		return "query", arguments, fmt.Sprintf("[[%d,%d]]", number%10, number)
	}
}

// post returns a tool's reply, or else the whole response as an uncoded failure.
func (s endpoint) post(tool string, arguments Args) Reply {
	ctx, cancel := context.WithTimeout(s.t.Context(), soakTimeout+3*time.Second)
	defer cancel()
	response := s.fetch(ctx, "/mcp", lab.ToolCall(1, tool, arguments))
	var message struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	_ = json.Unmarshal([]byte(response[max(strings.IndexByte(response, '{'), 0):]), &message)
	if message.Result.Content == nil {
		return Reply{Text: response, Failed: true}
	}
	return ParseReply(message.Result.Content[0].Text, message.Result.IsError)
}

func (s endpoint) gauges() map[string]float64 {
	gauges := map[string]float64{}
	pattern := regexp.MustCompile(`(?m)^(go_goroutines|process_open_fds|process_resident_memory_bytes|sqlward_connections)\S* (\S+)`)
	for _, match := range pattern.FindAllStringSubmatch(s.send("/metrics", ""), -1) {
		value, _ := strconv.ParseFloat(match[2], 64)
		gauges[match[1]] += value
	}
	return gauges
}

func TestSoakAMillionCallsThroughFaults(t *testing.T) {
	server, remote := postgres.(*lab.PostgresServer), create(t, postgres, tens)
	link := proxied(t, remote.Target)
	s := listen(t, "--token", secret, "--config", saveSettings(t, filepath.Join(t.TempDir(), "soak.toml"), create(t, sqlite, tens),
		fmt.Sprintf("allow_all = true\ntimeout = '%s'\nretry_interval = '1s'\ndatabases = { file.url = '{db}', server.url = '%s' }", soakTimeout, link.url)))
	s.transport = &http.Transport{MaxIdleConnsPerHost: soakClients + 1}

	total := int64(Rounds("SQLWARD_TEST_CALLS", 1_000_000))
	var sent, coded atomic.Int64
	var clients sync.WaitGroup
	for range soakClients {
		clients.Go(func() {
			for number := sent.Add(1); number <= total && !t.Failed(); number = sent.Add(1) {
				tool, arguments, want := soakCall(int(number))
				switch reply := s.post(tool, arguments); {
				case strings.Contains(reply.Text, want):
				case arguments["database"] == "server" && strings.Contains(" TIMEOUT BUSY DATABASE_UNAVAILABLE ", " "+string(reply.Error.Code)+" "):
					coded.Add(1)
				default:
					t.Errorf("%v gave %.300s", arguments, reply.Text)
				}
			}
		})
	}
	at := func(tenths int64) {
		for sent.Load() < total*tenths/10 && !t.Failed() {
			time.Sleep(10 * time.Millisecond)
		}
	}
	at(1)
	early := s.gauges()
	for i, fault := range []func(){
		func() { server.Stop(); Check(t, server.Start()) },
		func() {
			_ = remote.Exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'sqlward'")
		},
		func() {
			link.proxy.Delay.Store(int64(2 * soakTimeout))
			time.Sleep(2 * soakTimeout)
			link.proxy.Delay.Store(0)
			link.proxy.Cut()
		},
		link.proxy.Cut,
	} {
		at(int64(2 + i))
		fault()
		mended := time.Now()
		Eventually(t, "service is back", func() bool { return !s.post("list_tables", Args{"database": "server"}).Failed })
		t.Logf("fault %d: back after %s", i+1, time.Since(mended).Round(time.Millisecond))
	}
	at(9)
	late := s.gauges()
	clients.Wait()
	t.Logf("%d calls, %d coded errors", total, coded.Load())
	wantFlat(t, early, late, soakClients)
}

func wantFlat(t *testing.T, early, late map[string]float64, clients float64) {
	t.Logf("\nearly %v\n late %v", early, late)
	for name, before := range early {
		if late[name] > 1.5*before+3*clients {
			t.Errorf("%s grew from %v to %v", name, before, late[name])
		}
	}
}

func TestSoakOneQueryCannotTakeTheServerDown(t *testing.T) {
	mysql, err := lab.MySQL()
	Check(t, err)
	defer mysql.Close()
	const endlessSort = "SELECT * FROM (SELECT row_number() OVER (ORDER BY a.n + b.n + c.n + d.n + e.n + f.n + g.n + h.n + i.n + j.n DESC) AS r " +
		"FROM tens a, tens b, tens c, tens d, tens e, tens f, tens g, tens h, tens i, tens j) x WHERE r < 0"
	const gigabyte = "SELECT repeat('x', 1000000000)"
	for l, queries := range map[lab.Lab][]string{
		sqlite:   {"SELECT hex(zeroblob(500000000))", "SELECT 1" + strings.Repeat(", randomblob(60000000)", 200)},
		duckdb:   {gigabyte, "SELECT list_resize([1], 2000000000)"},
		postgres: {gigabyte},
		mysql:    {gigabyte},
	} {
		p := sqlward(t, create(t, l, tens).Target, "--allow-all", "--timeout", soakTimeout.String())
		c := p.connect(t)
		for _, sql := range append(queries, endlessSort) {
			started := time.Now()
			if reply := c.query(sql); !reply.Failed || time.Since(started) > 2*soakTimeout {
				t.Errorf("%s: %.40s gave %.200s after %s", l.Name(), sql, reply.Text, time.Since(started))
			}
			WantText(t, c.query("SELECT count(*) FROM tens").Text, "[[10]]")
		}
		peak, err := lab.MemoryMB(p.Process, "VmHWM")
		t.Logf("%s: peak %.0f MB", l.Name(), peak)
		if err != nil || peak > 1200 {
			t.Errorf("%s: too much memory, or %v", l.Name(), err)
		}
	}
}

func TestSoakDuckDBIsEndedAtTwiceItsMemoryLimit(t *testing.T) {
	c := sqlward(t, create(t, duckdb, tens).Target, "--timeout", "5m").connect(t)
	WantText(t, c.query("SELECT len(range(1000000000))").Text, "more memory than DuckDB may have")
	WantText(t, c.query("SELECT count(*) FROM tens").Text, "[[10]]")
}

func TestSoakAFullDiskUnderTheAuditLogStopsOnlyWrites(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	Check(t, err)
	defer full.Close()
	p := sqlward(t, create(t, sqlite, tens).Target, "--write", "--audit-log", "-")
	p.Stderr = full
	c := p.connect(t)
	WantText(t, c.call("write_query", Args{"query": "INSERT INTO tens VALUES (10)"}).Text, "audit log cannot be written")
	for range 1000 {
		WantText(t, c.query("SELECT count(*) FROM tens").Text, "[[10]]")
	}
}

func TestSoakClientsThatStopReadingHoldUpNoOther(t *testing.T) {
	s := listen(t, create(t, sqlite, tens).Target, "--token", secret, "--max-bytes", "30000000", "--max-connections", "2")
	for range 4 {
		response, err := s.RoundTrip(s.request(t.Context(), "/mcp", lab.ToolCall(1, "query", Args{"query": "SELECT hex(zeroblob(1000000)) FROM tens"})))
		Check(t, err)
		defer response.Body.Close()
	}
	WantText(t, s.post("query", Args{"query": "SELECT count(*) FROM tens"}).Text, "[[10]]")
	stalled := s.gauges()["process_open_fds"]
	time.Sleep(33 * time.Second)
	if after := s.gauges()["process_open_fds"]; after > stalled-4 {
		t.Errorf("%v descriptors are open, and %v were during the stall", after, stalled)
	}
}
