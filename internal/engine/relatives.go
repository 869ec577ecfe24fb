package engine

import (
	"slices"
	"sync"
)

// backlinks lead from a table to those that point to it. They are found when first needed, by when a catalog is complete.
type backlinks struct {
	once      sync.Once
	children  map[*Table][]*Table
	referrers map[*Table][]Referrer
}

func (c *Catalog) links() *backlinks {
	l := &c.backlinks
	l.once.Do(func() {
		l.children = map[*Table][]*Table{}
		l.referrers = map[*Table][]Referrer{}
		for _, table := range c.tables {
			for _, parent := range table.Parents {
				l.children[parent] = append(l.children[parent], table)
			}
			for _, key := range table.ForeignKeys {
				l.referrers[key.Target] = append(l.referrers[key.Target], Referrer{table, key})
			}
		}
	})
	return l
}

// Children returns the tables that have the given one among their Parents.
func (c *Catalog) Children(table *Table) []*Table { return c.links().children[table] }

// A Referrer is a foreign key, seen from the table that it points to.
type Referrer struct {
	Table *Table
	ForeignKey
}

// Referrers returns the keys that point to a table.
func (c *Catalog) Referrers(table *Table) []Referrer { return c.links().referrers[table] }

// KeyColumns names the columns of a table's primary and foreign keys, and those that some referrers point to.
func (t *Table) KeyColumns(referrers []Referrer) []string {
	names := slices.Clone(t.PrimaryKey)
	for _, key := range t.ForeignKeys {
		names = append(names, key.Columns...)
	}
	for _, referrer := range referrers {
		names = append(names, referrer.References...)
	}
	return names
}

// Descendants returns a table, and those that hold a part of its rows.
func (c *Catalog) Descendants(table *Table) []*Table {
	found := []*Table{table}
	for i := 0; i < len(found); i++ {
		for _, child := range c.Children(found[i]) {
			if child.Kind != SequenceKind && !child.Storage {
				found = append(found, child)
			}
		}
	}
	return found
}

// Family returns a table, its descendants and its ancestors. A key or a trigger on any of them may apply to its rows.
func (c *Catalog) Family(table *Table) []*Table {
	ancestors := slices.Clone(table.Parents)
	for i := 0; i < len(ancestors); i++ {
		ancestors = append(ancestors, ancestors[i].Parents...)
	}
	return append(c.Descendants(table), ancestors...)
}
