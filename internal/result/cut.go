package result

import (
	"encoding/base64"
	"slices"
	"sort"
	"unicode/utf8"

	"sqlward/internal/engine"
)

const ellipsis = "…"

// addCut adds a row that does not fit whole, keeping as much of each cell as
// there is room for. It returns the first column cut, or -1.
func (p *Page) addCut(row []engine.Value) int {
	row = p.flatten(row)
	tooLong := sort.Search(max(p.room, 0), func(chars int) bool {
		cells, _ := cutCells(row, chars)
		return len(p.layout.appendRow(nil, new(encoder), cells)) > p.room
	})
	cells, cut := cutCells(row, max(tooLong-1, 0))
	p.tooWide = !p.add(cells)
	return cut
}

// flatten returns a copy of row in which nested values are compact JSON, so that they can be cut like text.
func (p *Page) flatten(row []engine.Value) []engine.Value {
	row = slices.Clone(row)
	for i, value := range row {
		if value.Kind == engine.JSON || value.Kind == engine.List || value.Kind == engine.Object {
			row[i] = engine.Value{Kind: engine.JSON, Bytes: p.encoder.appendValue(nil, &value)}
		}
	}
	return row
}

// cutCells returns a copy of row with no cell longer than chars, and the first column cut, or -1.
func cutCells(row []engine.Value, chars int) (cells []engine.Value, first int) {
	cells, first = slices.Clone(row), -1
	for i, value := range slices.Backward(row) {
		if kept, cut := cutCell(value, chars); cut {
			cells[i], first = engine.Value{Kind: engine.Text, Bytes: append(kept, ellipsis...)}, i
		}
	}
	return cells, first
}

func cutCell(value engine.Value, chars int) (kept []byte, cut bool) {
	if value.Kind == engine.Number {
		return nil, false
	}
	if value.Kind != engine.Binary {
		end := 0
		for ; chars > 0 && end < len(value.Bytes); chars-- {
			_, size := utf8.DecodeRune(value.Bytes[end:])
			end += size
		}
		return slices.Clip(value.Bytes[:end]), end < len(value.Bytes)
	}
	if whole := chars / 4 * 3; whole < len(value.Bytes) {
		return base64.StdEncoding.AppendEncode(nil, value.Bytes[:whole]), true
	}
	return nil, false
}

// Shorten cuts text to at most size bytes, between characters, and marks the cut.
func Shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	end := size - len(ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	if end <= 0 {
		return ""
	}
	return text[:end] + ellipsis
}
