package libsql

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"sqlward/internal/engine"
	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

var suite = Suite{Driver: Driver, Dialect: "sqlite", OnlyRollsBack: true}

func TestMain(m *testing.M) { Main(m, &suite, lab.LibSQL) }

func TestContract(t *testing.T) { suite.Run(t) }

func serve(t *testing.T, script string) *lab.HranaServer {
	server, _ := serveFile(t, script)
	return server
}

func serveFile(t *testing.T, script string) (*lab.HranaServer, *lab.Database) {
	files, err := lab.SQLite()
	Check(t, err)
	t.Cleanup(files.Close)
	db, err := files.Create(script)
	Check(t, err)
	server := lab.ServeHrana(db.Target)
	t.Cleanup(server.Close)
	return server, db
}

func TestWarmReadIsOneRequestOnAKeptConnection(t *testing.T) {
	server := serve(t, "CREATE TABLE t (n); INSERT INTO t VALUES (1)")
	proxy, target := ThroughProxy(t, server.URL)
	agent := suite.Serve(t, target, "--auth-token", lab.ReadOnlyToken, "--max-connections", "1")
	agent.WantRows("SELECT n FROM t", "[[1]]")
	requests, turns := server.Requests.Load(), proxy.Turns.Load()
	agent.WantRows("SELECT n + 1 FROM t", "[[2]]")
	if server.Requests.Load() != requests+1 || proxy.Turns.Load() != turns+1 || server.OpenStreams() != 0 {
		t.Errorf("%d requests, %d on the old connection, %d streams left", server.Requests.Load()-requests, proxy.Turns.Load()-turns, server.OpenStreams())
	}

	cutOnce := func([]byte) bool { return proxy.Inspect.Swap(nil) == nil }
	proxy.Inspect.Store(&cutOnce)
	agent.WantRows("SELECT n + 2 FROM t", "[[3]]")
}

func TestFailuresAreToldApart(t *testing.T) {
	server := serve(t, "")
	t.Setenv("LIBSQL_AUTH_TOKEN", "")
	t.Setenv("TURSO_AUTH_TOKEN", "")
	suite.Serve(t, server.URL).WantError("SELECT 1", engine.Unavailable, "wants an auth token")
	suite.Serve(t, server.URL+"?authToken="+lab.ExpiredToken).WantError("SELECT 1", engine.Unavailable, "has expired")
	suite.Serve(t, server.URL, "--auth-token", "hunter2").WantError("SELECT 1", engine.Unavailable, "rejects the auth token", "JWT … is")

	t.Setenv("TURSO_AUTH_TOKEN", lab.FullToken)
	agent := suite.Serve(t, server.URL, "--connect-timeout", "200ms")
	agent.WantError("SELECT json('{')", engine.SQLError, `"message":"malformed JSON"`)
	agent.WantError("SELECT 9e999", engine.SQLError, "infinite")
	server.Close()
	agent.WantError("SELECT 1", engine.Unavailable, "cannot reach")
}

func TestTokenGoesNowhereElse(t *testing.T) {
	for _, target := range []string{"http://db.invalid", "libsql://db.invalid?tls=0", "http://127.0.0.1.invalid"} {
		if _, err := open([]string{target}, engine.Options{AuthToken: "hunter2"}); err == nil || !strings.Contains(err.Error(), "clear text") {
			t.Errorf("%s: %v", target, err)
		}
	}
	var reached atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer elsewhere.Close()
	redirecting := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer redirecting.Close()
	suite.Serve(t, redirecting.URL, "--auth-token", "hunter2").WantError("SELECT 1", engine.Unavailable, "Redirects")
	if reached.Load() {
		t.Error("the redirect was followed")
	}
	suite.Serve(t, elsewhere.URL).WantError("SELECT 1", engine.Unavailable, "not that of a libSQL server")

	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	suite.Serve(t, strings.Replace(untrusted.URL, "https", "libsql", 1)).WantError("SELECT 1", engine.Unavailable, "certificate")
}

func TestRowsPastTheServersReplyLimitStillPage(t *testing.T) {
	server := serve(t, "CREATE TABLE t AS WITH RECURSIVE up(n) AS (SELECT 1 UNION SELECT n + 1 FROM up WHERE n < 30) SELECT n, printf('%.*c', 500000, 'x') FROM up")
	agent := suite.Serve(t, server.URL, "--auth-token", lab.FullToken)
	WantText(t, agent.Query("SELECT * FROM t ORDER BY n").Text, `"row_count":1,"has_more":true`, `"rows":[[1,"xxx`)
	WantText(t, agent.Call("profile_table", Args{"table_name": "t"}).Text, `"rows":30`)
	agent.WantError("SELECT zeroblob(11000000)", engine.SQLError, "larger than one reply")
}

func TestRoundTrips(t *testing.T) { suite.CountRoundTrips(t) }
