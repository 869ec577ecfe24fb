package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"golang.org/x/term"
)

// overview fits one screen. A command's own --help lists every flag.
const overview = `sqlward lets an AI agent work with a SQL database, safely, over MCP.

  sqlward demo                                   tour a small shop database
  sqlward connect claude-code shop.db            print a client's configuration
  sqlward shop.db                                serve a file on stdio
  sqlward postgres://me@host/shop --allow-all    a server shows only what you allow
  sqlward --http :8777 --config sqlward.toml     serve a team
  sqlward check shop.db                          what is exposed, and what is hidden?
  sqlward query shop.db 'SELECT * FROM orders'   one guarded query, as a table
  sqlward history --writes --since 2h            what have agents done?
  sqlward approve [ID]                           agree to a write that waits
  sqlward undo ID                                take a write back

DATABASE is a SQLite or DuckDB file; CSV, TSV, Parquet or JSON files or a folder
of them; or a postgres://, mysql:// or libsql:// URL.

  --allow, --deny TABLE,...        expose only these tables, or hide these
  --deny-column TABLE.COLUMN,...   hide columns, such as '*.password'
  --write, --write-schema          let the agent change rows, or tables too
  --max-rows, --max-bytes, --timeout   limits: 10000 rows, 24000 bytes, 30s
  --version

"sqlward serve --help" lists every flag. Each has a variable: SQLWARD_MAX_ROWS.
"sqlward completion bash" (or zsh, or fish) prints shell completion.
`

func help(options kong.HelpOptions, ctx *kong.Context) error {
	if node := ctx.Selected(); node != nil && slices.Contains(ctx.Args, node.Name) {
		return kong.DefaultHelpPrinter(options, ctx)
	}
	_, err := fmt.Fprint(ctx.Stdout, overview)
	return err
}

func stdinIsTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (c *completionCommand) Run(ctx *kong.Context) error {
	var words []string
	_ = kong.Visit(ctx.Model, func(node kong.Visitable, next kong.Next) error {
		if flag, ok := node.(*kong.Flag); ok {
			words = append(words, "--"+flag.Name)
		} else if command, ok := node.(*kong.Node); ok && command.Type == kong.CommandNode {
			words = append(words, command.Name)
		}
		return next(nil)
	})
	for client := range clientFormats {
		words = append(words, client)
	}
	slices.Sort(words)
	_, err := fmt.Printf(map[string]string{
		"bash": "complete -o default -W '%s' sqlward\n",
		"zsh":  "_sqlward() { compadd -- %s; _files }\ncompdef _sqlward sqlward\n",
		"fish": "complete -c sqlward -a '%s'\n",
	}[c.Shell], strings.Join(slices.Compact(words), " "))
	return err
}
