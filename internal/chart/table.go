package chart

import (
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"sqlward/internal/engine"
	"sqlward/internal/lazy"
)

const (
	// MaxRows is the most rows that a chart is drawn from.
	MaxRows = 10_000
	// maxColumns is how many columns are looked at.
	maxColumns = 24
	// labelEndBytes is how much of each end of a long text is kept.
	labelEndBytes = 80
	// maxMagnitude leaves room to take differences and to round them up.
	maxMagnitude = 1e300

	ellipsis = "…"
)

// A Table is an engine.Sink that keeps what a chart needs of a result's first rows.
type Table struct {
	limit   int
	columns []*column
	// unread names the columns past maxColumns.
	unread []string
	rows   int
	// more is set once a row has been turned away.
	more bool
}

// NewTable returns a table that takes up to limit rows.
func NewTable(limit int) *Table { return &Table{limit: limit} }

// Columns implements engine.Sink.
func (t *Table) Columns(columns []engine.ResultColumn) {
	*t = Table{limit: t.limit}
	for i, heading := range columns {
		name := labelOf([]byte(heading.Name))
		if i < maxColumns {
			t.columns = append(t.columns, &column{name: name, position: i + 1})
		} else {
			t.unread = append(t.unread, name)
		}
	}
}

// Row implements engine.Sink.
func (t *Table) Row(row []engine.Value) bool {
	if t.rows == t.limit {
		t.more = true
		return false
	}
	for i, c := range t.columns {
		c.add(row[i])
	}
	t.rows++
	return true
}

type column struct {
	name     string
	position int
	cells    []cell
	// numbers counts the cells that can be drawn, extremes the numbers that cannot, and texts all else but NULL.
	numbers, extremes, texts int
}

type cell struct {
	label string
	// number is NaN if the cell has none that can be drawn.
	number float64
	null   bool
}

func (c *column) numeric() bool { return c.numbers > 0 && c.texts == 0 }

func (c *column) add(value engine.Value) {
	added := cell{label: cellLabel(value), number: math.NaN(), null: value.Kind == engine.Null}
	number, isNumber := numberOf(value)
	switch {
	case added.null:
	case !isNumber:
		c.texts++
	case math.Abs(number) <= maxMagnitude:
		c.numbers++
		added.number = number
	default:
		c.extremes++
	}
	c.cells = append(c.cells, added)
}

// numeral matches a number as an engine writes it. Digits after a leading zero are a code, such as a postcode.
var numeral = lazy.Regexp(`^(-?((0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?|Infinity)|NaN)$`)

func numberOf(value engine.Value) (number float64, ok bool) {
	switch value.Kind {
	case engine.Integer:
		return float64(value.Int), true
	case engine.Float:
		return value.Float, true
	case engine.Number, engine.Text, engine.JSON:
		if !numeral().Match(value.Bytes) {
			return 0, false
		}
		number, _ = strconv.ParseFloat(string(value.Bytes), 64) // out of range, it is infinite
		return number, true
	default:
		return 0, false
	}
}

func cellLabel(value engine.Value) string {
	switch value.Kind {
	case engine.Null:
		return "NULL"
	case engine.Bool, engine.Integer, engine.Float:
		return value.String()
	case engine.Binary:
		return "0x" + hex.EncodeToString(value.Bytes[:min(len(value.Bytes), labelEndBytes)])
	case engine.List, engine.Object:
		items := make([]string, min(len(value.Items), labelEndBytes))
		for i := range items {
			items[i] = cellLabel(value.Items[i])
		}
		return labelOf([]byte("[" + strings.Join(items, ", ") + "]"))
	default:
		return labelOf(value.Bytes)
	}
}

// labelOf returns text as one short line. It cuts the middle, since paths and addresses differ at their ends.
func labelOf(text []byte) string {
	if len(text) == 0 {
		return "(empty)"
	}
	if len(text) > 2*labelEndBytes {
		text = slices.Concat(text[:labelEndBytes], []byte(ellipsis), text[len(text)-labelEndBytes:])
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, string(text))
}
