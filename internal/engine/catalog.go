package engine

import (
	"cmp"
	"slices"
	"strings"
)

// A Catalog is a database's tables and functions at one moment. It does not change once an engine returns it.
type Catalog struct {
	// Version changes whenever the rest does.
	Version string
	// Partial is true of an excerpt, which may lack any table.
	Partial bool
	// HasShadowed is true if a system table is left out, because one of the owner's has its full name.
	HasShadowed bool
	// SearchPath lists the schemas in which an unqualified name is sought.
	SearchPath    []string
	DefaultSchema string
	// HomeCatalog is that of the engine's Info.
	HomeCatalog string
	// IgnoreCase is true when names that differ in ASCII case are the same name.
	IgnoreCase bool
	// ExactTables is true when that holds of columns and functions, but not of tables and schemas.
	ExactTables bool
	// Confined is true when the other schemas are other people's databases, which only a pattern with a schema exposes.
	Confined bool
	// PureFunctions, if set, are the only ones that may be left out of the catalog. Any other is Unsafe.
	PureFunctions NameSet
	// SystemSchemas are those of the server, or of its host.
	SystemSchemas NameSet
	// SystemColumns are those that any table may have without listing them.
	SystemColumns NameSet
	// KeysFireTriggers is false when the rows that a foreign key changes fire none.
	KeysFireTriggers bool
	// TalliesCascades is true when an engine that is BlindToKeys does count the rows that foreign keys change.
	TalliesCascades bool
	// DropsFilters is true when the planner can lose the WHERE of an IN's subquery, unless MySQL's hints steer it.
	DropsFilters bool
	// Blind, if set, tells the owner how to let the account see the foreign keys that it may be missing.
	Blind string
	// IsSystemName reports whether a name is that of a table which --allow must name, or that hiding anything hides.
	// Its answer does not depend on what the owner has made. It may be nil.
	IsSystemName func(*Catalog, Name) bool
	// PassedOver names the files and folders that make no table.
	PassedOver []string
	// Private is the engine's own.
	Private any

	tables    []*Table
	byName    map[Name]*Table
	functions map[string][]*Function
	types     map[Name]*Table
	indexes   map[Name]*Table
	backlinks backlinks
}

// Fold returns the form of an identifier under which equal names compare equal.
func (c *Catalog) Fold(name string) string {
	if !c.IgnoreCase {
		return name
	}
	return LowerASCII(name)
}

// LowerASCII folds case as SQL engines do for identifiers: ASCII letters only.
func LowerASCII(name string) string {
	var lowered []byte
	for i := range len(name) {
		if c := name[i]; 'A' <= c && c <= 'Z' {
			if lowered == nil {
				lowered = []byte(name)
			}
			lowered[i] = c + ('a' - 'A')
		}
	}
	if lowered == nil {
		return name
	}
	return string(lowered)
}

func (c *Catalog) key(name Name) Name {
	if c.ExactTables {
		return name
	}
	return Name{c.Fold(name.Schema), c.Fold(name.Name)}
}

// InHome gives a schema that is written without its catalog the home one, if there are catalogs.
func (c *Catalog) InHome(schema string) string {
	if c.HomeCatalog == "" || strings.Contains(schema, ".") {
		return schema
	}
	return c.HomeCatalog + "." + schema
}

// Outside reports whether a schema is another database of a confined catalog's server. Without a default schema, all the home catalog is inside.
func (c *Catalog) Outside(schema string) bool {
	if c.HomeCatalog != "" && c.DefaultSchema == "" {
		return !strings.HasPrefix(schema, c.HomeCatalog+".")
	}
	return c.Confined && c.key(Name{Schema: schema}) != c.key(Name{Schema: c.DefaultSchema})
}

// AddTable records a table under its own name, and any aliases that are free.
func (c *Catalog) AddTable(table *Table, aliases ...Name) {
	if c.byName == nil {
		c.byName = map[Name]*Table{}
	}
	c.tables = append(c.tables, table)
	c.byName[c.key(table.QualifiedName())] = table
	for _, alias := range aliases {
		if c.byName[c.key(alias)] == nil {
			c.byName[c.key(alias)] = table
		}
	}
}

// AddFunction records one overload of a function.
func (c *Catalog) AddFunction(function *Function) {
	if c.functions == nil {
		c.functions = map[string][]*Function{}
	}
	name := c.Fold(function.Name)
	c.functions[name] = append(c.functions[name], function)
}

