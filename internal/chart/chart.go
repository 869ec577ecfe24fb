// Package chart draws a result: its first column against the numeric ones.
// Whatever a picture leaves out, it says so at its foot.
package chart

// Kind is the way in which values are drawn.
type Kind string

// The kinds. Auto chooses one of the others by the first column.
const (
	Line    Kind = "line"
	Bar     Kind = "bar"
	Scatter Kind = "scatter"
	Auto    Kind = "auto"
)

// Kinds lists those that can be asked for by name.
var Kinds = []string{string(Line), string(Bar), string(Scatter)}

// Format is a picture's type of file.
type Format int

// The formats.
const (
	PNG Format = iota
	SVG
)

// Formats gives the format of each extension of a file's name.
var Formats = map[string]Format{".png": PNG, ".svg": SVG}

// A Picture is a finished chart.
type Picture struct {
	Data []byte
	// Rows is how many rows it shows, and Whole is true if the result has no others.
	Rows  int
	Whole bool
	// Notes tell how it differs from what was asked for.
	Notes []string
}

// Draw makes a picture of the table. Its error says why the result cannot be charted.
func (t *Table) Draw(kind Kind, format Format) (*Picture, error) {
	p, err := newPlan(t, kind)
	if err != nil {
		return nil, err
	}
	if format == PNG {
		p.replaceUndrawable()
	}
	data, err := paint(p).encode(format)
	if err != nil {
		return nil, err
	}
	return &Picture{Data: data, Rows: len(p.rows), Whole: len(p.rows) == t.rows && !t.more, Notes: p.notes}, nil
}
