package result

import (
	"encoding/json"

	"sqlward/internal/engine"
)

type errorReply struct {
	Error   errorBody       `json:"error"`
	Applied *int            `json:"applied,omitempty"`
	ByTable json.RawMessage `json:"by_table,omitempty"`
	Plan    string          `json:"plan,omitempty"`
	Notes   []string        `json:"notes,omitempty"`
}

type errorBody struct {
	Code      engine.Code `json:"code"`
	Message   string      `json:"message"`
	Hint      string      `json:"hint,omitempty"`
	Position  int         `json:"position,omitempty"`
	Statement int         `json:"statement,omitempty"`
	SQLState  string      `json:"sqlstate,omitempty"`
}

// Error returns the reply for a failed call, within maxBytes.
func Error(err *engine.Error, outcome Outcome, maxBytes int) []byte {
	for size := maxBytes; ; size = size * 3 / 4 {
		reply := Marshal(errorReply{
			Error: errorBody{
				Code:      err.Code,
				Message:   Shorten(err.Message, min(size, MaxMessageBytes)),
				Hint:      Shorten(err.Hint, size),
				Position:  err.Position,
				Statement: err.Statement,
				SQLState:  err.SQLState,
			},
			Applied: outcome.Applied,
			ByTable: outcome.ByTable,
			Plan:    Shorten(outcome.Plan, size),
			Notes:   outcome.Notes,
		})
		if len(reply) <= maxBytes || size == 0 {
			return reply
		}
		outcome.ByTable = nil
		if size < maxBytes/2 && len(outcome.Notes) > 1 {
			outcome.Notes = outcome.Notes[1:]
		}
	}
}

// MaxMessageBytes keeps a database that quotes a whole value in its error from flooding the agent.
const MaxMessageBytes = 2000
