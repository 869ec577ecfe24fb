// Package mysql serves MySQL and MariaDB.
package mysql

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sqlc-dev/marino/parser"

	"sqlward/internal/engine"
	"sqlward/internal/engine/address"
	"sqlward/internal/engine/mysql/wire"
	"sqlward/internal/engine/route"
	"sqlward/internal/engine/sqltext"
)

// Driver accepts mysql:// URLs, in any spelling.
var Driver = engine.Driver{
	Accepts: func(target string) bool { return address.HasScheme(target, "mysql") },
	Remote:  true,
	Open:    open,
}

// Syntax is that of a session whose sql_mode has nothing that changes how SQL is read.
var Syntax = sqltext.Syntax{
	HashComments:        true,
	SpaceAfterDashes:    true,
	Backslashes:         true,
	DoubleQuotedStrings: true,
	DollarStartsName:    true,
	LooseOperators:      []string{"xor", "|", ":"}, // XOR, || and :=
	UsingRepeatsTable:   true,
	NameQuotes:          "`",
	Sigils:              "?",
	Reserved:            func(word string) bool { return reservedWords()[word] },
}

var reservedWords = sync.OnceValue(func() engine.NameSet {
	words := engine.NameSet{}
	for _, keyword := range parser.Keywords {
		words[strings.ToLower(keyword.Word)] = keyword.Reserved
	}
	return words
})

const dialectTips = "Backticks quote a name, and double quotes make a string. || means OR, so use CONCAT. Text mostly compares without case. " +
	"There is no FULL JOIN. The session's time zone is UTC."

type database struct {
	name    string
	options engine.Options
	config  *wire.Config
	route   *route.Route
	// transactionsRead is when innodb_trx was last read, in nanoseconds of Unix time.
	transactionsRead atomic.Int64
}

func open(targets []string, options engine.Options) (engine.Engine, error) {
	config, err := parseURL(targets[0])
	if err != nil {
		return nil, err
	}
	config.Database = cmp.Or(options.Schema, config.Database)
	if config.Database == "" {
		return nil, errors.New("the URL names no database; end it with /NAME")
	}
	return &database{name: config.Database, options: options, config: config, route: route.New(options.Route)}, nil
}

func (d *database) Close() { d.route.Close() }

// logIn uses a new password, if a command gives them.
func (d *database) logIn(ctx context.Context) (*wire.Conn, error) {
	password, err := d.route.Password(ctx, d.config.Password)
	if err != nil {
		return nil, err
	}
	return d.logInWith(ctx, password)
}

func (d *database) logInWith(ctx context.Context, password string) (*wire.Conn, error) {
	config := *d.config
	config.Password = password
	socket, err := d.route.Dial(ctx, config.Network, config.Address)
	if err != nil {
		return nil, d.connectFailure(ctx, err)
	}
	link, err := wire.Connect(ctx, socket, &config)
	if err != nil {
		return nil, d.connectFailure(ctx, err)
	}
	return link, nil
}

func (d *database) Info() engine.Info {
	return engine.Info{
		Name:          d.name,
		Dialect:       "MySQL",
		Placeholders:  "?",
		Pitfalls:      dialectTips,
		Syntax:        Syntax,
		SortKey:       sortKey,
		Shared:        true,
		Excerpts:      true,
		BlindToKeys:   true,
		KeepsSettings: true,
		Location:      d.route.Locate("mysql://" + d.config.Address + "/" + d.name),
		Awaited:       d.route.Awaited,
		Values:        valueForms,
		Rows:          rowForms,
	}
}

func (d *database) Inspect(_ context.Context, sql string) ([]engine.Statement, error) {
	return inspect(sql, d.name)
}

func (d *database) Connect(ctx context.Context) (engine.Conn, error) {
	return d.connect(ctx, readOnly)
}

func (d *database) ConnectWriter(ctx context.Context) (engine.Writer, error) {
	c, err := d.connect(ctx, readWrite)
	return &writer{conn: c}, err
}

// sortKey orders text by a checksum too, since a collation may take different texts for equal.
// It orders a long value by the checksum alone, since a server sorts by only the start of one.
func sortKey(place int, name, columnType string) string {
	long := strings.HasSuffix(columnType, "text") || strings.HasSuffix(columnType, "blob") || columnType == "json" || columnType == "geometry"
	switch {
	case !long && !strings.HasSuffix(columnType, "char"):
		return strconv.Itoa(place)
	case name == "":
		return ""
	case long:
		return "CRC32(" + name + ")"
	default:
		return strconv.Itoa(place) + ", CRC32(" + name + ")"
	}
}
