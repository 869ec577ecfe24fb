package gateway

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"testing"

	"sqlward/internal/engine"
	"sqlward/internal/policy"
)

// write takes a script through its stages. between, if set, runs after the preview, and its error ends the call.
func (b *bench) write(ctx context.Context, sql string, terms policy.WriteRequest, between func(*Change) error) (*Change, error) {
	terms.Tool = policy.WriteQuery
	return Do(ctx, b.gateway, Request{Writes: true}, func(ctx context.Context, call *Call) (*Change, error) {
		write, err := call.Prepare(ctx, Script{SQL: sql, Terms: terms})
		if err != nil {
			return nil, err
		}
		change, err := write.Preview(ctx, func() engine.Sink { return &engine.Rows{} })
		if err == nil && between != nil {
			err = between(change)
		}
		if err != nil {
			return nil, err
		}
		return write.Commit(ctx)
	})
}

func TestRetriesOfAWrite(t *testing.T) {
	violation := func() error { return engine.Errorf(engine.ConstraintViolation, "not unique") }
	for _, c := range []struct {
		name, sql, failing string
		failure            error
		want               engine.Code
		asked, audited     string
	}{
		{name: "a sound write", sql: "update a", asked: "begin exec commit", audited: "ok 1"},
		{
			name: "a connection that is lost before it begins is made again", sql: "update a", failing: "begin", failure: lost(),
			asked: "begin connect begin exec commit", audited: "ok 1",
		},
		{
			name: "one that is lost later is not", sql: "update a", failing: "exec", failure: lost(),
			want: engine.Unavailable, asked: "begin exec rollback", audited: "DATABASE_UNAVAILABLE",
		},
		{
			name: "a stale catalog starts it over", sql: "update a", failing: "exec", failure: engine.ErrStale,
			asked: "begin exec rollback catalog begin exec commit", audited: "ok 1",
		},
		{
			name: "a violation ends it", sql: "update a", failing: "exec", failure: violation(),
			want: engine.ConstraintViolation, asked: "begin exec rollback", audited: "CONSTRAINT_VIOLATION",
		},
		{
			name: "a refused commit is final", sql: "update a", failing: "commit", failure: engine.Errorf(engine.SQLError, "no"),
			want: engine.SQLError, asked: "begin exec commit", audited: "SQL_ERROR 1",
		},
		{
			name: "a lost commit has an unknown outcome", sql: "update a", failing: "commit", failure: lost(),
			want: engine.OutcomeUnknown, asked: "begin exec commit", audited: "OUTCOME_UNKNOWN 1",
		},
		{
			name: "what cannot roll back is judged on a fresh catalog", sql: "insert myisam",
			asked: "begin rollback catalog begin exec commit", audited: "ok 0",
		},
		{
			name: "and may be left half done", sql: "insert myisam", failing: "exec", failure: violation(),
			want: engine.ConstraintViolation, asked: "begin rollback catalog begin exec rollback", audited: "CONSTRAINT_VIOLATION partial",
		},
		{
			name: "or unknown", sql: "insert myisam", failing: "exec", failure: lost(),
			want: engine.OutcomeUnknown, asked: "begin rollback catalog begin exec rollback", audited: "OUTCOME_UNKNOWN partial",
		},
		{
			name: "but not if the catalog changed just before", sql: "insert myisam", failing: "exec", failure: engine.ErrStale,
			want: engine.Busy, asked: "begin rollback catalog begin exec rollback", audited: "BUSY",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBench(t)
			b.engine.fail(c.failing, c.failure)
			if _, err := b.write(t.Context(), c.sql, policy.WriteRequest{}, nil); codeOf(err) != c.want {
				t.Errorf("got %v, want %q", err, c.want)
			}
			b.wantAsked("connect " + c.asked)
			b.wantOutcomes("started", c.audited)
		})
	}
}

func TestStepsEndAtTheFirstFailure(t *testing.T) {
	for _, c := range []struct {
		name, failing  string
		failure        error
		want           engine.Code
		asked, audited string
	}{
		{name: "two sound ones", asked: "commit begin exec commit", audited: "ok 2"},
		{
			name: "a stale catalog starts only that one over", failing: "exec", failure: engine.ErrStale,
			asked: "commit begin exec rollback begin catalog exec commit", audited: "ok 2",
		},
		{
			name: "a lost connection is not made again", failing: "begin", failure: lost(),
			want: engine.Unavailable, asked: "commit begin", audited: "DATABASE_UNAVAILABLE 1 partial",
		},
		{
			name: "a lost commit", failing: "commit", failure: lost(),
			want: engine.OutcomeUnknown, asked: "commit begin exec commit", audited: "OUTCOME_UNKNOWN 1 partial",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBench(t)
			b.engine.fail(c.failing, nil, c.failure)
			_, err := b.write(t.Context(), "update a; update b", policy.WriteRequest{Stepwise: true}, nil)
			if codeOf(err) != c.want {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if failure, failed := errors.AsType[*Failure](err); failed && !bytes.Contains(failure.Text(), []byte(`"applied":1`)) {
				t.Errorf("the reply is %s", failure.Text())
			}
			b.wantAsked("connect catalog begin exec " + c.asked)
			b.wantOutcomes("started", c.audited)
		})
	}
}

