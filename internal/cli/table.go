package cli

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// A page is a reply of the query tool.
type page struct {
	Columns    []string
	Rows       [][]json.RawMessage
	HasMore    bool  `json:"has_more"`
	NextOffset int64 `json:"next_offset"`
	Notes      []string
	Plan       string
}

var numeral = regexp.MustCompile(`^(-?\d+(\.\d+)?(e[-+]?\d+)?|NULL)$`)

// table aligns by the cells that text takes in a terminal. A column of numbers is aligned to the right.
func (p page) table() string {
	grid := make([][]string, len(p.Rows)+2)
	for i, name := range p.Columns {
		cells, numbers := []string{harmless(name), ""}, true
		for _, row := range p.Rows {
			cells = append(cells, cellText(row[i]))
			numbers = numbers && numeral.MatchString(cells[len(cells)-1])
		}
		widths := make([]int, len(cells))
		for line, cell := range cells {
			widths[line] = displayWidth(cell)
		}
		width := slices.Max(widths)
		cells[1], widths[1] = strings.Repeat("-", width), width
		for line, cell := range cells {
			if padding := strings.Repeat(" ", width-widths[line]); numbers {
				cell = padding + cell
			} else if i < len(p.Columns)-1 {
				cell += padding
			}
			grid[line] = append(grid[line], cell)
		}
	}
	var out strings.Builder
	for _, line := range grid {
		out.WriteString(strings.Join(line, "  ") + "\n")
	}
	count := strings.Replace(fmt.Sprintf("(%d rows", len(p.Rows)), "(1 rows", "(1 row", 1)
	if p.HasMore {
		count += fmt.Sprintf("; there are more, from --offset %d", p.NextOffset)
	}
	out.WriteString(count + ")\n")
	for _, line := range append(p.Notes, strings.FieldsFunc(p.Plan, func(r rune) bool { return r == '\n' })...) {
		out.WriteString(harmless(line) + "\n")
	}
	return out.String()
}

func isPlainASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

func displayWidth(text string) int {
	if isPlainASCII(text) {
		return len(text)
	}
	return uniseg.StringWidth(text)
}

func cellText(value json.RawMessage) string {
	var text string
	switch {
	case string(value) == "null":
		return "NULL"
	case value[0] != '"', json.Unmarshal(value, &text) != nil, text == "NULL":
		return harmless(string(value))
	default:
		return harmless(text)
	}
}

// harmless spells out the characters that would move the cursor, restyle the terminal or reorder the line.
func harmless(text string) string {
	if isPlainASCII(text) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
