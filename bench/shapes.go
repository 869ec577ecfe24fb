package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// A shape is work that the main table leaves out. It is timed at its usual size and at ten times that.
type shape struct {
	// name has a verb for the size.
	name  string
	usual int
	suits func(contender) bool
	// script, if set, makes what the work reads. longText is the engine's type for a megabyte of text.
	script func(size int, longText string) string
	sample func(size int) sampler
}

var shapes = []shape{
	{"20 rows of %d columns", 50, isServer, wideTable, wideRows},
	longValue("long text", "", `A line of "plain" text. `),
	longValue("non-ASCII text", "", "Größe 大小 размер 📏 "),
	longValue("JSON", "JSON", `{"id": 12345678901234567890, "tags": ["a", "b"], "price": 19.90}`),
	{"a page at offset %d", 29_000, isSqlward, nil, deepPage},
	longSQL("a list", "SELECT sku FROM items WHERE id = %d AND quantity NOT IN (-1%s)", ", -1%06d"),
	longSQL("a CASE", "SELECT CASE quantity %[2]s ELSE sku END FROM items WHERE id = %[1]d", "WHEN -1%06d THEN lower(title) "),
	{"a search in %d tables", 2000, isSqlward, nil, func(tables int) sampler { return among(tables, searching) }},
	{"1 row among %d tables", 2000, isSqlward, nil, func(tables int) sampler { return among(tables, rowsOf(1, 1)) }},
	{"insert among %d tables", 2000, isSqlward, nil, func(tables int) sampler { return among(tables, inserts(1, 1)) }},
	formatted("objects"),
	formatted("table"),
	{"one insert of %d rows", 1000, canWrite, nil, func(rows int) sampler { return apart(inserts(1, rows)) }},
	{"batch of %d inserts", 500, canBatch, nil, func(statements int) sampler { return apart(inserts(statements, 1)) }},
	{"update of %d rows", 10, canWrite, nil, updates},
	{"%d rows over HTTP", 1000, isFull, nil, func(rows int) sampler { return overHTTP(rowsOf(rows, 1)) }},
	{"%d rows over SSE", 1000, isSqlward, nil, func(rows int) sampler { return overSSE(rowsOf(rows, 1)) }},
	{"%d rows in protocol 2026-07-28", 2, isSqlward, nil, func(rows int) sampler {
		return stateless("stdio", rowsOf(rows, 1), func(c contender, s setting) (link, error) { return c.start(s) })
	}},
	{"%d rows in protocol 2026-07-28 over HTTP", 2, isSqlward, nil, func(rows int) sampler { return stateless("HTTP", rowsOf(rows, 1), overWeb) }},
	{"%d rows on the command line", 1000, isSqlward, nil, onCommandLine},
}

// shapeWorkloads returns the lines of the shapes, and the script that they need.
func shapeWorkloads(longText string) (works []workload, script string) {
	for _, s := range shapes {
		for _, size := range []int{s.usual, 10 * s.usual} {
			works = append(works, workload{fmt.Sprintf(s.name, size), s.suits, s.sample(size)})
			if s.script != nil {
				script += s.script(size, longText) + ";\n"
			}
		}
	}
	return works, script
}

// series joins a format's text for each number below count.
func series(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func wideTable(columns int, _ string) string {
	return fmt.Sprintf("CREATE TABLE wide_%d AS SELECT id, sku%s FROM items WHERE id < 20", columns, series(", quantity + %[1]d AS field_%[1]d", columns-2))
}

func wideRows(columns int) sampler {
	return calls{
		inFlight: 1,
		request:  querying(func(call int) string { return fmt.Sprintf("SELECT * FROM wide_%d WHERE id <> -%d", columns, call) }),
		right:    func(_ int, reply []byte) bool { return bytes.Count(reply, []byte("sku-")) >= 20 },
	}.sample
}

// longValue reads one value that repeats a piece. With no type of its own, it is text.
func longValue(kind, typ, piece string) shape {
	const end = "the end"
	table := func(kilobytes int) string { return fmt.Sprintf("value_%d_%d", len(piece), kilobytes) }
	script := func(kilobytes int, longText string) string {
		pieces := kilobytes << 10 / len(piece)
		value, column := strings.Repeat(piece, pieces)+end, longText
		if typ != "" {
			value, column = "["+strings.Repeat(piece+",", pieces)+`"`+end+`"]`, typ
		}
		return fmt.Sprintf("CREATE TABLE %s (id INTEGER, body %s); INSERT INTO %[1]s VALUES (1, '%[3]s')", table(kilobytes), column, value)
	}
	return shape{kind + " of %d KB", 100, isFull, script, func(kilobytes int) sampler {
		return calls{
			inFlight: 1,
			request: querying(func(call int) string {
				return fmt.Sprintf("SELECT body FROM %s WHERE id <> -%d", table(kilobytes), call)
			}),
			right: func(_ int, reply []byte) bool { return len(reply) > kilobytes<<9 && bytes.Contains(reply, []byte(end)) },
		}.sample
	}}
}

func deepPage(offset int) sampler {
	return calls{
		inFlight: 1,
		request: func(c contender, call int) (string, map[string]string) {
			return c.tool, map[string]string{c.argument: fmt.Sprintf("SELECT * FROM items WHERE id <> -%d ORDER BY id", call), "offset": fmt.Sprint(offset)}
		},
		right: func(_ int, reply []byte) bool {
			return bytes.Contains(reply, sku(offset)) && bytes.Contains(reply, sku(offset+99))
		},
	}.sample
}

// longSQL reads one row with a statement that is padded with numbered parts.
func longSQL(kind, statement, part string) shape {
	return shape{kind + " in %d KB of SQL", 20, isServer, nil, func(kilobytes int) sampler {
		padding := series(part, kilobytes*1000/len(series(part, 1)))
		return calls{
			inFlight: 1,
			request:  querying(func(call int) string { return fmt.Sprintf(statement, call%itemCount, padding) }),
			right:    func(call int, reply []byte) bool { return bytes.Contains(reply, sku(call%itemCount)) },
		}.sample
	}}
}

func formatted(format string) shape {
	return shape{"%d rows as " + format, 1000, isSqlward, nil, func(rows int) sampler {
		w := rowsOf(rows, 1)
		plain := w.request
		w.request = func(c contender, call int) (string, map[string]string) {
			tool, arguments := plain(c, call)
			arguments["format"] = format
			return tool, arguments
		}
		return w.sample
	}}
}

func updates(rows int) sampler {
	return apart(writes(func(call int) []string {
		return []string{fmt.Sprintf("UPDATE items SET weight = weight + 1 WHERE id >= %d AND id < %[1]d + %d", call*7919%(itemCount-rows), rows)}
	}))
}

// onCommandLine times a whole run of "sqlward query".
func onCommandLine(rows int) sampler {
	return func(c *client, _ time.Duration) (float64, error) {
		c.calls++
		w := rowsOf(rows, 1)
		_, arguments := w.request(c.contender, c.calls)
		started := time.Now()
		table, err := exec.Command(c.binary, append(c.guards(), "query", c.target, arguments[c.argument])...).Output()
		if err == nil && !w.right(c.calls, table) {
			err = fmt.Errorf("wrong table: %.300s", table)
		}
		return time.Since(started).Seconds() * 1000, err
	}
}
