package libsql

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/segmentio/encoding/json"

	"sqlward/internal/engine"
)

// The messages of a cursor, which Hrana 3 has added. Its reply is a pipelineReply without results, and then an entry on each line.
type (
	cursorRequest struct {
		Baton *string `json:"baton"`
		Batch batch   `json:"batch"`
	}
	cursorEntry struct {
		Type    string       `json:"type"`
		Columns []column     `json:"cols"`
		Row     []value      `json:"row"`
		Error   *serverError `json:"error"`
	}
)

// The steps of a read's cursor that give rows, and how many there are in all.
const (
	counterStep = 1
	readStep    = 2
	cursorSteps = 4
)

// readByCursor streams a result that one reply cannot hold. Where the server has no cursors, it fails as such a reply does.
func (c *conn) readByCursor(ctx context.Context, read engine.Read, sink engine.Sink) error {
	steps := enclosed("BEGIN", "ROLLBACK", []stmt{{read.SQL, encodeValues(read.Params)}})
	body, err := json.Marshal(cursorRequest{Batch: batch{steps}})
	if err != nil {
		return err
	}
	response, err := c.db.request(ctx, c.db.base.JoinPath("v3", "cursor"), body)
	if err != nil {
		return err
	}
	s := &stream{db: c.db}
	defer s.close(ctx)
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return errOversized()
	default:
		text, _ := io.ReadAll(io.LimitReader(response.Body, engine.MaxValueBytes)) // the status alone will do
		return c.db.httpFailure(response, text)
	}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, engine.MaxValueBytes)
	var opening pipelineReply
	if err := nextLine(ctx, lines, &opening); err != nil {
		return err
	}
	s.follow(&opening)
	return c.feedEntries(ctx, lines, read.Basis.Catalog.Version, sink)
}

// feedEntries takes a result for whole only once the last step has ended.
func (c *conn) feedEntries(ctx context.Context, lines *bufio.Scanner, version string, sink engine.Sink) error {
	var row []engine.Value
	var counter string
	for ended := 0; ended < cursorSteps; {
		var entry cursorEntry
		if err := nextLine(ctx, lines, &entry); err != nil {
			return err
		}
		switch {
		case entry.Error != nil:
			return c.db.statementFailure(entry.Error)
		case entry.Type == "step_end":
			ended++
		case entry.Type == "row" && ended == counterStep:
			counter = (&stmtResult{Rows: [][]value{entry.Row}}).scalar()
		case entry.Type == "step_begin" && ended == readStep:
			row = make([]engine.Value, len(entry.Columns))
			sink.Columns(resultColumns(entry.Columns))
		case entry.Type == "row" && ended == readStep:
			if err := decodeRow(row, entry.Row); err != nil || !sink.Row(row) {
				return err
			}
		}
		if ended == readStep && counter != version {
			return engine.ErrStale
		}
	}
	return nil
}

// nextLine takes the end of the reply for a lost connection.
func nextLine[T any](ctx context.Context, lines *bufio.Scanner, message *T) error {
	found := lines.Scan()
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return engine.TooLarge()
	}
	if !found || lines.Err() != nil {
		return networkFailure(ctx, cmp.Or(lines.Err(), io.ErrUnexpectedEOF))
	}
	if err := json.Unmarshal(lines.Bytes(), message); err != nil {
		return errNotHrana()
	}
	return nil
}
