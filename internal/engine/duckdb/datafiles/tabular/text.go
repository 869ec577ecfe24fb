package tabular

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sqlward/internal/engine"
)

const (
	// peekBytes is how much of a text tells its delimiter and its line ends.
	peekBytes = 64 << 10
	// A compressed file may unpack to maxPackingRatio times its size, and in any case to minUnpackedBytes.
	maxPackingRatio  = 100
	minUnpackedBytes = 128 << 20
)

var errNotUTF8 = errors.New("is not UTF-8 text; name its encoding, such as windows-1252, under [files] in the configuration, or with --encoding if all files have it")

// A text is the content of a file, unpacked and in UTF-8.
type text struct {
	*bufio.Reader
	file *os.File
	size int64
	// unpacked counts the bytes that have come out of any compression.
	unpacked      *meter
	closeUnpacker func()
}

func openText(f File) (*text, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	t := &text{file: file, closeUnpacker: func() {}}
	if err := t.unpack(); err != nil {
		t.close()
		return nil, err
	}
	var decoder transform.Transformer = transform.Nop
	if !isUTF8(f.Settings.Encoding) {
		encoding, _ := htmlindex.Get(f.Settings.Encoding) // the name was checked
		decoder = encoding.NewDecoder()
	}
	t.Reader = bufio.NewReaderSize(transform.NewReader(t.unpacked, unicode.BOMOverride(decoder)), peekBytes)
	return t, nil
}

// isUTF8 is true of the encoding that needs no decoder. One would replace the bytes that are not UTF-8, in silence.
func isUTF8(encoding string) bool { return encoding == "" || encoding == "utf-8" }

func (t *text) unpack() error {
	info, err := t.file.Stat()
	if err != nil {
		return err
	}
	t.size = info.Size()
	t.unpacked = &meter{from: t.file, most: max(t.size*maxPackingRatio, minUnpackedBytes)}
	switch _, packing := cutPacking(t.file.Name()); packing {
	case ".gz":
		if t.unpacked.from, err = gzip.NewReader(t.file); err != nil {
			return errors.New("it is not in gzip's format")
		}
	case ".zst":
		unpacker, err := zstd.NewReader(t.file, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		t.unpacked.from = unpacker
		t.closeUnpacker = unpacker.Close
	}
	return nil
}

// checkUnpacking finds a file that unpacks too far in a small part of the time that reading its rows would take.
func checkUnpacking(ctx context.Context, file File) error {
	t, err := openText(file)
	if err != nil {
		return err
	}
	defer t.close()
	for err == nil && ctx.Err() == nil {
		_, err = io.CopyN(io.Discard, t.unpacked, 1<<20)
		t.unpacked.endRow()
	}
	return exceptEOF(err)
}

func (t *text) close() {
	t.closeUnpacker()
	t.file.Close()
}

// head returns the first bytes, which are yet to be read.
func (t *text) head() ([]byte, error) {
	head, err := t.Peek(peekBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(head) == 0:
		return nil, errEmpty
	default:
		return head, nil
	}
}

var errEmpty = errors.New("it is empty")

// share estimates how much of the file a number of its first bytes of text stand for.
func (t *text) share(bytes int64) float64 {
	packed, _ := t.file.Seek(0, io.SeekCurrent)
	return float64(bytes) / float64(t.unpacked.total) * float64(packed) / float64(t.size)
}

// A meter is a reader that fails once it has given too much in all, or since the end of the last row.
type meter struct {
	from                io.Reader
	total, most, rowEnd int64
}

func (m *meter) Read(buffer []byte) (int, error) {
	n, err := m.from.Read(buffer)
	m.total += int64(n)
	switch {
	case m.total > m.most:
		return 0, fmt.Errorf("it unpacks to more than %d times its size; unpack it first, if that is meant", maxPackingRatio)
	case m.total-m.rowEnd > engine.MaxValueBytes:
		return 0, fmt.Errorf("it has a row of more than %d MiB, or a quote that is not closed", engine.MaxValueBytes>>20)
	case err != nil && !errors.Is(err, io.EOF):
		return n, fmt.Errorf("it is damaged or cut short: %w", err)
	default:
		return n, err
	}
}

func (m *meter) endRow() { m.rowEnd = m.total }
