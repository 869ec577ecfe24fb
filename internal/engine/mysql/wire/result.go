package wire

import (
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"

	"sqlward/internal/engine"
)

// A Receiver is given each result that has columns. It cannot end one: all rows are read, to keep the connection in step.
type Receiver interface {
	Columns(columns []Column)
	// Row is given values that are Null, Integer, Float or Text. They last only during the call, and it may change them.
	// Text holds the server's bytes, whatever the column's type.
	Row(row []engine.Value)
}

type discard struct{}

func (discard) Columns([]Column)   {}
func (discard) Row([]engine.Value) {}

// A protocol is the form in which rows come.
type protocol int

const (
	textProtocol protocol = iota
	binaryProtocol
)

// A Count is what a server tells of the rows of a statement that has succeeded.
type Count struct {
	// A statement that has a result tells only how many rows it Returned.
	Affected, Returned int64
	// Info is a sentence in the server's language, such as "Rows matched: 3  Changed: 1  Warnings: 0", or "".
	Info string
}

// An ending is the last packet of a statement's result.
type ending struct {
	count  Count
	status uint16
}

// readResults returns at least one count, or an error.
func (c *Conn) readResults(form protocol, receiverOf func(statement int) Receiver) (counts []Count, err error) {
	for {
		rows := receiverOf(len(counts))
		if rows == nil {
			rows = discard{}
		}
		end, err := c.readResult(form, rows)
		if err != nil {
			return counts, err
		}
		counts = append(counts, end.count)
		if end.status&mysql.SERVER_MORE_RESULTS_EXISTS == 0 {
			return counts, nil
		}
	}
}

func (c *Conn) readResult(form protocol, rows Receiver) (ending, error) {
	data, err := c.read(nil)
	if err != nil {
		return ending{}, err
	}
	if data[0] == mysql.OK_HEADER {
		return c.parseOK(data)
	}
	in := cursor{rest: data}
	count := in.packedInteger()
	if data[0] == mysql.LocalInFile_HEADER || in.overrun || count == 0 || count > math.MaxUint16 {
		return ending{}, c.abort(ErrMalformed)
	}
	fields, err := c.readFields(int(count))
	if err != nil {
		return ending{}, err
	}
	rows.Columns(describe(fields))
	return c.readRows(fields, form, rows)
}

func (c *Conn) parseOK(data []byte) (ending, error) {
	in := cursor{rest: data[1:]}
	affected := int64(in.packedInteger())
	in.packedInteger() // the last id that was inserted
	status := uint16(in.integer(2))
	if in.overrun {
		return ending{}, c.abort(ErrMalformed)
	}
	in.skip(2)         // the count of warnings
	in.packedInteger() // the length of the rest, if there is any
	return ending{count: Count{Affected: affected, Info: string(in.rest)}, status: status}, nil
}

// isEOF tells the packet that ends a list from a row, which starts with the same byte if its first value is 16 MiB or more.
func isEOF(data []byte) bool { return data[0] == mysql.EOF_HEADER && len(data) < 9 }

func (c *Conn) parseEOF(data []byte) (ending, error) {
	in := cursor{rest: data[1:]}
	in.skip(2) // the count of warnings
	status := uint16(in.integer(2))
	if in.overrun || !isEOF(data) {
		return ending{}, c.abort(ErrMalformed)
	}
	return ending{status: status}, nil
}

// readFields reads a list of column definitions. A server sends nothing at all for an empty one.
func (c *Conn) readFields(count int) ([]*mysql.Field, error) {
	if count == 0 {
		return nil, nil
	}
	fields := make([]*mysql.Field, count)
	for i := range fields {
		data, err := c.read(nil)
		if err != nil {
			return nil, err
		}
		fields[i] = &mysql.Field{}
		if !parses(func() error { return fields[i].Parse(data) }) {
			return nil, c.abort(ErrMalformed)
		}
	}
	data, err := c.read(nil)
	if err != nil {
		return nil, err
	}
	_, err = c.parseEOF(data)
	return fields, err
}

func (c *Conn) readRows(fields []*mysql.Field, form protocol, rows Receiver) (ending, error) {
	var data []byte
	var err error
	cells := make([]mysql.FieldValue, len(fields))
	parseCells := func() error {
		if form == textProtocol && !holdsValues(data, len(fields)) {
			return ErrMalformed
		}
		_, err := mysql.RowData(data).Parse(fields, form == binaryProtocol, cells)
		return err
	}
	row := make([]engine.Value, len(fields))
	for returned := int64(0); ; returned++ {
		data, err = c.read(data)
		if err != nil {
			return ending{}, err
		}
		if isEOF(data) {
			end, err := c.parseEOF(data)
			end.count.Returned = returned
			return end, err
		}
		if !parses(parseCells) {
			return ending{}, c.abort(ErrMalformed)
		}
		for i := range cells {
			row[i] = valueOf(&cells[i], fields[i])
		}
		rows.Row(row)
	}
}

// holdsValues reports whether a row of the text protocol has just so many values. go-mysql would take missing ones for NULL.
func holdsValues(row []byte, count int) bool {
	for len(row) > 0 {
		length, err := mysql.SkipLengthEncodedString(row)
		if err != nil {
			return false
		}
		row = row[length:]
		count--
	}
	return count == 0
}

// parses reports whether one of go-mysql's parsers succeeds. They panic on some packets that are cut short.
func parses(parse func() error) (ok bool) {
	defer func() { _ = recover() }()
	return parse() == nil
}
