package duckdb

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"unsafe"

	duck "github.com/duckdb/duckdb-go-bindings"

	"sqlward/internal/engine"
)

// A vector is one column of a chunk, in DuckDB's memory.
type vector struct {
	*dataType
	data, validity unsafe.Pointer
	parts          []vector
}

func newVector(v duck.Vector, typ *dataType) vector {
	read := vector{dataType: typ, data: duck.VectorGetData(v), validity: duck.VectorGetValidity(v)}
	for i, child := range typ.children {
		switch typ.id {
		case duck.TypeList, duck.TypeMap:
			read.parts = append(read.parts, newVector(duck.ListVectorGetChild(v), child))
		case duck.TypeArray:
			read.parts = append(read.parts, newVector(duck.ArrayVectorGetChild(v), child))
		default:
			read.parts = append(read.parts, newVector(duck.StructVectorGetChild(v, duck.IdxT(i)), child))
		}
	}
	return read
}

func element[T any](array unsafe.Pointer, index int) *T {
	var zero T
	return (*T)(unsafe.Add(array, uintptr(index)*unsafe.Sizeof(zero)))
}

// The layouts of duckdb_hugeint, duckdb_list_entry and duckdb_string_t.
type (
	hugeint struct {
		lower, upper uint64
	}
	listEntry struct {
		offset, length uint64
	}
	varchar struct {
		length uint32
		// A short string is here. A longer one has its first four bytes here, then a pointer to all of it.
		inlined [12]byte
	}
)

func (v *vector) bytes(row int) []byte {
	text := element[varchar](v.data, row)
	if int(text.length) <= len(text.inlined) {
		return text.inlined[:text.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&text.inlined[4])), text.length)
}

// integer reads any of the integer types that fit in 64 signed bits.
func (v *vector) integer(storage duck.Type, row int) int64 {
	switch storage {
	case duck.TypeTinyInt:
		return int64(*element[int8](v.data, row))
	case duck.TypeSmallInt:
		return int64(*element[int16](v.data, row))
	case duck.TypeInteger:
		return int64(*element[int32](v.data, row))
	case duck.TypeUTinyInt:
		return int64(*element[uint8](v.data, row))
	case duck.TypeUSmallInt:
		return int64(*element[uint16](v.data, row))
	case duck.TypeUInteger:
		return int64(*element[uint32](v.data, row))
	default:
		return *element[int64](v.data, row)
	}
}

func (v *vector) wideInteger(storage duck.Type, row int) *big.Int {
	switch storage {
	case duck.TypeUBigInt:
		return new(big.Int).SetUint64(*element[uint64](v.data, row))
	case duck.TypeBigNum:
		// Three bytes of sign and length come first. A negative number has every bit inverted.
		stored := slices.Clone(v.bytes(row))
		if stored[0]&0x80 != 0 {
			return new(big.Int).SetBytes(stored[3:])
		}
		for i := range stored {
			stored[i] = ^stored[i]
		}
		return new(big.Int).Neg(new(big.Int).SetBytes(stored[3:]))
	}
	halves := element[hugeint](v.data, row)
	n := big.NewInt(int64(halves.upper))
	if storage == duck.TypeUHugeInt {
		n.SetUint64(halves.upper)
	}
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(halves.lower))
}

// A decoder turns vectors into values, which borrow the chunk or the decoder's scratch space until the next row.
type decoder struct {
	scratch []byte
	// items counts the nested values of the row.
	items int
}

// maxNestedItems bounds the memory of one row's lists. A reply with more would be past any byte budget that a client accepts.
const maxNestedItems = 1 << 18

// feed gives a chunk's rows to a sink, and reports whether it wants more.
func (d *decoder) feed(chunk duck.DataChunk, types []*dataType, sink engine.Sink) (more bool, err error) {
	vectors, values := make([]vector, len(types)), make([]engine.Value, len(types))
	for i, typ := range types {
		vectors[i] = newVector(duck.DataChunkGetVector(chunk, duck.IdxT(i)), typ)
	}
	for row := range int(duck.DataChunkGetSize(chunk)) {
		d.scratch, d.items = d.scratch[:0], 0
		for i := range vectors {
			values[i] = d.value(&vectors[i], row)
		}
		if d.items > maxNestedItems {
			return false, engine.Errorf(engine.SQLError, "a row holds more than %d nested values", maxNestedItems).WithHint("Select a slice of the list.")
		}
		if !sink.Row(values) {
			return false, nil
		}
	}
	return true, nil
}

// keep turns what was just appended to the scratch space into a value.
func (d *decoder) keep(kind engine.ValueKind, scratch []byte) engine.Value {
	start := len(d.scratch)
	d.scratch = scratch
	return engine.Value{Kind: kind, Bytes: scratch[start:]}
}

