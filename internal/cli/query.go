package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sqlward/internal/app"
	"sqlward/internal/chart"
	"sqlward/internal/config"
	"sqlward/internal/engine/address"
	"sqlward/internal/export"
	"sqlward/internal/gateway"
	"sqlward/internal/lazy"
	"sqlward/internal/policy"
	"sqlward/internal/result"
	"sqlward/internal/tools"
)

type queryCommand struct {
	Words      []string `arg:"" optional:"" sep:"none" name:"DATABASE SQL" help:"Without SQL, or with -, it is read from stdin. With --config, DATABASE is a name from the file."`
	JSON       bool     `env:"-" help:"Print the reply as an agent gets it."`
	Parameters string   `env:"-" placeholder:"JSON" help:"Values for the placeholders."`
	Limit      uint32   `env:"-" help:"Rows to show."`
	Offset     uint32   `env:"-" help:"Rows to skip."`
	Explain    bool     `env:"-" help:"Also show the plan."`
	Output     string   `env:"-" placeholder:"FILE" help:"Write the whole result to a new .csv, .xlsx, .parquet or .jsonl file, or its chart to a .png or .svg."`
	Chart      string   `env:"-" placeholder:"KIND" help:"For such a chart: line, bar or scatter. By default the first column decides."`
}

func (c *queryCommand) Run(ctx context.Context, p *program) error {
	targets, sql, err := c.split(p)
	if err != nil {
		return usageError{err}
	}
	query := &tools.Query{
		SQL:        sql,
		Parameters: gateway.Parameters{JSON: []byte(c.Parameters)},
		Page:       gateway.PageRequest{Limit: int(c.Limit), Offset: int64(c.Offset), Explain: c.Explain},
	}
	if _, isPicture := chart.Formats[export.Extension(c.Output)]; c.Chart != "" && !isPicture {
		return usageError{errors.New("--chart needs --output with a .png or .svg file")}
	}
	deliver := c.toStdout(p)
	if c.Output != "" {
		deliver, err = c.toFile(p)
		if err != nil {
			return usageError{err}
		}
	}
	targets = p.keepOnly(targets)
	p.quieten()
	return p.withTargets(targets, func(a *app.App) error {
		if len(a.Databases()) > 1 {
			return usageError{errors.New("name one DATABASE, and put the SQL in quotes")}
		}
		return deliver(ctx, tools.Origin{Caller: "sqlward query", Databases: a.Databases()}, query)
	})
}

func (c *queryCommand) toStdout(p *program) delivery {
	_, chosen := p.given["format"]
	asTable := !c.JSON && (!chosen || p.config.Default.Gateway.Format == result.Table)
	return func(ctx context.Context, from tools.Origin, query *tools.Query) error {
		if !asTable {
			return showText(tools.Run(ctx, from, query))
		}
		query.Page.Format = result.Rows
		query.Page.KeepValues = true
		return showTable(tools.Run(ctx, from, query))
	}
}

// keepOnly drops from the configuration all but the database that is asked for. It returns the targets that are not names from the file.
func (p *program) keepOnly(targets []string) []string {
	c := &p.config
	c.Queries = nil
	c.Tools = nil
	c.Tokens = nil
	c.Exports.Path = ""
	if len(targets) == 0 {
		return nil
	}
	c.Default.Targets = nil
	c.Databases = slices.DeleteFunc(c.Databases, func(db config.Database) bool { return !strings.EqualFold(db.Gateway.Name, targets[0]) })
	if len(c.Databases) > 0 {
		return targets[1:]
	}
	return targets
}

// startsAsAddress matches the start of a URL or a connection string, which no statement has.
var startsAsAddress = lazy.Regexp(`(?i)^[\s"']*((export|psql|data|user) +["']?)?\w[\w.+@-]*\s*[:=]`)

// split takes a lone word for the SQL if the database is named elsewhere, and otherwise for the DATABASE.
func (c *queryCommand) split(p *program) (targets []string, sql string, err error) {
	targets = c.Words
	sql = "-"
	variable := os.Getenv("SQLWARD_DATABASE")
	namedElsewhere := variable != "" || len(p.config.Default.Targets) > 0 || len(p.config.Databases) == 1 && (len(targets) == 0 || !strings.EqualFold(targets[0], p.config.Databases[0].Gateway.Name))
	if last := len(targets) - 1; last > 0 || last == 0 && namedElsewhere {
		sql = targets[last]
		targets = targets[:last]
	}
	if len(targets) == 0 && variable != "" {
		targets = []string{variable}
	}
	if startsAsAddress().MatchString(sql) && address.HoldsSecret(sql) {
		// As SQL, it would go to the audit log.
		return nil, "", errors.New("a DATABASE stands where the SQL should; put the SQL last, or - to read it from stdin")
	}
	if sql != "-" {
		return targets, sql, nil
	}
	if stdinIsTerminal() {
		return nil, "", errors.New(`give the SQL, as in: sqlward query shop.db "SELECT 1"`)
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop)), policy.MaxSQLBytes+1))
	return targets, string(text), err
}

// showText prints a reply as an agent gets it.
func showText(reply tools.Result, err error) error {
	if failure, ok := errors.AsType[*gateway.Failure](err); ok {
		fmt.Println(string(failure.Text()))
		return shownError{failure}
	}
	if err != nil {
		return err
	}
	_, err = fmt.Println(string(reply.Text()))
	return err
}

// showTable prints a reply for a person.
func showTable(page *result.Finished, err error) error {
	if err != nil {
		return forPerson(err)
	}
	_, err = os.Stdout.WriteString(terminalTable(page))
	return err
}

// forPerson puts a failed call's code and position in its message.
func forPerson(err error) error {
	failure, ok := errors.AsType[*gateway.Failure](err)
	if !ok {
		return err
	}
	shown := *failure.Shown
	shown.Message = string(shown.Code) + ": " + result.Shorten(shown.Message, result.MaxMessageBytes)
	if shown.Position > 0 {
		shown.Message += fmt.Sprintf(" (at character %d)", shown.Position)
	}
	return &shown
}
