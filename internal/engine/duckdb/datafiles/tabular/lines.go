package tabular

import (
	"bufio"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Key is what Write calls the column at an index.
func Key(index int) string { return "c" + strconv.Itoa(index) }

// A lineWriter writes rows as lines of JSON. Every value but a list or a struct is a string, so that no digit is lost.
type lineWriter struct {
	to   *bufio.Writer
	line []byte
}

func (w *lineWriter) open(bracket byte) { w.line = append(w.line, bracket) }

// close ends an object or a list, whose last comma it drops.
func (w *lineWriter) close(bracket byte) {
	if last := len(w.line) - 1; w.line[last] == ',' {
		w.line = w.line[:last]
	}
	w.line = append(w.line, bracket, ',')
}

func (w *lineWriter) key(name string) {
	w.text(name)
	w.line[len(w.line)-1] = ':'
}

func (w *lineWriter) text(value string) {
	w.line, _ = jsontext.AppendQuote(w.line, value) // it is UTF-8
	w.line = append(w.line, ',')
}

func (w *lineWriter) null() { w.line = append(w.line, "null,"...) }

func (w *lineWriter) endRow() error {
	w.close('}')
	w.line[len(w.line)-1] = '\n'
	_, err := w.to.Write(w.line)
	w.line = w.line[:0]
	return err
}
