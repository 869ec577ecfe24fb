// Package trino serves a Trino cluster, for reads alone.
//
// It has no parser. It finds a statement's tables among its tokens and writes out their full names, and the server,
// which is given no catalog or schema, can resolve no other. The server then tells what the query has read, and that is checked too.
package trino

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/address"
	"sqlward/internal/engine/route"
	"sqlward/internal/engine/sqltext"
)

// Driver accepts trino:// URLs.
var Driver = engine.Driver{Accepts: func(target string) bool { return address.HasScheme(target, "trino") }, Remote: true, Open: open}

// Syntax is Trino's. It has no use of its own for $, so $1 can be a placeholder too.
var Syntax = sqltext.Syntax{
	ReturnEndsComment: true,
	NameQuotes:        `"`,
	Sigils:            "?$",
	Catalogs:          true,
	Reserved:          func(word string) bool { return reserved[word] },
}

var reserved = engine.NewNameSet(`alter and as auto between by case cast constraint create cross cube current_catalog current_date current_path
	current_role current_schema current_time current_timestamp current_user deallocate delete describe distinct drop else end escape except exists
	extract false for from full group grouping having in inner insert intersect into is join json_array json_exists json_object json_query json_table
	json_value left like listagg localtime localtimestamp natural normalize not null on or order outer prepare recursive right rollup select skip
	table then trim true uescape union unnest using values when where with`)

// overhead is about the most that a cluster takes for a query which reads next to nothing.
const overhead = time.Second

type database struct {
	home
	options engine.Options
	route   *route.Route
	client  *client
	views   viewCache
}

// A home is where names resolve. Its schema may be "".
type home struct {
	catalog, schema string
}

// fullSchema is a schema as the catalog has it.
func fullSchema(catalog, schema string) string { return catalog + "." + schema }

func open(targets []string, options engine.Options) (engine.Engine, error) {
	target, err := readTarget(targets[0], options)
	if err != nil {
		return nil, err
	}
	d := &database{home: target.home, options: options, route: route.New(options.Route)}
	d.schema = strings.ToLower(cmp.Or(options.Schema, d.schema))
	d.client, err = newClient(target, d.route, options.MaxScan)
	return d, err
}

func (d *database) Close() {
	d.client.transport.next.CloseIdleConnections()
	d.route.Close()
}

func (d *database) Info() engine.Info {
	return engine.Info{
		Name: cmp.Or(d.schema, d.catalog),
		Pitfalls: "Types are strict: write DATE '2025-01-31', and CAST text to compare it with a number. Integer division drops the remainder. " +
			"GROUP BY takes no alias. Filter on partition columns, and name only the columns that you need.",
		Dialect:      "Trino",
		Placeholders: "?",
		Syntax:       Syntax,
		SortKey:      sortKey,
		// Any comparison may cast its column.
		ComparesUncast: func(string, engine.ValueKind) bool { return false },
		Shared:         true,
		HomeCatalog:    d.catalog,
		Overhead:       overhead,
		Location:       d.route.Locate("trino://" + d.client.transport.base.Host + "/" + fullSchema(d.catalog, d.schema)),
		Awaited:        d.route.Awaited,
		Values:         valueForms,
	}
}

// sortKey gives none for a type that has no order, or whose order fails on a NULL within it.
func sortKey(place int, _, columnType string) string {
	if family := engine.FamilyOf(columnType); family == engine.JSONFamily || family == engine.OtherFamily && !orderedOthers[columnType] {
		return ""
	}
	return strconv.Itoa(place)
}

var orderedOthers = map[string]bool{"uuid": true, "ipaddress": true, "unknown": true, "interval day to second": true, "interval year to month": true}

func (d *database) Inspect(_ context.Context, sql string) ([]engine.Statement, error) {
	return d.inspect(sql), nil
}

// Connect proves the address and the login. A connection holds nothing on the server.
func (d *database) Connect(ctx context.Context) (engine.Conn, error) {
	if _, err := d.route.Password(ctx, d.client.transport.secret); err != nil {
		return nil, err
	}
	return &conn{d}, d.client.inTransaction(ctx, func(*session) error { return nil })
}
