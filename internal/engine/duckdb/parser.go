package duckdb

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"

	duck "github.com/duckdb/duckdb-go-bindings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// A parser is a connection to an empty DuckDB in this process, kept only to give parse trees, so that a locked file need not be opened for one.
type parser struct {
	*native
	serialize *statement
}

var (
	parserDatabase = sync.OnceValues(func() (duck.Database, error) {
		return openNative("", map[string]string{"threads": "1", "temp_directory": ""})
	})
	idleParsers = make(chan *parser, 4)
)

func withParser(use func(*parser) error) error {
	var p *parser
	select {
	case p = <-idleParsers:
	default:
		var err error
		if p, err = newParser(); err != nil {
			return err
		}
	}
	err := use(p)
	select {
	case idleParsers <- p:
	default:
		p.serialize.close()
		p.close()
	}
	return err
}

func newParser() (*parser, error) {
	db, err := parserDatabase()
	if err != nil {
		return nil, err
	}
	p := &parser{}
	if p.native, err = connectNative(db); err != nil {
		return nil, err
	}
	if err = p.exec("SET enable_external_access = false"); err == nil {
		p.serialize, err = p.prepare("SELECT json_serialize_sql($1::VARCHAR, skip_null := true, skip_empty := true, skip_default := true)")
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// A node is one object of a parse tree, whose shape varies with its type and DuckDB's version.
type node = map[string]any

// A parse is what json_serialize_sql says of a text. It has a tree only for queries.
type parse struct {
	ErrorType  string `json:"error_type"`
	Message    string `json:"error_message"`
	Position   string `json:"position"`
	Statements []struct {
		Node node `json:"node"`
	} `json:"statements"`
}

// parseQuery returns nil if text is well-formed, but anything other than one query.
func parseQuery(ctx context.Context, text string) (*parse, error) {
	var rows engine.Rows
	err := withParser(func(p *parser) error {
		return p.interruptible(ctx, func() error { return p.serialize.run([]engine.Value{engine.TextValue(text)}, &rows) })
	})
	if err != nil {
		return nil, err
	}
	var parsed parse
	if err := json.Unmarshal([]byte(rows[0][0]), &parsed); err != nil {
		return nil, engine.Errorf(engine.InvalidArgument, "the statement is too deep or too odd to check: %v", err)
	}
	if parsed.ErrorType != "" && parsed.ErrorType != "not implemented" {
		failure := engine.Errorf(engine.SQLError, "%s", parsed.Message)
		if offset, err := strconv.Atoi(parsed.Position); err == nil {
			failure.Position = sqltext.Position(text, offset)
		}
		return nil, failure
	}
	if len(parsed.Statements) != 1 {
		return nil, nil
	}
	return &parsed, nil
}
