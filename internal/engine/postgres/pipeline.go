package postgres

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// A step is one statement of a pipeline.
type step struct {
	sql  string
	args [][]byte
	// argTypes, if set, gives the type of each argument.
	argTypes []uint32
	// parsed, if set, makes the step only parse its statement, and receives the description.
	parsed func(*pgconn.StatementDescription) error
	// reuse runs the statement of the latest parse-only step, instead of parsing it again.
	reuse bool
	// keepPrepared marks a statement of ours that runs often.
	keepPrepared bool
	// name is set by the pipeline that prepares it.
	name string
	// fields, if set, receives the columns of a statement that returns rows, and done its count.
	fields func([]pgconn.FieldDescription) error
	done   func(affected int64)
	// row, if set, receives each row, and returns false to have no more.
	row func([][]byte) bool
	// failed, if set, translates the server's error.
	failed func(*pgconn.PgError) error
}

const (
	// drainTime is how long unwanted rows are read and dropped before the query is cancelled instead.
	drainTime = 20 * time.Millisecond
	// cancelGrace is how long a server has to obey a cancel request before its connection is given up.
	cancelGrace = 500 * time.Millisecond
)

// send runs steps as one pipeline, in the extended protocol, where a text can hold only one statement.
func (c *conn) send(ctx context.Context, steps ...step) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	pipeline := c.pg.StartPipeline(ctx)
	// Preparing takes a snapshot, after which a transaction cannot become READ WRITE.
	opening := c.unbegun
	for i := range opening {
		c.queue(pipeline, &opening[i])
	}
	if opening != nil {
		pipeline.SendFlushRequest()
	}
	preparing := c.queuePreparation(pipeline, steps)
	for i := range steps {
		c.queue(pipeline, &steps[i])
	}
	more, err := syncAndReceive(pipeline, slices.Concat(opening, preparing, steps))
	if more && err == nil {
		return pipeline.Close()
	}
	timer := time.AfterFunc(drainTime, abandon)
	defer timer.Stop()
	_ = pipeline.Close() // a failure in the part that is dropped does not matter
	return err
}

// syncAndReceive sends what is queued, and receives each step's answer until one fails or wants no more rows.
func syncAndReceive(pipeline *pgconn.Pipeline, steps []step) (more bool, err error) {
	if err := pipeline.Sync(); err != nil {
		return false, err
	}
	for i := range steps {
		more, err := receive(pipeline, &steps[i])
		if !more || err != nil {
			return false, err
		}
	}
	return true, nil
}

// queuePreparation prepares each keepPrepared statement that the session lacks, unless it is pooled.
// It returns the steps that receive the server's answers.
func (c *conn) queuePreparation(pipeline *pgconn.Pipeline, steps []step) (preparing []step) {
	for i := range steps {
		sql := steps[i].sql
		if !steps[i].keepPrepared || c.pooled || c.prepared[sql] != nil {
			continue
		}
		// A name is never used twice, since an interrupted preparation may or may not have happened.
		c.preparations++
		name := "sqlward_" + strconv.Itoa(c.preparations)
		pipeline.SendPrepare(name, sql, nil)
		steps[i].name = name
		preparing = append(preparing, step{parsed: func(description *pgconn.StatementDescription) error {
			description.Name = name
			c.prepared[sql] = description
			return nil
		}})
	}
	return preparing
}

func (c *conn) queue(pipeline *pgconn.Pipeline, s *step) {
	switch {
	case s.parsed != nil:
		pipeline.SendPrepare("", s.sql, s.argTypes)
	case s.name != "" || s.reuse && !c.pooled:
		// Behind a pooler, the steps since have replaced the unnamed statement.
		pipeline.SendQueryPrepared(s.name, s.args, nil, nil)
	case s.keepPrepared && !c.pooled:
		pipeline.SendQueryStatement(c.prepared[s.sql], s.args, nil, nil)
	default:
		pipeline.SendQueryParams(s.sql, s.args, s.argTypes, nil, nil)
	}
}

func receive(pipeline *pgconn.Pipeline, s *step) (more bool, err error) {
	result, err := pipeline.GetResults()
	switch result := result.(type) {
	case *pgconn.StatementDescription:
		return true, s.parsed(result)
	case *pgconn.ResultReader:
		if fields := result.FieldDescriptions(); s.fields != nil && len(fields) > 0 {
			if err := s.fields(fields); err != nil {
				return true, err
			}
		}
		for s.row != nil && result.NextRow() {
			if !s.row(result.Values()) {
				return false, nil
			}
		}
		var tag pgconn.CommandTag
		tag, err = result.Close()
		if err == nil && s.done != nil {
			s.done(tag.RowsAffected())
		}
	}
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && s.failed != nil {
		err = s.failed(server)
	}
	return true, err
}
