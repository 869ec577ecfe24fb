package chart

import (
	"fmt"
	"slices"
	"strings"

	"sqlward/internal/result"
)

func (p *plan) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

func (p *plan) noteOmissions(t *Table, measures []*column, splitter *column) {
	var others, surplus []string
	var extremes int
	for _, c := range t.columns[1:] {
		switch {
		case slices.Contains(measures, c):
			extremes += c.extremes
		case c.numeric():
			surplus = append(surplus, c.name)
		case c != splitter:
			others = append(others, c.name)
		}
	}
	surplus = append(surplus, t.unread...)
	if others != nil {
		p.note("The chart leaves out columns that are not numeric: %s.", listed(others))
	}
	if surplus != nil {
		p.note("The chart has no room for more columns: %s.", listed(surplus))
	}
	if extremes > 0 {
		p.note("The chart leaves out values that are NaN or too large to draw: %s.", grouped(extremes))
	}
}

// listed names the first few columns, and counts the rest.
func listed(names []string) string {
	const few = 3
	var shown []string
	for _, name := range names[:min(len(names), few)] {
		shown = append(shown, short(name))
	}
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-few)
	}
	return strings.Join(shown, ", ")
}

// short returns a column's name for a note.
func short(name string) string { return result.Shorten(name, 30) }

// replaceUndrawable makes labels that the font lacks letters for point to their place in the result.
func (p *plan) replaceUndrawable() {
	labels := []*label{&p.keyName, &p.measure, &p.splitBy}
	for i := range p.keys.categories {
		labels = append(labels, &p.keys.categories[i])
	}
	for _, s := range slices.Concat(p.panels...) {
		labels = append(labels, &s.name)
	}
	replaced := false
	for _, l := range labels {
		if text := drawable(l.text); text != l.text {
			l.text = text + " (" + l.source + ")"
			replaced = true
		}
	}
	if replaced {
		p.note("The chart's font lacks some characters: such labels have ? and the number of their row or column.")
	}
}
