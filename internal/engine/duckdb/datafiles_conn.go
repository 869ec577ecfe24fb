package duckdb

import (
	"cmp"
	"context"
	"errors"

	"sqlward/internal/engine"
	"sqlward/internal/engine/duckdb/datafiles"
	"sqlward/internal/engine/duckdb/host"
)

// needFiles waits until the data files that a statement names can be read. It returns those that it leaves to be read tentatively, if it may.
func (c *conn) needFiles(ctx context.Context, basis engine.Basis, mayTry bool) (tentative []string, err error) {
	views := c.shared.instance.views
	for _, named := range basis.Names {
		switch {
		case named.Table == nil || views.Ready(named.Table.Name):
		case mayTry && views.Table(named.Table.Name).Tentative:
			tentative = append(tentative, named.Table.Name)
		default:
			if err := c.awaitFile(ctx, named.Table.Name); err != nil {
				return nil, err
			}
		}
	}
	return tentative, nil
}

// afterTentative has the files of a read copied for the next. If the read failed, it may be for their sake, and so it is sent again.
func (c *conn) afterTentative(ctx context.Context, read engine.Read, tentative []string, readErr error) error {
	if failure, ok := errors.AsType[*engine.Error](readErr); ok && len(tentative) > 0 && ctx.Err() == nil && !failure.Transient {
		_, err := c.needFiles(ctx, read.Basis, false)
		return cmp.Or(err, engine.ErrStale)
	}
	for _, name := range tentative {
		c.loadFile(name)
	}
	return readErr
}

// awaitFile leaves the reading to go on if the call gives up, so that a huge file is ready for a later one.
func (c *conn) awaitFile(ctx context.Context, name string) error {
	waiting, cancel := c.database.patience(ctx)
	defer cancel()
	select {
	case err := <-c.loadFile(name):
		return err
	case <-waiting.Done():
		return stillReading()
	}
}

func (c *conn) loadFile(name string) <-chan error {
	shared := c.shared
	done := make(chan error, 1)
	c.database.stay(shared)
	go func() {
		defer c.database.leave(shared)
		done <- shared.instance.inSession(func(session *host.Session) error {
			return shared.instance.views.Load(session, name, shared.noteSchemaChange)
		})
	}()
	return done
}

// addFileFacts does not ask DuckDB for the columns, since the view may be replaced at any time.
func addFileFacts(table *engine.Table, file *datafiles.Table) {
	table.Comment = file.Remark
	table.ApproxRows = file.Rows
	table.Fault = file.Fault
	for _, column := range file.Columns {
		table.Columns = append(table.Columns, engine.Column{Name: column.Name, Type: shortTypeName(column.Type), Comment: column.Comment, Headings: column.Headings})
	}
}

// describeFile reads all of the file, so that the types are those of every row.
func (c *conn) describeFile(ctx context.Context, table *engine.Table, catalog *engine.Catalog) (*engine.Details, error) {
	basis := engine.Basis{Catalog: catalog, Names: []engine.Resolution{{Table: table}}}
	if _, err := c.needFiles(ctx, basis, false); err != nil {
		return nil, err
	}
	if err := c.checkBasis(basis); err != nil {
		return nil, err
	}
	details := &engine.Details{}
	for _, column := range table.Columns {
		details.Columns = append(details.Columns, engine.ColumnDetails{Name: column.Name, Type: column.Type, Comment: column.Comment})
	}
	return details, nil
}
