package duckdb

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"sqlward/internal/engine"
)

// The types here pass between a process and its host. They are exported only because net/rpc requires it.

// An Opening asks the host to open a file, or with no path a database in memory.
type Opening struct {
	Path, AccessMode, Spill string
}

// A Task is SQL for one session to run.
type Task struct {
	Session int64
	Kind    taskKind
	SQL     string
	Params  []engine.Value
	// Alone gives it a read-only transaction of its own.
	Alone      bool
	ShownBytes int
}

// A taskKind names the method of native that runs a task.
type taskKind uint8

const (
	scriptTask taskKind = iota
	queryTask
	readTask
	writeTask
	alterTask
)

// A Continuation asks for the next answer to a task, and tells it to stop if no more rows are wanted.
type Continuation struct {
	Session int64
	Wanted  bool
}

// An Answer is what any request gets. A task's result may take several.
type Answer struct {
	Failure *engine.Error
	// These answer Open, Connect and a write.
	MemoryLimit, Session, Affected int64
	// Columns come with the first answer, and Rows are a series of encoded lists.
	Columns []engine.ResultColumn
	Rows    []byte
	More    bool
	// Broken is true if the session can serve no other task.
	Broken bool
}

func (a *Answer) fail(err error) {
	if coded, ok := errors.AsType[*engine.Error](err); ok {
		a.Failure = coded
	} else if err != nil {
		a.Failure = engine.Errorf(engine.Internal, "%v", err)
	}
}

// feed returns false once sink wants no more.
func (a *Answer) feed(sink engine.Sink) bool {
	if a.Columns != nil {
		sink.Columns(a.Columns)
	}
	var row engine.Value
	for rest := a.Rows; len(rest) > 0; {
		if rest = readValue(rest, &row); !sink.Row(row.Items) {
			return false
		}
	}
	return true
}

// appendValue writes a kind and a number, which is the value or the length of what follows. Gob would take longer over a page than DuckDB does.
func appendValue(out []byte, value *engine.Value) []byte {
	out = append(out, byte(value.Kind))
	switch value.Kind {
	case engine.Null, engine.Bool, engine.Integer:
		return binary.AppendUvarint(out, uint64(value.Int))
	case engine.Float:
		return binary.AppendUvarint(out, math.Float64bits(value.Float))
	case engine.List, engine.Object:
		out = binary.AppendUvarint(out, uint64(len(value.Items)))
		for i := range value.Items {
			out = appendValue(out, &value.Items[i])
		}
		return out
	default:
		return append(binary.AppendUvarint(out, uint64(len(value.Bytes))), value.Bytes...)
	}
}

// readValue reuses the items that value has, and borrows its bytes from in.
func readValue(in []byte, value *engine.Value) (rest []byte) {
	number, size := binary.Uvarint(in[1:])
	items := value.Items[:0]
	*value, rest = engine.Value{Kind: engine.ValueKind(in[0])}, in[1+size:]
	switch value.Kind {
	case engine.Null, engine.Bool, engine.Integer:
		value.Int = int64(number)
	case engine.Float:
		value.Float = math.Float64frombits(number)
	case engine.List, engine.Object:
		value.Items = slices.Grow(items, int(number))[:number]
		for i := range value.Items {
			rest = readValue(rest, &value.Items[i])
		}
	default:
		value.Bytes, rest = rest[:number:number], rest[number:]
	}
	return rest
}
