package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

//go:embed schema.sql
var schema string

// A table is one of the shop's, with every value as text.
type table struct {
	name, columns string
	rows          engine.Rows
}

func (s *Shop) tables() []table {
	text := strconv.Itoa
	return []table{
		tableOf("customers", "name email country", s.Customers, func(c Customer) []string { return []string{c.Name, c.Email, c.Country} }),
		tableOf("products", "name category price", s.Products, func(p Product) []string { return []string{p.Name, p.Category, p.Price.String()} }),
		tableOf("orders", "customer_id status total_amount order_date", s.Orders, func(o Order) []string {
			return []string{text(o.CustomerID), o.Status, o.Total.String(), o.Date.Format(time.DateOnly)}
		}),
		tableOf("order_items", "order_id product_id quantity unit_price", s.Items, func(i Item) []string {
			return []string{text(i.OrderID), text(i.ProductID), text(i.Quantity), i.UnitPrice.String()}
		}),
	}
}

func tableOf[T any](name, columns string, records []T, values func(T) []string) table {
	t := table{name: name, columns: "id " + columns}
	for i, record := range records {
		t.rows = append(t.rows, append([]string{strconv.Itoa(i + 1)}, values(record)...))
	}
	return t
}

// Install creates the shop in one transaction, or verifies the one that is there. It changes no existing table.
func Install(ctx context.Context, e engine.Engine) (created bool, err error) {
	seeder, ok := e.(engine.Seeder)
	if !ok {
		return false, fmt.Errorf("the shop cannot be created in %s; a SQLite file or PostgreSQL will do", e.Info().Dialect)
	}
	tables := NewShop().tables()
	// Looking first spares a read-only account, and the server's log, a failed CREATE.
	if found, err := verify(ctx, e, tables); found {
		return false, err
	}
	err = seeder.Seed(ctx, script(tables))
	if err == nil {
		return true, nil
	}
	// Another run may have got there first.
	if found, mismatch := verify(ctx, e, tables); found {
		return false, mismatch
	}
	return false, fmt.Errorf("nothing was changed: %w", err)
}

func script(tables []table) string {
	var out strings.Builder
	out.WriteString(schema)
	for _, t := range tables {
		rows := make([]string, len(t.rows))
		for i, row := range t.rows {
			literals := make([]string, len(row))
			for j, value := range row {
				literals[j] = sqltext.Literal(value)
			}
			rows[i] = strings.Join(literals, ", ")
		}
		fmt.Fprintf(&out, "INSERT INTO %s VALUES (%s);\nANALYZE %[1]s;\n", t.name, strings.Join(rows, "),\n("))
	}
	return out.String()
}

// verify reports whether any of the shop's table names is taken, and if so whether the tables are the shop's.
// For a database that cannot be read, found is false: the attempt to create the tables then gives the reason.
func verify(ctx context.Context, e engine.Engine, tables []table) (found bool, err error) {
	conn, err := e.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	catalog, err := conn.Catalog(ctx, nil)
	if err != nil {
		return false, err
	}
	stored := func(t table) *engine.Table { return catalog.Table(engine.Name{Name: t.name}) }
	if !slices.ContainsFunc(tables, func(t table) bool { return stored(t) != nil }) {
		return false, nil
	}
	for _, t := range tables {
		if stored(t) == nil {
			return true, fmt.Errorf("nothing was changed: some of the shop's table names are taken, but there is no table %s", t.name)
		}
		var rows engine.Rows
		read := engine.Read{SQL: fmt.Sprintf("SELECT * FROM %s ORDER BY 1 LIMIT %d", t.name, len(t.rows)+1), Basis: engine.Basis{Catalog: catalog}}
		if err := conn.Read(ctx, read, &rows); err != nil {
			return true, err
		}
		if !t.matches(stored(t), rows) {
			return true, errors.New("nothing was changed: the table " + t.name + " is there and is not the shop's")
		}
	}
	return true, nil
}

func (t table) matches(stored *engine.Table, rows engine.Rows) bool {
	sameName := func(name string, column engine.Column) bool { return name == column.Name }
	return slices.EqualFunc(strings.Fields(t.columns), stored.Columns, sameName) &&
		slices.EqualFunc(t.rows, rows, func(want, got []string) bool { return slices.EqualFunc(want, got, sameValue) })
}

// sameValue allows for SQLite, which keeps 19.90 as the float 19.9.
func sameValue(want, got string) bool {
	wantNumber, wantErr := strconv.ParseFloat(want, 64)
	gotNumber, gotErr := strconv.ParseFloat(got, 64)
	return want == got || wantErr == nil && gotErr == nil && wantNumber == gotNumber
}
