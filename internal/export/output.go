package export

import (
	"context"
	"os"
	"path/filepath"

	"sqlward/internal/engine"
)

// stagingFactor is how many times larger than its file a compressed format's rows may be while they wait on disk.
const stagingFactor = 10

// An output is the file of a draft. It takes nothing past its limit, or after its context has ended.
type output struct {
	ctx context.Context
	// scratch is the folder of the file, and of any other that a writer needs.
	scratch  string
	maxBytes int64

	file            *os.File
	written, staged int64
}

// create starts the file anew.
func (o *output) create() (err error) {
	o.written = 0
	o.staged = 0
	o.file, err = os.Create(filepath.Join(o.scratch, "export"))
	return err
}

func (o *output) Write(data []byte) (int, error) {
	if err := o.ctx.Err(); err != nil {
		return 0, err
	}
	o.written += int64(len(data))
	if o.written > o.maxBytes {
		return 0, tooLarge("the file would be larger than %d bytes", o.maxBytes)
	}
	return o.file.Write(data)
}

// stage counts bytes that a writer is about to put in the scratch folder.
func (o *output) stage(bytes int) error {
	o.staged += int64(bytes)
	if o.staged/stagingFactor > o.maxBytes {
		return tooLarge("before compression, the rows take over %d times the %d bytes that a file may", stagingFactor, o.maxBytes)
	}
	return o.ctx.Err()
}

func tooLarge(format string, args ...any) error {
	return engine.Errorf(engine.InvalidArgument, format, args...).WithHint("Export fewer rows or columns. The owner can raise --max-export.")
}

// A lineBuffer gathers the lines of a text format into large writes.
type lineBuffer struct {
	out  *output
	text []byte
}

func (b *lineBuffer) endLine() error {
	const flushBytes = 256 << 10
	b.text = append(b.text, '\n')
	if len(b.text) < flushBytes {
		return nil
	}
	return b.flush()
}

func (b *lineBuffer) flush() error {
	_, err := b.out.Write(b.text)
	b.text = b.text[:0]
	return err
}

func (*lineBuffer) close() {}
