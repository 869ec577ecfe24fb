package duckdb

import (
	"context"
	"time"

	"sqlward/internal/engine"
)

// interruptGrace is how long DuckDB has to obey an interrupt before its process is killed.
const interruptGrace = 500 * time.Millisecond

// A session is one connection to the DuckDB of a process.
type session struct {
	process *process
	id      int64
	broken  bool
}

func (p *process) connect() (*session, error) {
	connected, err := p.call("Connect", true)
	return &session{process: p, id: connected.Session}, err
}

func (s *session) close() { _, _ = s.process.call("Disconnect", s.id) }

// do runs a task, feeds sink its result, and returns its count of changed rows. The task is interrupted when ctx ends.
func (s *session) do(ctx context.Context, task Task, sink engine.Sink) (affected int64, err error) {
	var kill *time.Timer
	stop := engine.KeepInterrupting(ctx, func() {
		if kill == nil {
			kill = time.AfterFunc(interruptGrace, s.process.kill)
		}
		_, _ = s.process.call("Interrupt", s.id)
	})
	task.Session = s.id
	answer, err := s.process.call("Start", task)
	wanted := answer.feed(sink)
	for answer.More {
		answer, err = s.process.call("Continue", Continuation{s.id, wanted})
		wanted = wanted && answer.feed(sink)
	}
	if stop(); kill != nil {
		kill.Stop()
	}
	switch s.broken = s.broken || answer.Broken; {
	case !wanted:
		return 0, nil // what goes wrong after the rows that were wanted is no concern of theirs
	case err != nil && ctx.Err() != nil:
		return 0, ctx.Err()
	default:
		return answer.Affected, err
	}
}

// exec runs a script of our own.
func (s *session) exec(ctx context.Context, script string) error {
	_, err := s.do(ctx, Task{Kind: scriptTask, SQL: script}, nil)
	return err
}

// rows runs a query of our own, whose parameters are text.
func (s *session) rows(ctx context.Context, sql string, params ...string) (rows engine.Rows, err error) {
	task := Task{Kind: queryTask, SQL: sql}
	for _, param := range params {
		task.Params = append(task.Params, engine.TextValue(param))
	}
	_, err = s.do(ctx, task, &rows)
	return rows, err
}
