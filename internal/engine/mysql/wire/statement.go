package wire

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"sqlward/internal/engine"
)

// Query sends SQL as text, in one round trip. The SQL may hold several statements, and the server stops at the first that fails.
// Query returns the count of affected rows of each statement before that. rows may be nil.
func (c *Conn) Query(sql string, rows Receiver) ([]Count, error) {
	return c.QueryEach(sql, always(rows))
}

func always(rows Receiver) func(int) Receiver { return func(int) Receiver { return rows } }

// QueryEach is Query with a receiver for each statement, which it asks for once the statement before has succeeded.
func (c *Conn) QueryEach(sql string, receiverOf func(statement int) Receiver) ([]Count, error) {
	if err := c.command(mysql.COM_QUERY, []byte(sql)); err != nil {
		return nil, err
	}
	return c.readResults(textProtocol, receiverOf)
}

// QueryOne is like Query, but has the server take only one statement. That costs two round trips.
func (c *Conn) QueryOne(sql string, rows Receiver) ([]Count, error) {
	if err := c.setOption(mysql.MYSQL_OPTION_MULTI_STATEMENTS_OFF); err != nil {
		return nil, err
	}
	counts, err := c.Query(sql, rows)
	if c.Usable() {
		if err := c.setOption(mysql.MYSQL_OPTION_MULTI_STATEMENTS_ON); err != nil {
			c.Close()
		}
	}
	return counts, err
}

func (c *Conn) setOption(option byte) error {
	if err := c.command(mysql.COM_SET_OPTION, []byte{option, 0}); err != nil {
		return err
	}
	_, err := c.read(nil)
	return err
}

// Execute is like Query, but prepares the SQL first. That costs a round trip, and the server takes only one statement.
func (c *Conn) Execute(sql string, params []engine.Value, rows Receiver) ([]Count, error) {
	id, placeholders, err := c.prepare(sql)
	if err != nil {
		return nil, err
	}
	// The server does not answer this, and a failure to send it closes the connection.
	defer func() { _ = c.command(mysql.COM_STMT_CLOSE, id) }()
	if placeholders != len(params) {
		return nil, fmt.Errorf("the statement has %d placeholders, but %d parameters", placeholders, len(params))
	}
	onceWithoutCursor := []byte{mysql.CURSOR_TYPE_NO_CURSOR, 1, 0, 0, 0}
	if err := c.command(mysql.COM_STMT_EXECUTE, slices.Concat(id, onceWithoutCursor, encodeParams(params))); err != nil {
		return nil, err
	}
	return c.readResults(binaryProtocol, always(rows))
}

func (c *Conn) prepare(sql string) (id []byte, placeholders int, err error) {
	if err := c.command(mysql.COM_STMT_PREPARE, []byte(sql)); err != nil {
		return nil, 0, err
	}
	data, err := c.read(nil)
	if err != nil {
		return nil, 0, err
	}
	in := cursor{rest: data[1:]}
	id = in.take(4)
	columns := int(in.integer(2))
	placeholders = int(in.integer(2))
	if in.overrun || data[0] != mysql.OK_HEADER {
		return nil, 0, c.abort(ErrMalformed)
	}
	// Both lists are guesses that the server makes before it has the parameters.
	for _, count := range []int{placeholders, columns} {
		if _, err := c.readFields(count); err != nil {
			return nil, 0, err
		}
	}
	return id, placeholders, nil
}

// encodeParams writes which parameters are NULL, then the types of all, then the values of the others.
func encodeParams(params []engine.Value) []byte {
	if len(params) == 0 {
		return nil
	}
	nulls := make([]byte, (len(params)+7)/8)
	var types, values []byte
	for i, param := range params {
		unsigned, isUnsigned := Unsigned(param)
		switch {
		case param.Kind == engine.Null:
			types = append(types, mysql.MYSQL_TYPE_NULL, 0)
			nulls[i/8] |= 1 << (i % 8)
		case param.Kind == engine.Bool || param.Kind == engine.Integer:
			types = append(types, mysql.MYSQL_TYPE_LONGLONG, 0)
			values = binary.LittleEndian.AppendUint64(values, uint64(param.Int))
		case isUnsigned:
			types = append(types, mysql.MYSQL_TYPE_LONGLONG, mysql.PARAM_UNSIGNED)
			values = binary.LittleEndian.AppendUint64(values, unsigned)
		case param.Kind == engine.Float:
			types = append(types, mysql.MYSQL_TYPE_DOUBLE, 0)
			values = binary.LittleEndian.AppendUint64(values, math.Float64bits(param.Float))
		default:
			types = append(types, mysql.MYSQL_TYPE_STRING, 0)
			values = mysql.AppendLengthEncodedInteger(values, uint64(len(param.Bytes)))
			values = append(values, param.Bytes...)
		}
	}
	typesFollow := []byte{1}
	return slices.Concat(nulls, typesFollow, types, values)
}

// Unsigned reports whether a parameter is a Number that is sent as a BIGINT UNSIGNED. Any other Number is sent as text.
func Unsigned(param engine.Value) (number uint64, ok bool) {
	if param.Kind != engine.Number {
		return 0, false
	}
	number, err := strconv.ParseUint(string(param.Bytes), 10, 64)
	return number, err == nil
}
