package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"sqlward/internal/chart"
	"sqlward/internal/export"
	"sqlward/internal/tools"
)

// A delivery runs a query, and hands its result to the user.
type delivery func(ctx context.Context, from tools.Origin, query *tools.Query) error

// toFile chooses, by the extension of --output, what is made of the result.
func (c *queryCommand) toFile(p *program) (delivery, error) {
	extension := export.Extension(c.Output)
	known := slices.Concat(export.Extensions(), slices.Sorted(maps.Keys(chart.Formats)))
	if !slices.Contains(known, extension) {
		return nil, fmt.Errorf("--output must end in one of %s", strings.Join(known, ", "))
	}
	if c.Limit > 0 || c.Offset > 0 || c.Explain {
		return nil, errors.New("a file gets the whole result, so --output takes no --limit, --offset or --explain")
	}
	folder := export.Folder{Path: filepath.Dir(c.Output), MaxBytes: p.config.Exports.MaxBytes}
	if info, err := os.Stat(folder.Path); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("--output: there is no folder %s", folder.Path)
	}
	if format, isPicture := chart.Formats[extension]; isPicture {
		return c.toPicture(format)
	}
	return c.toDataFile(folder), nil
}

func (c *queryCommand) toPicture(format chart.Format) (delivery, error) {
	if c.Chart != "" && !slices.Contains(chart.Kinds, c.Chart) {
		return nil, fmt.Errorf("--chart must be one of %s", strings.Join(chart.Kinds, ", "))
	}
	return func(ctx context.Context, from tools.Origin, query *tools.Query) error {
		query.Chart = cmp.Or(chart.Kind(c.Chart), chart.Auto)
		return c.showFile(tools.Run(ctx, from, &tools.ChartFile{Query: *query, Path: c.Output, Format: format}))
	}, nil
}

func (c *queryCommand) toDataFile(folder export.Folder) delivery {
	return func(ctx context.Context, from tools.Origin, query *tools.Query) error {
		progress, stop := showProgress()
		request := &tools.ExportQuery{SQL: query.SQL, Parameters: query.Parameters, File: filepath.Base(c.Output), Folder: folder, Progress: progress}
		file, err := tools.Run(ctx, from, request)
		stop()
		return c.showFile(file, err)
	}
}

func (c *queryCommand) showFile(file *tools.Exported, err error) error {
	if c.JSON {
		return showText(file, err)
	}
	return showExported(file, err)
}

// showExported tells a person of a finished file.
func showExported(file *tools.Exported, err error) error {
	if err != nil {
		return forPerson(err)
	}
	line := fmt.Sprintf("%s: %d rows, %d bytes", oneLine(file.Path), file.RowCount, file.Bytes)
	if file.Escaped > 0 {
		line += fmt.Sprintf(", %d cells escaped", file.Escaped)
	}
	for _, note := range file.Notes {
		line += "\n" + oneLine(note)
	}
	_, err = fmt.Println(line)
	return err
}

// showProgress keeps the count of rows and the time on a line of stderr, if that is a terminal. Once stop has returned, the line is gone.
func showProgress() (progress func(rows int), stop func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil, func() {}
	}
	var count atomic.Int64
	stopping := make(chan struct{})
	go func() {
		started := time.Now()
		ticker := time.NewTicker(200 * time.Millisecond)
		defer ticker.Stop()
		for line := ""; ; {
			select {
			case <-ticker.C:
				line = fmt.Sprintf("%-*s", len(line), fmt.Sprintf("%d rows, %.0f s", count.Load(), time.Since(started).Seconds()))
				fmt.Fprint(os.Stderr, "\r", line)
			case <-stopping:
				fmt.Fprint(os.Stderr, "\r", strings.Repeat(" ", len(line)), "\r")
				close(stopping)
				return
			}
		}
	}()
	return func(rows int) { count.Store(int64(rows)) }, func() {
		stopping <- struct{}{}
		<-stopping
	}
}