// AddType records a type, with the table whose rows it describes, or nil.
func (c *Catalog) AddType(name Name, rowsOf *Table) {
	if c.types == nil {
		c.types = map[Name]*Table{}
	}
	c.types[c.key(name)] = rowsOf
}

// AddIndex records the table that an index is on.
func (c *Catalog) AddIndex(name string, table *Table) {
	if c.indexes == nil {
		c.indexes = map[Name]*Table{}
	}
	c.indexes[c.key(Name{table.Schema, name})] = table
}

// Index returns the table that the named index is on, or nil.
func (c *Catalog) Index(name Name) *Table {
	table, _ := c.search(c.indexes, name)
	return table
}

// Tables returns every table, in the order added.
func (c *Catalog) Tables() []*Table { return c.tables }

// Table resolves a name as the engine would. It returns nil if there is no such table.
func (c *Catalog) Table(name Name) *Table {
	table, _ := c.search(c.byName, name)
	return table
}

// TableOnPath is Table for a bare name under another search path.
func (c *Catalog) TableOnPath(name string, searchPath []string) *Table {
	for _, schema := range searchPath {
		if table := c.Table(Name{Schema: schema, Name: name}); table != nil {
			return table
		}
	}
	return nil
}

// Same reports whether two names are one, where a bare name is in the default schema.
func (c *Catalog) Same(a, b Name) bool {
	a.Schema = cmp.Or(a.Schema, c.DefaultSchema)
	b.Schema = cmp.Or(b.Schema, c.DefaultSchema)
	return c.key(a) == c.key(b)
}

// Routines returns the names of the owner's functions, sorted.
func (c *Catalog) Routines() []string {
	var names []string
	for _, overloads := range c.functions {
		for _, function := range overloads {
			if function.Routine {
				names = append(names, Name{Schema: function.Schema, Name: function.Name}.String())
			}
		}
	}
	slices.Sort(names)
	return names
}

// Type resolves a type name to the table whose rows it describes, if any.
func (c *Catalog) Type(name Name) (rowsOf *Table, found bool) { return c.search(c.types, name) }

// SchemaOfType returns the schema in which a type name is found, or else the one in which it would be made.
func (c *Catalog) SchemaOfType(name Name) string {
	for _, schema := range c.SearchPath {
		if _, found := c.types[c.key(Name{schema, name.Name})]; found && name.Schema == "" {
			return schema
		}
	}
	return cmp.Or(name.Schema, c.DefaultSchema)
}

// Shadows reports whether a table, a type or an index of the owner's stands before another of its name on the search path.
// Dropping or moving the first would make its name mean the second.
func (c *Catalog) Shadows() bool {
	for _, names := range []map[Name]*Table{c.byName, c.types, c.indexes} {
		for name := range names {
			at := slices.Index(c.SearchPath, name.Schema)
			if at >= 0 && !c.SystemSchemas[name.Schema] && slices.ContainsFunc(c.SearchPath[at+1:], c.holding(name.Name)) {
				return true
			}
		}
	}
	return c.HasShadowed
}

// holding returns a test of whether a schema has anything of a name.
func (c *Catalog) holding(name string) func(schema string) bool {
	return func(schema string) bool {
		key := c.key(Name{schema, name})
		_, isType := c.types[key]
		return isType || c.byName[key] != nil || c.indexes[key] != nil
	}
}

func (c *Catalog) search(in map[Name]*Table, name Name) (*Table, bool) {
	name = c.key(name)
	if name.Schema != "" {
		table, found := in[Name{c.InHome(name.Schema), name.Name}]
		return table, found
	}
	for _, schema := range c.SearchPath {
		if table, found := in[c.key(Name{schema, name.Name})]; found {
			return table, true
		}
	}
	return nil, false
}

// Functions returns every overload that a call could mean.
func (c *Catalog) Functions(call Call) []*Function {
	name := Name{c.Fold(call.Name.Schema), c.Fold(call.Name.Name)}
	var found []*Function
	for _, function := range c.functions[name.Name] {
		inScope := call.AnySchema || c.Fold(function.Schema) == name.Schema ||
			name.Schema == "" && slices.Contains(c.SearchPath, function.Schema)
		if inScope && function.Arity.fits(call) && function.InFrom == call.InFrom {
			found = append(found, function)
		}
	}
	if found == nil && c.PureFunctions != nil && (name.Schema != "" || !c.PureFunctions[name.Name]) {
		return []*Function{{Schema: call.Name.Schema, Name: call.Name.Name}}
	}
	return found
}
