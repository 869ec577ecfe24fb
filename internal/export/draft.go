package export

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sqlward/internal/engine"
)

const (
	// draftPrefix starts the name of a folder that holds one export until it is whole.
	draftPrefix = ".partial."
	// abandonedAfter is the age at which such a folder is taken for that of a process which was killed.
	abandonedAfter = 24 * time.Hour
)

// A Draft is an export under way, and the engine.Sink of its result. Each call of Columns starts it over.
type Draft struct {
	// Progress, if set, is told now and then how many rows have come.
	Progress func(rows int)

	path    string
	format  format
	out     *output
	unwatch func() bool

	writer writer
	rows   int
	err    error
}

// A File is a finished export.
type File struct {
	Path     string
	RowCount int
	Bytes    int64
	// Escaped counts the cells of a CSV file that a spreadsheet would have taken for formulas.
	Escaped int
	Notes   []string
}

// A format starts a file.
type format func(out *output, columns []engine.ResultColumn) (writer, error)

var formats = map[string]format{".csv": newCSV, ".jsonl": newJSONLines, ".parquet": newParquet, ".xlsx": newWorkbook}

// A writer writes the rows of one file.
type writer interface {
	write(row []engine.Value) error
	// finish completes the file, and tells of any value that it had to change.
	finish(file *File) error
	// close is called whether or not finish was.
	close()
}

// Begin starts an export, which must be closed. What it has written is removed as soon as ctx ends, even if its read will not stop.
func (f Folder) Begin(ctx context.Context, name string) (*Draft, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	if f.leadsOut() {
		return nil, cannotWrite(errors.New("a link or a file is in the place of its folder"))
	}
	path := filepath.Join(f.Path, name)
	if _, err := os.Lstat(path); err == nil {
		return nil, alreadyExists(name)
	}
	if err := os.Mkdir(f.Path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, cannotWrite(err)
	}
	f.removeAbandoned()
	scratch, err := os.MkdirTemp(f.Path, draftPrefix)
	if err != nil {
		return nil, cannotWrite(err)
	}
	return &Draft{
		path:    path,
		format:  formats[Extension(name)],
		out:     &output{ctx: ctx, scratch: scratch, maxBytes: f.MaxBytes},
		unwatch: context.AfterFunc(ctx, func() { _ = os.RemoveAll(scratch) }),
	}, nil
}

func (f Folder) removeAbandoned() {
	entries, _ := os.ReadDir(f.Path) // the export does not depend on it
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), draftPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(f.Path, entry.Name()))
		}
	}
}

// Columns implements engine.Sink.
func (d *Draft) Columns(columns []engine.ResultColumn) {
	d.release()
	d.rows = 0
	d.err = d.out.create()
	if d.err == nil && len(columns) > 0 {
		d.writer, d.err = d.format(d.out, columns)
	}
}

// Row implements engine.Sink.
func (d *Draft) Row(row []engine.Value) bool {
	const progressRows = 1024
	if d.err != nil || d.writer == nil {
		return false
	}
	d.err = d.writer.write(row)
	d.rows++
	if d.rows%progressRows == 0 && d.Progress != nil {
		d.Progress(d.rows)
	}
	return d.err == nil
}

// Finish gives the file its name, once the read has ended without an error.
func (d *Draft) Finish() (*File, error) {
	file := &File{Path: d.path, RowCount: d.rows}
	err := d.complete(file)
	if err == nil {
		return file, nil
	}
	if stopped := d.out.ctx.Err(); stopped != nil {
		return nil, stopped
	}
	if coded, ok := errors.AsType[*engine.Error](err); ok {
		return nil, coded
	}
	return nil, cannotWrite(err)
}

func (d *Draft) complete(file *File) error {
	if d.err != nil {
		return d.err
	}
	if d.writer == nil {
		return engine.Errorf(engine.InvalidArgument, "the result has no columns")
	}
	if err := d.writer.finish(file); err != nil {
		return err
	}
	if err := d.out.file.Close(); err != nil {
		return err
	}
	if err := d.out.ctx.Err(); err != nil {
		return err
	}
	file.Bytes = d.out.written
	err := place(d.out.file.Name(), d.path)
	if errors.Is(err, fs.ErrExist) {
		return alreadyExists(filepath.Base(d.path))
	}
	return err
}

// place gives a file a name that nothing has, not even a dangling link.
func place(from, to string) error {
	err := os.Link(from, to)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// Some file systems have no hard links. There an empty file claims the name first.
	claim, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_ = claim.Close()
	err = os.Rename(from, to)
	if err != nil {
		_ = os.Remove(to)
	}
	return err
}

// Close removes all but a finished file.
func (d *Draft) Close() {
	d.unwatch()
	d.release()
	_ = os.RemoveAll(d.out.scratch)
}

func (d *Draft) release() {
	if d.writer != nil {
		d.writer.close()
		d.writer = nil
	}
	_ = d.out.file.Close() // it may be closed, or nil
}

func alreadyExists(name string) error {
	return engine.Errorf(engine.InvalidArgument, "%s already exists, and an export replaces nothing", name).WithHint("Choose another name.")
}

// cannotWrite leaves out the paths, which are the server's own.
func cannotWrite(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return engine.Errorf(engine.Internal, "the file cannot be written: %v", err)
}