func (d *decoder) value(v *vector, row int) engine.Value {
	if v.validity != nil && *element[uint64](v.validity, row/64)&(1<<(row%64)) == 0 {
		return engine.Value{}
	}
	switch v.id {
	case duck.TypeBoolean:
		return engine.BoolValue(*element[bool](v.data, row))
	case duck.TypeTinyInt, duck.TypeSmallInt, duck.TypeInteger, duck.TypeBigInt, duck.TypeUTinyInt, duck.TypeUSmallInt, duck.TypeUInteger:
		return engine.Value{Kind: engine.Integer, Int: v.integer(v.id, row)}
	case duck.TypeUBigInt, duck.TypeHugeInt, duck.TypeUHugeInt, duck.TypeBigNum:
		n := v.wideInteger(v.id, row)
		if n.IsInt64() {
			return engine.Value{Kind: engine.Integer, Int: n.Int64()}
		}
		return d.keep(engine.Text, n.Append(d.scratch, 10))
	case duck.TypeDouble:
		return engine.Value{Kind: engine.Float, Float: *element[float64](v.data, row)}
	case duck.TypeFloat:
		// The double that prints as this float's shortest digits.
		float, _ := strconv.ParseFloat(strconv.FormatFloat(float64(*element[float32](v.data, row)), 'e', -1, 32), 64)
		return engine.Value{Kind: engine.Float, Float: float}
	case duck.TypeVarchar:
		if v.name == "json" {
			return engine.Value{Kind: engine.JSON, Bytes: v.bytes(row)}
		}
		return engine.Value{Kind: engine.Text, Bytes: v.bytes(row)}
	case duck.TypeBlob:
		return engine.Value{Kind: engine.Binary, Bytes: v.bytes(row)}
	case duck.TypeList, duck.TypeArray, duck.TypeMap, duck.TypeStruct, duck.TypeUnion:
		return d.nested(v, row)
	case duck.TypeSQLNull:
		return engine.Value{}
	default:
		return d.keep(engine.Text, v.appendText(d.scratch, row))
	}
}

func (d *decoder) nested(v *vector, row int) engine.Value {
	nested := engine.Value{Kind: engine.Object}
	field := func(i int) {
		if v.labels != nil {
			nested.Items = append(nested.Items, d.keep(engine.Text, append(d.scratch, v.labels[i]...)))
		}
		nested.Items = append(nested.Items, d.value(&v.parts[i], row))
	}
	switch v.id {
	case duck.TypeUnion:
		field(1 + int(v.parts[0].integer(duck.TypeUTinyInt, row)))
	case duck.TypeStruct:
		for i := range v.parts {
			field(i)
		}
		if v.labels == nil && len(v.parts) > 0 {
			nested.Kind = engine.List
		}
	default:
		return d.list(v, row)
	}
	return nested
}

func (d *decoder) list(v *vector, row int) engine.Value {
	first, count := row*v.size, v.size
	if v.id != duck.TypeArray {
		entry := element[listEntry](v.data, row)
		first, count = int(entry.offset), int(entry.length)
	}
	list, items := engine.Value{Kind: engine.List}, &v.parts[0]
	if v.id == duck.TypeMap {
		list.Kind = engine.Object
	}
	if d.items += count; d.items > maxNestedItems {
		return list
	}
	for i := first; i < first+count; i++ {
		if v.id == duck.TypeMap {
			list.Items = append(list.Items, d.value(&items.parts[0], i), d.value(&items.parts[1], i))
		} else {
			list.Items = append(list.Items, d.value(items, i))
		}
	}
	return list
}

// appendText writes the types that JSON has no form for.
func (v *vector) appendText(out []byte, row int) []byte {
	switch v.id {
	case duck.TypeDecimal:
		if v.storage == duck.TypeHugeInt {
			return placePoint(v.wideInteger(v.storage, row).Append(out, 10), len(out), v.scale)
		}
		return placePoint(strconv.AppendInt(out, v.integer(v.storage, row), 10), len(out), v.scale)
	case duck.TypeEnum:
		return append(out, v.enum[v.integer(v.storage, row)]...)
	case duck.TypeUUID:
		// The top bit is stored inverted, so that UUIDs sort as signed numbers.
		halves := element[hugeint](v.data, row)
		id := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, halves.upper^1<<63), halves.lower)
		return fmt.Appendf(out, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	case duck.TypeBit:
		// The first byte counts the bits of padding in the second.
		stored, start := v.bytes(row), len(out)
		for _, b := range stored[1:] {
			out = fmt.Appendf(out, "%08b", b)
		}
		return slices.Delete(out, start, start+int(stored[0]))
	case duck.TypeInterval:
		interval := duck.CreateInterval(*element[duck.Interval](v.data, row))
		defer duck.DestroyValue(&interval)
		return append(out, duck.GetVarchar(interval)...)
	default:
		return v.appendMoment(out, row)
	}
}

// placePoint makes a decimal of the integer that out holds from start on.
func placePoint(out []byte, start, scale int) []byte {
	if scale == 0 {
		return out
	}
	if out[start] == '-' {
		start++
	}
	if missing := scale + 1 - (len(out) - start); missing > 0 {
		out = slices.Insert(out, start, bytes.Repeat([]byte("0"), missing)...)
	}
	return slices.Insert(out, len(out)-scale, '.')
}
