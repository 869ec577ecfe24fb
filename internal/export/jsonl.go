package export

import (
	"sqlward/internal/engine"
	"sqlward/internal/result"
)

// A jsonLinesWriter writes each row as a reply in the objects format has it.
type jsonLinesWriter struct {
	lineBuffer
	keys result.Keys
}

func newJSONLines(out *output, columns []engine.ResultColumn) (writer, error) {
	return &jsonLinesWriter{lineBuffer: lineBuffer{out: out}, keys: result.NewKeys(namesOf(columns))}, nil
}

func (w *jsonLinesWriter) write(row []engine.Value) error {
	w.text = w.keys.AppendObject(w.text, row)
	return w.endLine()
}

func (w *jsonLinesWriter) finish(*File) error { return w.flush() }
