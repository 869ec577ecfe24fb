package lab

import (
	"context"
	"errors"
	"slices"

	"github.com/mattn/go-sqlite3"
)

type hranaStream struct {
	server   *HranaServer
	readOnly bool
	conn     *sqlite3.SQLiteConn
	stored   map[int]string
	// unbounded lifts the limit on a reply, as a cursor does.
	unbounded bool
}

func (s *hranaStream) answer(ctx context.Context, request hranaRequest) (response object, err error) {
	if s.conn == nil {
		return nil, errors.New("the stream is closed")
	}
	response = object{"type": request.Type}
	switch request.Type {
	case "close":
		err = s.conn.Close()
		s.conn = nil
	case "execute":
		if err := s.admit(request.Stmt); err != nil {
			return nil, err
		}
		response["result"], err = s.execute(ctx, request.Stmt)
	case "sequence":
		_, err = s.conn.ExecContext(ctx, request.SQL, nil)
	case "store_sql":
		s.stored[request.SQLID] = request.SQL
	case "close_sql":
		delete(s.stored, request.SQLID)
	case "batch":
		response["result"], err = s.batch(ctx, request.Batch.Steps)
	default:
		err = errors.ErrUnsupported
	}
	return response, err
}

// batch runs no step unless all are admitted. Once the lock is lost it fails the rest, and the stream goes on in autocommit.
func (s *hranaStream) batch(ctx context.Context, steps []hranaStep) (object, error) {
	for _, step := range steps {
		if err := s.admit(step.Stmt); err != nil {
			return nil, err
		}
	}
	results, failures := make([]object, len(steps)), make([]object, len(steps))
	lockLost := false
	for i, step := range steps {
		lockLost = lockLost || s.loseLock(step.Stmt.SQL)
		var err error
		if lockLost {
			err = errTransactionTimeout
		} else if step.Condition == nil || step.Condition.holds(results, failures) {
			results[i], err = s.execute(ctx, step.Stmt)
		}
		if errors.Is(err, errNotUTF8) {
			return nil, err
		}
		if err != nil {
			failures[i] = hranaError(err)
		}
	}
	return object{"step_results": results, "step_errors": failures}, nil
}

// loseLock rolls back if the test says so, and reports whether it has.
func (s *hranaStream) loseLock(sql string) bool {
	loses := s.server.LosesLock.Load()
	if loses == nil || s.conn.AutoCommit() || !(*loses)(sql) {
		return false
	}
	_, err := s.conn.Exec("ROLLBACK", nil)
	return err == nil
}

type hranaCondition struct {
	Type  string
	Step  int
	Cond  *hranaCondition
	Conds []hranaCondition
}

func (c hranaCondition) holds(results, failures []object) bool {
	switch c.Type {
	case "ok":
		return results[c.Step] != nil
	case "error":
		return failures[c.Step] != nil
	case "not":
		return !c.Cond.holds(results, failures)
	case "or":
		return slices.ContainsFunc(c.Conds, func(part hranaCondition) bool { return part.holds(results, failures) })
	default: // "and"
		return !slices.ContainsFunc(c.Conds, func(part hranaCondition) bool { return !part.holds(results, failures) })
	}
}