func TestNothingLastsUntilCommit(t *testing.T) {
	declined := engine.Errorf(engine.StatementRefused, "declined")
	decline := func(*Change) error { return declined }

	t.Run("a call that ends after the preview", func(t *testing.T) {
		b := newBench(t)
		if _, err := b.write(t.Context(), "update a", policy.WriteRequest{}, decline); !errors.Is(err, declined) {
			t.Error(err)
		}
		b.wantAsked("connect begin exec rollback")
		b.wantOutcomes("started", "STATEMENT_REFUSED 1")
	})
	t.Run("a statement that cannot roll back", func(t *testing.T) {
		b := newBench(t)
		if _, err := b.write(t.Context(), "insert myisam", policy.WriteRequest{}, decline); !errors.Is(err, declined) {
			t.Error(err)
		}
		b.wantAsked("connect begin rollback catalog begin rollback")
	})
	t.Run("a cancellation", func(t *testing.T) {
		b := newBench(t)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := b.write(ctx, "update a", policy.WriteRequest{}, func(*Change) error {
			cancel()
			return nil
		})
		if !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
		b.wantAsked("connect begin exec rollback")
		b.wantOutcomes("started", "cancelled 1")
	})
	t.Run("a dry run that a tool tries to commit", func(t *testing.T) {
		b := newBench(t)
		if _, err := b.write(t.Context(), "insert a", policy.WriteRequest{Dry: true}, nil); codeOf(err) != engine.Internal {
			t.Error(err)
		}
		b.wantAsked("connect begin exec rollback")
	})
}

func TestCountsOfAWrite(t *testing.T) {
	exact := func(affected, overwritten int64) engine.Count {
		return engine.Count{Affected: affected, Overwritten: overwritten, Exact: true}
	}
	bound := func(affected int64) engine.Count { return engine.Count{Affected: affected, Overwritten: affected} }
	tally := func(indirect int64, counts ...engine.Count) engine.Tally {
		return engine.Tally{Counts: counts, Indirect: indirect}
	}
	type counts struct {
		Statements         []int64
		Existing, Indirect int64
		Inexact            bool
	}
	for _, c := range []struct {
		name, sql string
		tallies   []engine.Tally
		// rowCounts, if set, are those of an engine that cannot count overwrites.
		rowCounts []int64
		want      counts
		asked     string
	}{
		{
			name: "neighbours share a batch", sql: "insert a; update b; delete a", tallies: []engine.Tally{tally(0, exact(7, 0), exact(2, 2), exact(3, 3))},
			want: counts{Statements: []int64{7, 2, 3}, Existing: 5}, asked: "exec",
		},
		{
			name: "cascades and triggers count", sql: "delete a", tallies: []engine.Tally{tally(40, exact(2, 2))},
			want: counts{Statements: []int64{2}, Existing: 42, Indirect: 40}, asked: "exec",
		},
		{
			name: "a row can displace several", sql: "upsert a", tallies: []engine.Tally{tally(0, exact(1, 3))},
			want: counts{Statements: []int64{1}, Existing: 3, Indirect: 2}, asked: "exec",
		},
		{
			name: "a guess stays a guess", sql: "upsert a", tallies: []engine.Tally{tally(0, bound(5))},
			want: counts{Statements: []int64{5}, Existing: 5, Inexact: true}, asked: "exec",
		},
		{
			name: "growth tells the new rows of upserts", sql: "upsert a; upsert a", tallies: []engine.Tally{tally(0, bound(5), bound(4))}, rowCounts: []int64{10, 16},
			want: counts{Statements: []int64{5, 4}, Existing: 3}, asked: "count exec count",
		},
		{
			name: "a table that shrinks has lost more", sql: "upsert a", tallies: []engine.Tally{tally(0, bound(1))}, rowCounts: []int64{10, 8},
			want: counts{Statements: []int64{1}, Existing: 3, Indirect: 2}, asked: "count exec count",
		},
		{
			name: "each table's growth is counted apart", sql: "upsert a; upsert b; insert b",
			tallies: []engine.Tally{tally(0, bound(5)), tally(0, bound(4)), tally(0, exact(9, 0))}, rowCounts: []int64{10, 15, 20, 20},
			want: counts{Statements: []int64{5, 4, 9}, Existing: 4}, asked: "count exec count count exec count exec",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newBench(t)
			b.engine.tallies = c.tallies
			b.engine.rowCounts = c.rowCounts
			b.engine.blindToOverwrites = c.rowCounts != nil
			change, err := b.write(t.Context(), c.sql, policy.WriteRequest{}, nil)
			if err != nil {
				t.Fatal(err)
			}
			got := counts{Statements: change.Statements, Existing: change.Reach.Existing, Indirect: change.Indirect, Inexact: !change.Exact}
			if !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
			b.wantAsked("connect begin " + c.asked + " commit")
		})
	}
}

func TestAReachPastTheLimitIsRolledBack(t *testing.T) {
	b := newBench(t)
	b.engine.tallies = []engine.Tally{{Counts: []engine.Count{{Affected: 1, Overwritten: 1, Exact: true}}, Indirect: 100}}
	if _, err := b.write(t.Context(), "delete a", policy.WriteRequest{}, nil); codeOf(err) != engine.TooManyRows {
		t.Error(err)
	}
	b.wantAsked("connect begin exec rollback")
	b.wantOutcomes("started", "TOO_MANY_ROWS 101")
}

func TestAnErrorHasItsPlaceInTheScript(t *testing.T) {
	b := newBench(t)
	b.engine.blindToOverwrites = true
	b.engine.rowCounts = []int64{0, 1}
	b.engine.fail("exec", nil, &engine.Error{Code: engine.ConstraintViolation, Statement: 2})
	_, err := b.write(t.Context(), "upsert a; insert a; insert b", policy.WriteRequest{}, nil)
	shown, _ := errors.AsType[*engine.Error](err)
	if shown.Statement != 3 || shown.Position != len("upsert a; insert a; i") {
		t.Errorf("statement %d at %d", shown.Statement, shown.Position)
	}
}
