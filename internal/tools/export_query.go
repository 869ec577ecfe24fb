package tools

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"
	"unicode"

	"sqlward/internal/engine"
	"sqlward/internal/export"
	"sqlward/internal/gateway"
	"sqlward/internal/result"
)

const (
	// ExportName is that of the tool which writes a result to a file.
	ExportName = "export_query"
	// ExportsPath is where an account fetches its files over HTTP.
	ExportsPath = "/exports/"
)

// ExportQuery writes the whole result of one read to a new file.
type ExportQuery struct {
	SQL        string
	Parameters gateway.Parameters
	File       string
	Folder     export.Folder
	// Readers are the databases that take the folder's files for tables.
	Readers Databases
	// Progress, if set, is told now and then how many rows have come.
	Progress func(rows int)
}

// Exports returns the tools that an export folder adds: none, if it has no path.
func Exports(folder export.Folder, readers Databases) []Tool {
	if folder.Path == "" {
		return nil
	}
	return []Tool{Of[*Exported](ExportQuery{Folder: folder, Readers: readers})}
}

// Exported tells of a finished file.
type Exported struct {
	Path      string   `json:"path"`
	RowCount  int      `json:"row_count"`
	Bytes     int64    `json:"bytes"`
	Escaped   int      `json:"escaped_cells,omitempty"`
	ElapsedMS float64  `json:"elapsed_ms"`
	Notes     []string `json:"notes,omitempty"`
}

// Text implements Result.
func (e *Exported) Text() []byte { return result.Marshal(e) }

// Declare implements Request.
func (e *ExportQuery) Declare(dialect Dialect) Declaration {
	return Declaration{
		Name:        ExportName,
		Description: "Write all rows of one read-only statement to a new file.",
		Arguments: []Argument{
			sqlArgument(&e.SQL),
			text("file", &e.File).required().described("Name ending in " + strings.Join(export.Extensions(), ", ")),
			parametersArgument(&e.Parameters.JSON, dialect),
		},
		OnlyAdds: true,
	}
}

// Subject implements Request.
func (e *ExportQuery) Subject() gateway.Subject { return gateway.Subject{SQL: e.SQL, File: e.File} }

// Run implements Request.
func (e *ExportQuery) Run(ctx context.Context, call *Call) (*Exported, error) {
	query, err := call.Parse(ctx, e.SQL, e.Parameters)
	if err != nil {
		return nil, err
	}
	draft, err := e.Folder.Of(call.Origin.Account).Begin(ctx, e.File)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	if call.Origin.Account == "" {
		if err := e.checkTableName(ctx); err != nil {
			return nil, err
		}
	}
	draft.Progress = e.Progress
	err = call.Use(ctx, gateway.AnyCatalog, func(s *gateway.Session) error {
		return s.Read(ctx, query, func() engine.Sink { return draft })
	})
	if err != nil {
		return nil, err
	}
	file, err := draft.Finish()
	if err != nil {
		return nil, err
	}
	call.Rows = file.RowCount
	return e.reply(call, file), nil
}

// checkTableName refuses a file whose table could want a name that is taken. The older table might then
// get another, and so slip out of the rules that hide it.
func (e *ExportQuery) checkTableName(ctx context.Context) error {
	stem := strings.TrimSuffix(e.File, filepath.Ext(e.File))
	for _, g := range e.Readers {
		names, err := g.TableNames(ctx)
		if err != nil {
			return err
		}
		for _, name := range names {
			if taken := bareName(name); taken == bareName(stem) || taken == bareName(e.File) {
				return engine.Errorf(engine.InvalidArgument, "%s would become a table, and its name is taken", e.File).WithHint("Choose another name.")
			}
		}
	}
	return nil
}

// bareName is the same for a file's name and its table's, which differ in case, in punctuation, and by a t_ before an awkward name.
func bareName(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number) })
	for len(words) > 0 && words[0] == "t" {
		words = words[1:]
	}
	return strings.Join(words, "_")
}

func (e *ExportQuery) reply(call *Call, file *export.File) *Exported {
	reply := &Exported{
		Path:      file.Path,
		RowCount:  file.RowCount,
		Bytes:     file.Bytes,
		Escaped:   file.Escaped,
		ElapsedMS: result.Milliseconds(call.Elapsed()),
		Notes:     append(file.Notes, call.Notes...),
	}
	if call.Origin.Account != "" {
		reply.Path = ExportsPath + url.PathEscape(e.File)
	}
	for len(reply.Notes) > 0 && len(reply.Text()) > call.Gateway.MaxBytes() {
		reply.Notes = reply.Notes[:len(reply.Notes)-1]
	}
	return reply
}
