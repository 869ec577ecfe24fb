// Package sqlite serves a SQLite file.
package sqlite

import (
	"context"
	"path/filepath"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/address"
	"sqlward/internal/engine/sqlitedialect"
)

// schemes may stand before a path. The file's header decides, whichever does.
var schemes = []string{"sqlite", "duckdb"}

// Driver accepts any path, so it comes after the drivers that claim some files.
var Driver = engine.Driver{
	Accepts: func(target string) bool {
		_, ok := address.FilePath(target, schemes...)
		return ok
	},
	Open: func(targets []string, options engine.Options) (engine.Engine, error) {
		path, _ := address.FilePath(targets[0], schemes...)
		return &database{path}, sqlitedialect.CheckSchema(options)
	},
}

type database struct {
	path string
}

func (d *database) Info() engine.Info {
	return engine.Info{
		Name:         filepath.Base(d.path),
		Pitfalls:     sqlitedialect.Pitfalls,
		Dialect:      "SQLite",
		Placeholders: sqlitedialect.Placeholders,
		Syntax:       sqlitedialect.Syntax,
		SortKey:      sqlitedialect.SortKey,
		SingleWriter: true,
		MayOverrun:   true,
		Location:     d.path,
		Values:       sqlitedialect.ValueForms,
		Rows:         sqlitedialect.RowForms,
		// An idle connection to a file in WAL mode keeps others from taking an exclusive lock.
		ReleaseAfter: time.Second,
	}
}

func (*database) Inspect(_ context.Context, sql string) ([]engine.Statement, error) {
	return sqlitedialect.Inspect(sql)
}

func (d *database) Connect(context.Context) (engine.Conn, error) { return d.connect(openReader) }

func (d *database) connect(open func(path string) (*handle, error)) (*conn, error) {
	opened, err := address.StatFile(d.path)
	if err != nil {
		return nil, err
	}
	h, err := open(d.path)
	if err != nil {
		return nil, err
	}
	return &conn{db: h, opened: opened}, nil
}

func (d *database) Seed(ctx context.Context, script string) error {
	h, err := openOrCreate(d.path)
	if err != nil {
		return err
	}
	defer h.close()
	return h.interruptible(ctx, func() error { return h.exec("BEGIN IMMEDIATE;\n" + script + ";\nCOMMIT") })
}
