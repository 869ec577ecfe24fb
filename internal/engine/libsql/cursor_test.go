package libsql

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab"
)

func TestOnlyAWholeCursorMakesAnExport(t *testing.T) {
	server, db := serveFile(t, `CREATE TABLE t (body, note);
		WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 11) INSERT INTO t SELECT hex(zeroblob(500000)), 'SECRET' FROM r`)
	var onCursor atomic.Pointer[http.HandlerFunc]
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v3/cursor" {
			(*onCursor.Load())(w, r)
			return
		}
		server.Config.Handler.ServeHTTP(w, r)
	}))
	defer front.Close()
	agent := suite.Serve(t, front.URL, "--auth-token", lab.ReadOnlyToken, "--deny-column", "*.pin*", "--export-dir", t.TempDir(), "--timeout", "5m")
	export := func(cursor http.HandlerFunc) (Reply, string) {
		onCursor.Store(&cursor)
		return agent.Export("t.csv", Args{"query": "SELECT * FROM t"})
	}

	reply, text := export(func(w http.ResponseWriter, r *http.Request) {
		_ = db.Exec("ALTER TABLE t RENAME note TO pin") // it fails from the second time on
		server.Config.Handler.ServeHTTP(w, r)
	})
	if reply.Field("row_count") != "11" || strings.Contains(text, "SECRET") || server.OpenStreams() != 0 {
		t.Errorf("%s gave %.20q, and left %d streams", reply.Text, text, server.OpenStreams())
	}

	reply, _ = export(http.NotFound)
	WantText(t, reply.Text, "larger than one reply")

	reply, _ = export(func(w http.ResponseWriter, r *http.Request) {
		whole := httptest.NewRecorder()
		server.Config.Handler.ServeHTTP(whole, r)
		entries := whole.Body.String()
		_, _ = w.Write([]byte(entries[:strings.LastIndex(entries, `{"row":`)]))
	})
	WantText(t, reply.Text, "DATABASE_UNAVAILABLE", "unexpected EOF")
}
