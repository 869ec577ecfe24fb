package trino

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"sqlward/internal/engine"
)

// systemCatalog tells of the cluster, and of everyone's queries.
const systemCatalog = "system"

// connectors returns that of each catalog, by the catalog's name. This asks nothing of the databases behind them.
func (d *database) connectors(ctx context.Context) (map[string]string, error) {
	rows, err := d.client.rows(ctx, "SELECT catalog_name, connector_name FROM system.metadata.catalogs")
	connectors := map[string]string{}
	for _, row := range rows {
		connectors[row[0]] = row[1]
	}
	if err == nil && connectors[d.catalog] == "" {
		failure := engine.Errorf(engine.Unavailable, "Trino has no catalog %s for this user", d.catalog).WithHint("The owner should check the URL.")
		failure.Hop = engine.NameHop
		return nil, failure
	}
	return connectors, err
}

// wanted returns an empty listing for each catalog in which something could be exposed. No other catalog or schema is ever listed.
func (d *database) wanted(ctx context.Context, connectors map[string]string) ([]*listing, error) {
	patterns := append([]engine.SchemaPattern{{Schema: cmp.Or(d.schema, "*")}}, d.options.Schemas...)
	var listings []*listing
	for _, catalog := range slices.Sorted(maps.Keys(connectors)) {
		var schemas []string
		for _, pattern := range patterns {
			// A wildcard does not reach the cluster's own tables.
			named := strings.ToLower(cmp.Or(pattern.Catalog, d.catalog))
			if catalog == named || fits(named, catalog) && classOf(connectors[catalog], "") == engine.User {
				schemas = engine.Union(schemas, []string{strings.ToLower(pattern.Schema)})
			}
		}
		schemas, err := d.withoutWildcards(ctx, catalog, schemas)
		if err != nil {
			return nil, unreadable(ctx, err)
		}
		if len(schemas) > 0 {
			listings = append(listings, &listing{catalog: catalog, schemas: schemas})
		}
	}
	return listings, nil
}

func (d *database) withoutWildcards(ctx context.Context, catalog string, patterns []string) (schemas []string, err error) {
	if !strings.Contains(strings.Join(patterns, ""), "*") {
		return patterns, nil
	}
	rows, err := d.client.rows(ctx, "SHOW SCHEMAS FROM "+Syntax.Quote(catalog))
	for _, row := range rows {
		takes := func(pattern string) bool { return pattern == row[0] || fits(pattern, row[0]) && !ownSchemas[row[0]] }
		if slices.ContainsFunc(patterns, takes) {
			schemas = append(schemas, row[0])
		}
	}
	return schemas, err
}

var globEscapes = strings.NewReplacer(`\`, `\\`, "?", `\?`, "[", `\[`)

// fits takes a pattern in which * stands for any text.
func fits(pattern, name string) bool {
	matched, _ := path.Match(globEscapes.Replace(pattern), name)
	return matched
}
