package tabular

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"sqlward/internal/engine"
	"sqlward/internal/lazy"
)

// maxColumns is more keys than any table has. Past it, they are rather the IDs of records.
const maxColumns = 5000

var errNoObjects = errors.New("it holds neither an array of objects nor one object on each line")

// examineJSON gives a column to each key that any object has.
func examineJSON(ctx context.Context, request Request) (*Table, error) {
	settings := request.Files[0].Settings
	top := &shape{mostKeys: maxColumns}
	table := &Table{Whole: true}
	var folders []*column
	for i, key := range request.Files[0].Keys {
		folders = append(folders, newColumn(i, []string{key}, settings))
	}
	var documents []*document
	for _, file := range request.Files {
		d := &document{file: file, headBytes: request.HeadBytes}
		rows, err := d.examine(ctx, top)
		if err != nil {
			return nil, inFile(err, file, request.Files)
		}
		for _, folder := range folders {
			folder.observe(file.Values[folder.index], 0)
		}
		documents = append(documents, d)
		table.Rows += int64(float64(rows) / d.share)
		table.Whole = table.Whole && d.share == 1
	}
	if top.mixed {
		return nil, fmt.Errorf("its objects have more than %d different keys", maxColumns)
	}
	if len(top.fields) == 0 {
		return nil, errNoObjects
	}
	for i, field := range top.fields {
		field.name = Key(i)
		table.Columns = append(table.Columns, field.column(settings))
	}
	settleColumns(folders, ',')
	for _, folder := range folders {
		table.Columns = append(table.Columns, folder.Column)
	}
	nameColumns(table.Columns)
	table.write = func(ctx context.Context, out *lineWriter) error {
		return writeDocuments(ctx, documents, top, folders, out)
	}
	return table, nil
}

func writeDocuments(ctx context.Context, documents []*document, top *shape, folders []*column, out *lineWriter) error {
	for _, d := range documents {
		err := d.eachObject(ctx, func(decoder *jsontext.Decoder) error {
			if err := top.writeFields(decoder, out); err != nil {
				return err
			}
			for _, folder := range folders {
				if value, present := folder.value(d.file.Values[folder.index]); present {
					out.key(Key(len(top.fields) + folder.index))
					out.text(value)
				}
			}
			return out.endRow()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A document is one file of JSON.
type document struct {
	file      File
	headBytes int64
	// fromPython is true of one that has NaN or Infinity for a number.
	fromPython bool
	share      float64
}

func (d *document) examine(ctx context.Context, top *shape) (rows int64, err error) {
	err = d.eachObject(ctx, func(decoder *jsontext.Decoder) error {
		rows++
		return top.observe(decoder)
	})
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		message := syntax.Err.Error()
		if !d.fromPython && (strings.Contains(message, "character 'N'") || strings.Contains(message, "character 'I'")) {
			d.fromPython = true
			return d.examine(ctx, top)
		}
		return 0, explainJSON(syntax, rows)
	}
	return rows, err
}

func explainJSON(failure *jsontext.SyntacticError, row int64) error {
	switch {
	case errors.Is(failure, jsontext.ErrDuplicateName):
		return fmt.Errorf("record %d has the same key twice", row)
	case errors.Is(failure, io.ErrUnexpectedEOF):
		return errors.New("its JSON is cut short")
	case strings.Contains(failure.Err.Error(), "UTF-8"):
		return fmt.Errorf("byte %d %w", failure.ByteOffset, errNotUTF8)
	default:
		return fmt.Errorf("its JSON is malformed at byte %d", failure.ByteOffset)
	}
}

// eachObject calls read with the decoder before each object at the top of the file, or in an array there.
func (d *document) eachObject(ctx context.Context, read func(*jsontext.Decoder) error) error {
	t, err := openText(d.file)
	if err != nil {
		return err
	}
	defer t.close()
	if _, err := t.head(); err != nil {
		return err
	}
	var in io.Reader = t
	if d.fromPython {
		if in, err = withoutPythonNumbers(t); err != nil {
			return err
		}
	}
	decoder := jsontext.NewDecoder(in)
	d.share = 1
	for ctx.Err() == nil {
		switch next := decoder.PeekKind(); {
		case next == '{':
			err = read(decoder)
		case next == 0, next == ']', next == '[' && decoder.StackDepth() == 0:
			_, err = decoder.ReadToken()
		default:
			return errNoObjects
		}
		if err != nil {
			return exceptEOF(err)
		}
		t.unpacked.endRow()
		if d.headBytes > 0 && decoder.InputOffset() > d.headBytes {
			d.share = min(t.share(decoder.InputOffset()), almostAll)
			return nil
		}
	}
	return ctx.Err()
}

func exceptEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

var pythonNumber = lazy.Regexp(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// withoutPythonNumbers makes null of NaN, and a string of Infinity. It holds the file in memory, within engine.MaxValueBytes.
func withoutPythonNumbers(text io.Reader) (io.Reader, error) {
	content, err := io.ReadAll(text)
	if err != nil {
		return nil, fmt.Errorf("it has NaN or Infinity, which JSON lacks, and is over %d MiB", engine.MaxValueBytes>>20)
	}
	return bytes.NewReader(pythonNumber().ReplaceAllFunc(content, func(token []byte) []byte {
		switch token[0] {
		case '"':
			return token
		case 'N':
			return []byte("null")
		default:
			return []byte(`"` + string(token) + `"`)
		}
	})), nil
}
