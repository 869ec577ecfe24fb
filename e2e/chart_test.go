package e2e

import (
	"bytes"
	"image/png"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	. "sqlward/internal/engine/enginetest"
)

const ordersByStatus = "SELECT status, count(*) AS n FROM orders GROUP BY status"

func TestAChartComesOverEveryTransport(t *testing.T) {
	s := listen(t, "--demo", "--token", secret)
	for name, agent := range map[string]client{
		"stdio":      sqlward(t, "--demo").connect(t),
		"streamable": s.agent(),
		"SSE":        connect(t, &mcp.SSEClientTransport{Endpoint: s.url + "/sse", HTTPClient: &http.Client{Transport: s}}),
	} {
		reply, err := agent.CallTool(t.Context(), &mcp.CallToolParams{Name: "query", Arguments: Args{"query": ordersByStatus, "chart": "bar"}})
		Check(t, err)
		if len(reply.Content) != 2 {
			t.Fatalf("%s: %+v", name, reply)
		}
		WantText(t, reply.Content[0].(*mcp.TextContent).Text, `["pending",`)
		picture := reply.Content[1].(*mcp.ImageContent)
		WantText(t, picture.MIMEType, "image/png")
		_, err = png.Decode(bytes.NewReader(picture.Data))
		Check(t, err)

		WantText(t, agent.call("query", Args{"query": "SELECT 'a', 'b'", "chart": "bar"}).Text, "No chart", `[["a","b"]]`)
	}
}

func TestQueryDrawsToAFile(t *testing.T) {
	folder := t.TempDir()
	shop := filepath.Join(folder, "shop.db")
	sqlward(t, "demo", "--into", shop).run()
	for _, c := range []struct {
		sql, flags string
		status     int
		want       string
	}{
		{ordersByStatus, "--output a.png", 0, "a.png: 5 rows"},
		{ordersByStatus, "--output a.SVG --chart line --json", 0, `"row_count":5`},
		{"SELECT * FROM customers", "--output hidden.svg --deny customers", 1, "TABLE_NOT_FOUND"},
		{"SELECT 'a', 1", "--output a.SVG", 1, "already exists"},
		{"SELECT 'a', 'b'", "--output b.png", 1, "no column after the first holds numbers"},
		{ordersByStatus, "--output b.png --limit 2", 2, "no --limit"},
		{ordersByStatus, "--output b.png --chart pie", 2, "line, bar, scatter"},
		{ordersByStatus, "--output b.csv --chart bar", 2, "--chart needs"},
		{ordersByStatus, "--chart bar", 2, "--chart needs"},
		{ordersByStatus, "--output b.gif", 2, ".png, .svg"},
		{ordersByStatus, "--output missing/b.png", 2, "no folder"},
	} {
		p := sqlward(t, append([]string{"query", shop, c.sql}, strings.Fields(c.flags)...)...)
		p.Dir = folder
		out, status := p.run()
		if status != c.status {
			t.Errorf("%s: status %d", c.flags, status)
		}
		WantText(t, out+p.stderr.String(), c.want)
	}
	WantText(t, read(t, filepath.Join(folder, "a.png")), "\x89PNG")
	WantText(t, read(t, filepath.Join(folder, "a.SVG")), ">delivered</text>", "<circle")
	if files, _ := filepath.Glob(filepath.Join(folder, "*.???")); len(files) != 2 {
		t.Errorf("the files are %v", files)
	}
}
