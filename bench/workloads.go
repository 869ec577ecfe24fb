package main

import (
	"bytes"
	"fmt"
)

const itemCount = 300_000

// itemsScript makes a table of nine columns, in SQL that every engine takes.
const itemsScript = `
CREATE TABLE digits (d INTEGER);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE items (id INTEGER PRIMARY KEY, sku VARCHAR(20), title VARCHAR(60), category VARCHAR(20),
  quantity INTEGER, price DECIMAL(10,2), weight DOUBLE PRECISION, added DATE, remark VARCHAR(60));
INSERT INTO items
SELECT n, 'sku-' || (1000000 + n), 'An item of the series ' || (n % 977), 'category ' || (n % 23), n % 500,
  (n % 9973) / 100.0, (n % 641) / 8.0, '2025-06-15', CASE WHEN n % 3 = 0 THEN 'Handle with care, "fragile"' END
FROM (SELECT a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d + 100000 * f.d AS n
  FROM digits a, digits b, digits c, digits d, digits e, digits f WHERE f.d < 3) numbers ORDER BY n;
ANALYZE`

// A workload is one line of the table.
type workload struct {
	name     string
	rows     int
	inFlight int
}

var workloads = []workload{
	{"1 row", 1, 1},
	{"1 row, 16 in flight", 1, 16},
	{"100 rows", 100, 1},
	{"10,000 rows", 10_000, 1},
}

// first spreads the calls over the table, so that no two in a run have the same SQL.
func (w workload) first(call int) int { return call * 7919 % (itemCount - w.rows) }

func (w workload) sql(call int) string {
	if w.rows == 1 {
		return fmt.Sprintf("SELECT * FROM items WHERE id = %d", w.first(call))
	}
	return fmt.Sprintf("SELECT * FROM items WHERE id >= %d ORDER BY id LIMIT %d", w.first(call), w.rows)
}

// check looks for the right number of rows, and for the first and the last of them.
func (w workload) check(call int, reply []byte) error {
	sku := func(id int) []byte { return fmt.Appendf(nil, "sku-%d", 1000000+id) }
	first := w.first(call)
	if bytes.Count(reply, []byte("sku-")) < w.rows || !bytes.Contains(reply, sku(first)) || bytes.LastIndex(reply, sku(first+w.rows-1)) < 0 {
		return fmt.Errorf("wrong reply to %s: %.300s", w.sql(call), reply)
	}
	return nil
}
