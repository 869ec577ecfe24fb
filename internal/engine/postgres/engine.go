// Package postgres serves a PostgreSQL database, version 12 or later.
package postgres

import (
	"cmp"
	"context"
	"fmt"
	"net"

	"github.com/jackc/pgx/v5/pgconn"

	"sqlward/internal/engine"
	"sqlward/internal/engine/route"
	"sqlward/internal/engine/sqltext"
)

// Driver accepts libpq's two forms of connection string, and the URLs of other tools.
var Driver = engine.Driver{Accepts: accepts, Remote: true, Open: open}

// Syntax is PostgreSQL's with standard_conforming_strings on, which every connection makes sure of.
var Syntax = sqltext.Syntax{
	NestedComments:    true,
	ReturnEndsComment: true,
	DollarQuotes:      true,
	EscapeStrings:     true,
	NameQuotes:        `"`,
	Sigils:            "$",
	FoldsToLower:      true,
	Reserved:          reserved,
}

type database struct {
	config  *pgconn.Config
	options engine.Options
	route   *route.Route
}

func open(targets []string, options engine.Options) (engine.Engine, error) {
	config, schema, err := readTarget(targets[0])
	if err != nil {
		return nil, fmt.Errorf("cannot read the PostgreSQL connection string: %w", err)
	}
	options.Schema = cmp.Or(options.Schema, schema)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "sqlward")
	config.MaxProtocolMessageBodyLen = engine.MaxValueBytes
	config.BuildContextWatcherHandler = newCanceller
	d := &database{config: config, options: options, route: route.New(options.Route)}
	if d.route.Tunnelled() {
		config.DialFunc = d.route.Dial
	}
	if config.LookupFunc == nil {
		config.LookupFunc = d.lookUp
	}
	return d, nil
}

// lookUp leaves a name to the far end of any tunnel.
func (d *database) lookUp(ctx context.Context, host string) ([]string, error) {
	if d.route.Tunnelled() {
		return []string{host}, nil
	}
	return net.DefaultResolver.LookupHost(ctx, host)
}

func (d *database) Close() { d.route.Close() }

func (d *database) Info() engine.Info {
	return engine.Info{
		Name:         cmp.Or(d.config.Database, d.config.User),
		Pitfalls:     "Quote a name that has capitals. Integer division drops the remainder, so cast to numeric. Group dates with date_trunc, count subsets with FILTER, and match any case with ILIKE.",
		Dialect:      "PostgreSQL",
		Placeholders: "$1, $2",
		Syntax:       Syntax,
		SortKey:      sortKey,
		Shared:       true,
		Location:     d.route.Locate(fmt.Sprintf("postgres://%s:%d/%s", d.config.Host, d.config.Port, cmp.Or(d.config.Database, d.config.User))),
		Awaited:      d.route.Awaited,
		Values:       valueForms,
		Rows:         rowForms,
	}
}

func (*database) Inspect(_ context.Context, sql string) ([]engine.Statement, error) {
	return inspect(sql)
}

func (d *database) Connect(ctx context.Context) (engine.Conn, error) { return d.connect(ctx) }

func (d *database) connect(ctx context.Context) (*conn, error) {
	c, err := d.dial(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.setUp(ctx, d.options); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (d *database) dial(ctx context.Context) (*conn, error) {
	password, err := d.route.Password(ctx, d.config.Password)
	if err != nil {
		return nil, err
	}
	config := d.config.Copy()
	config.Password = password
	pg, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, d.connectFailure(ctx, err)
	}
	return &conn{pg: pg, user: config.User, prepared: map[string]*pgconn.StatementDescription{}}, nil
}

func (d *database) Seed(ctx context.Context, script string) error {
	c, err := d.dial(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	if d.options.Schema != "" {
		script = "SET LOCAL search_path = " + Syntax.Quote(d.options.Schema) + ";\n" + script
	}
	// The statements of one simple query are one transaction.
	return c.failure(ctx, c.pg.Exec(ctx, script).Close())
}
