package tabular

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// A quoting is one way in which programs write quotes.
type quoting uint8

const (
	// standardQuotes are those of RFC 4180.
	standardQuotes quoting = iota
	// escapedQuotes have a backslash before a quote within a cell.
	escapedQuotes
	// paddedQuotes have blanks between the end of a cell and its delimiter.
	paddedQuotes
	// strayQuotes may stand within a cell, as in 5" disk. No cell then has a line break, which a quote that is not closed would give it.
	strayQuotes
	// noQuotes are data, as they often are between tabs.
	noQuotes
)

// A quoteError is the line on which a quoting does not fit.
type quoteError int

func (line quoteError) Error() string {
	return fmt.Sprintf("line %d has a quote that is not closed, or that is out of place", int(line))
}

// examineDelimited takes the first quoting that fits all of the files.
func examineDelimited(ctx context.Context, request Request) (*Table, error) {
	var first error
	for quotes := standardQuotes; quotes <= noQuotes; quotes++ {
		var grids []grid
		for _, file := range request.Files {
			grids = append(grids, &delimited{file: file, quotes: quotes, headBytes: request.HeadBytes})
		}
		table, err := examineGrids(ctx, request.Files, grids)
		if _, misquoted := errors.AsType[quoteError](err); !misquoted {
			return table, err
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

// delimited is the grid of a CSV file or the like.
type delimited struct {
	file      File
	quotes    quoting
	headBytes int64
	// parting and read are set by records.
	parting parting
	read    float64
}

func (d *delimited) traits() traits { return traits{delimiter: d.parting.delimiter, share: d.read} }

func (d *delimited) records(yield func(record) error) error {
	t, err := openText(d.file)
	if err != nil {
		return err
	}
	defer t.close()
	head, err := t.head()
	if err != nil {
		return err
	}
	if bytes.HasPrefix(head, []byte(zipMark)) || bytes.HasPrefix(head, []byte(compoundMark)) {
		return errors.New("it is a workbook or an archive; give it the extension that it should have")
	}
	d.parting = findParting(head, d.file.Settings.Delimiter)
	if d.quotes == escapedQuotes && !bytes.Contains(head, []byte(`\"`)) || d.quotes == noQuotes && d.parting.delimiter != '\t' {
		return quoteError(1)
	}
	reader := d.newReader(t.Reader)
	d.read = 1
	end := 0
	for count := 0; ; count++ {
		next, err := d.next(reader)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		next.gap = next.line - end - 1
		end = next.line + breaksIn(next.cells)
		t.unpacked.endRow()
		if err := yield(next); err != nil {
			return err
		}
		if d.headBytes > 0 && count > headRecords && reader.InputOffset() > d.headBytes {
			d.read = min(t.share(reader.InputOffset()), almostAll)
			return nil
		}
	}
}

// almostAll is the share of a file of which the end has not been seen.
const almostAll = 0.9999

// quoteStandIn takes the place of each quote where quotes are data. It is not UTF-8, and so is in no text.
const quoteStandIn = "\xff"

func (d *delimited) newReader(from *bufio.Reader) *csv.Reader {
	var in io.Reader = from
	if d.parting.returnsEndLines {
		in = &lineMapper{from: from, end: '\r', change: strings.NewReplacer("\r", "\n").Replace}
	}
	switch d.quotes {
	case escapedQuotes:
		in = &lineMapper{from: bufio.NewReader(in), end: '\n', change: strings.NewReplacer(`\\`, `\`, `\"`, `""`).Replace}
	case paddedQuotes, strayQuotes:
		in = &lineMapper{from: bufio.NewReader(in), end: '\n', change: unpadder(d.parting.delimiter)}
	case noQuotes:
		in = &lineMapper{from: bufio.NewReader(in), end: '\n', change: strings.NewReplacer(`"`, quoteStandIn, quoteStandIn, "\xfe").Replace}
	default:
	}
	reader := d.parting.reader(in)
	reader.LazyQuotes = d.quotes == strayQuotes
	return reader
}

func (d *delimited) next(reader *csv.Reader) (record, error) {
	cells, err := reader.Read()
	if failure, ok := errors.AsType[*csv.ParseError](err); ok {
		if d.quotes != noQuotes && slices.ContainsFunc(cells, isNotText) {
			return record{}, fmt.Errorf("line %d %w", failure.StartLine, errNotUTF8)
		}
		return record{}, quoteError(failure.StartLine)
	}
	if err != nil {
		return record{}, err
	}
	line, _ := reader.FieldPos(0)
	if d.quotes == strayQuotes && breaksIn(cells) > 0 {
		return record{}, quoteError(line)
	}
	if d.quotes == noQuotes {
		for i, cell := range cells {
			cells[i] = strings.ReplaceAll(cell, quoteStandIn, `"`)
		}
	}
	if at := slices.IndexFunc(cells, isNotText); at >= 0 && utf8.ValidString(cells[at]) {
		return record{}, fmt.Errorf("line %d has a NUL character; if the file is UTF-16, name that as its encoding", line)
	} else if at >= 0 {
		return record{}, fmt.Errorf("line %d %w", line, errNotUTF8)
	}
	return record{line: line, cells: cells}, nil
}

func isNotText(cell string) bool { return !utf8.ValidString(cell) || strings.IndexByte(cell, 0) >= 0 }

func breaksIn(cells []string) (count int) {
	for _, cell := range cells {
		count += strings.Count(cell, "\n")
	}
	return count
}

// A lineMapper is a reader that makes replacements in each line.
type lineMapper struct {
	from   *bufio.Reader
	end    byte
	change func(string) string
	rest   string
}

func (m *lineMapper) Read(buffer []byte) (int, error) {
	if m.rest == "" {
		line, err := m.from.ReadString(m.end)
		if line == "" {
			return 0, err
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		m.rest = m.change(line)
	}
	n := copy(buffer, m.rest)
	m.rest = m.rest[n:]
	return n, nil
}
