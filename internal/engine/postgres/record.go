package postgres

import (
	"strconv"
	"strings"
	"time"

	"sqlward/internal/engine/kit"
)

// A record is one row of a catalog query, as text.
type record [][]byte

// each returns the step that hands every row of a query to receive.
func each(sql string, receive func(record), args ...[]byte) step {
	return step{sql: sql, args: args, row: func(row [][]byte) bool {
		receive(row)
		return true
	}}
}

func (r record) text(i int) string { return string(r[i]) }
func (r record) bool(i int) bool   { return string(r[i]) == "t" }
func (r record) oid(i int) uint32  { return uint32(r.int(i)) }

func (r record) int(i int) int64 {
	n, _ := strconv.ParseInt(string(r[i]), 10, 64) // NULL is 0
	return n
}

func (r record) float(i int) float64 { return kit.Float(r.text(i)) }

func (r record) seconds(i int) time.Duration { return kit.Seconds(r.text(i)) }

// vector reads an int2vector or an oidvector.
func (r record) vector(i int) []string { return strings.Fields(r.text(i)) }

func (r record) list(i int) []string {
	var texts []string
	for _, item := range new(decoder).value(textArray, r[i]).Items {
		texts = append(texts, item.String())
	}
	return texts
}
