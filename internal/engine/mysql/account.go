package mysql

import (
	"context"
	"path"
	"slices"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/lazy"
)

var (
	grantLine       = lazy.Regexp(`^GRANT (.+?) ON (\S+) TO `)
	grantedColumns  = lazy.Regexp(` \([^)]*\)`)
	writePrivileges = engine.NewNameSet("INSERT UPDATE DELETE REFERENCES TRIGGER")
	// usedPrivileges are no excess at any level. PROCESS spares listings a reading of the catalog.
	usedPrivileges = engine.NewNameSet("USAGE PROCESS")
)

// A grant is one line of SHOW GRANTS. Its level is "*.*", "`db`.*" or a table.
type grant struct {
	privileges []string
	level      string
}

type grants []grant

func (c *conn) grants(ctx context.Context) (grants, error) {
	rows, err := c.rows(ctx, 1, "SHOW GRANTS")
	var all grants
	for _, row := range rows {
		if match := grantLine().FindStringSubmatch(row[0]); match != nil {
			privileges := strings.Split(grantedColumns().ReplaceAllString(match[1], ""), ", ")
			all = append(all, grant{privileges: privileges, level: match[2]})
		}
	}
	return all, err
}

// likeToGlob turns the name of a database in a grant, which is a pattern, into one that path.Match takes.
var likeToGlob = strings.NewReplacer("`", "", `\_`, "_", `\%`, "%", "_", "?", "%", "*")

// give reports whether the account has a privilege on all of a database.
func (all grants) give(privilege, database string) bool {
	return slices.ContainsFunc(all, func(g grant) bool {
		pattern, whole := strings.CutSuffix(g.level, ".*")
		matches, _ := path.Match(likeToGlob.Replace(pattern), database)
		return whole && matches && (slices.Contains(g.privileges, privilege) || g.privileges[0] == "ALL PRIVILEGES")
	})
}

func (c *conn) Powers(ctx context.Context, writes bool) (powers []string, err error) {
	all, err := c.grants(ctx)
	for _, g := range all {
		excess := slices.DeleteFunc(g.privileges, func(privilege string) bool {
			needed := privilege == "SELECT" || privilege == "SHOW VIEW" || writes && writePrivileges[privilege]
			return usedPrivileges[privilege] || writes && privilege == "REFERENCES" || needed && g.level != "*.*"
		})
		if len(excess) > 0 {
			powers = append(powers, "has "+strings.Join(excess[:min(len(excess), 5)], ", ")+" on "+g.level)
		}
	}
	return powers, err
}

func (c *conn) BlindSpots(ctx context.Context, writes bool) (spots []string, err error) {
	if !writes {
		return nil, nil
	}
	all, err := c.grants(ctx)
	if !all.give("TRIGGER", c.db.name) {
		spots = append(spots, "The account cannot read the database's triggers, so more writes are refused and fewer can be undone. "+c.keysAndTriggersGrant("the account")+" shows them.")
	}
	// No database has this name, so only a grant on all of them matches it.
	if !all.give("REFERENCES", "") {
		spots = append(spots, "A foreign key in a database that the account cannot see may cascade unnoticed. "+referencesGrant+"the account shows them all.")
	}
	return spots, err
}

// referencesGrant shows an account the keys that point into its database from any other, and no rows.
const referencesGrant = "GRANT REFERENCES ON *.* TO "

// keysAndTriggersGrant lets an account see every foreign key and trigger of the database, though none of its rows.
func (c *conn) keysAndTriggersGrant(account string) string {
	return "GRANT REFERENCES, TRIGGER ON " + Syntax.Quote(c.db.name) + ".* TO " + account
}

func (c *conn) NarrowerSQL(privileges []engine.Privilege) []string {
	script := []string{"CREATE USER sqlward IDENTIFIED BY 'choose one';"}
	for _, p := range privileges {
		script = append(script, "GRANT "+p.Grant()+", SHOW VIEW ON "+Syntax.QuoteIn(p.Table.Schema, p.Table.Name)+" TO sqlward;")
	}
	if slices.ContainsFunc(privileges, func(p engine.Privilege) bool { return p.Writes }) {
		script = append(script, c.keysAndTriggersGrant("sqlward")+";", referencesGrant+"sqlward;")
	}
	return script
}
