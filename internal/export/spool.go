package export

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"os"
	"slices"

	"sqlward/internal/engine"
)

// batchBytes is about how much of a spool is in memory at a time.
const batchBytes = 1 << 20

// A spool keeps scalar values on disk, in batches of rows. Within a batch, each column's values are together.
type spool struct {
	out  *output
	file *os.File
	// columns holds the batch that is being written or read.
	columns [][]byte
	batches int
}

func newSpool(out *output, columns int) (*spool, error) {
	file, err := os.CreateTemp(out.scratch, "rows")
	if err != nil {
		return nil, err
	}
	return &spool{out: out, file: file, columns: make([][]byte, columns)}, nil
}

func (s *spool) add(column int, value *engine.Value) {
	packed := s.columns[column]
	packed = append(packed, byte(value.Kind))
	switch value.Kind {
	case engine.Null:
	case engine.Bool, engine.Integer:
		packed = binary.AppendVarint(packed, value.Int)
	case engine.Float:
		packed = binary.LittleEndian.AppendUint64(packed, math.Float64bits(value.Float))
	default:
		packed = binary.AppendUvarint(packed, uint64(len(value.Bytes)))
		packed = append(packed, value.Bytes...)
	}
	s.columns[column] = packed
}

// unpack reads the first of a column's values, and returns the rest.
func unpack(packed []byte, value *engine.Value) []byte {
	value.Kind = engine.ValueKind(packed[0])
	packed = packed[1:]
	var size int
	switch value.Kind {
	case engine.Null:
	case engine.Bool, engine.Integer:
		value.Int, size = binary.Varint(packed)
	case engine.Float:
		value.Float = math.Float64frombits(binary.LittleEndian.Uint64(packed))
		size = 8
	default:
		length, start := binary.Uvarint(packed)
		size = start + int(length)
		value.Bytes = packed[start:size]
	}
	return packed[size:]
}

// size is that of the batch in memory.
func (s *spool) size() int {
	size := 0
	for _, packed := range s.columns {
		size += len(packed)
	}
	return size
}

func (s *spool) endRow() error {
	if s.size() < batchBytes {
		return nil
	}
	return s.flush()
}

func (s *spool) flush() error {
	if err := s.out.stage(s.size()); err != nil {
		return err
	}
	buffered := bufio.NewWriter(s.file)
	for i, packed := range s.columns {
		_, _ = buffered.Write(binary.AppendUvarint(nil, uint64(len(packed)))) // Flush tells of any error
		_, _ = buffered.Write(packed)
		s.columns[i] = emptied(packed)
	}
	s.batches++
	return buffered.Flush()
}

// emptied keeps a huge value from pinning its memory to a column.
func emptied(packed []byte) []byte {
	if cap(packed) > 2*batchBytes {
		return nil
	}
	return packed[:0]
}

// replay loads each batch in turn, and calls use.
func (s *spool) replay(use func() error) error {
	if err := s.flush(); err != nil {
		return err
	}
	buffered := bufio.NewReader(io.NewSectionReader(s.file, 0, math.MaxInt64))
	for range s.batches {
		for i, packed := range s.columns {
			length, err := binary.ReadUvarint(buffered)
			if err != nil {
				return err
			}
			s.columns[i] = slices.Grow(emptied(packed), int(length))[:length]
			if _, err := io.ReadFull(buffered, s.columns[i]); err != nil {
				return err
			}
		}
		if err := use(); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}
