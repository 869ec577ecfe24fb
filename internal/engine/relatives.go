package engine

import (
	"slices"
	"strings"
	"sync"
)

// backlinks lead from a table to those that point to it. They are found when first needed, by when a catalog is complete.
type backlinks struct {
	once                sync.Once
	children, referrers map[*Table][]*Table
}

func (c *Catalog) links() *backlinks {
	l := &c.backlinks
	l.once.Do(func() {
		l.children, l.referrers = map[*Table][]*Table{}, map[*Table][]*Table{}
		for _, table := range c.tables {
			for _, parent := range table.Parents {
				l.children[parent] = append(l.children[parent], table)
			}
			for _, key := range table.ForeignKeys {
				l.referrers[key.Target] = append(l.referrers[key.Target], table)
			}
		}
	})
	return l
}

// Children returns the tables that have the given one among their Parents.
func (c *Catalog) Children(table *Table) []*Table { return c.links().children[table] }

// Cascades returns the tables into which foreign keys can carry a Delete or an Update of the given one.
// columns, if any, are the only ones that change.
func (c *Catalog) Cascades(table *Table, op Operation, columns []string) []*Table {
	var reached []*Table
	seen := map[*Table]bool{}
	var follow func(from *Table, columns []string, ops ...Operation)
	follow = func(from *Table, columns []string, ops ...Operation) {
		changes := func(referenced string) bool {
			return columns == nil || slices.ContainsFunc(columns, func(name string) bool { return strings.EqualFold(name, referenced) || c.SystemColumns[c.Fold(name)] })
		}
		acts := func(key ForeignKey) bool {
			return key.Target == from && slices.ContainsFunc(ops, key.actsOn) && slices.ContainsFunc(key.References, changes)
		}
		for _, other := range c.links().referrers[from] {
			if !seen[other] && slices.ContainsFunc(other.ForeignKeys, acts) {
				reached, seen[other] = append(reached, other), true
				follow(other, nil, op, Update)
			}
		}
	}
	follow(table, columns, op)
	return reached
}

func (k *ForeignKey) actsOn(op Operation) bool {
	action := k.OnUpdate
	if op == Delete {
		action = k.OnDelete
	}
	return action != "" && action != "restrict"
}
