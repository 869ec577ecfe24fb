package mysql

import (
	"context"
	"strings"

	"sqlward/internal/engine"
)

var (
	grantLine      = engine.LazyRegexp(`^GRANT (.+?) ON (\S+) TO `)
	grantedColumns = engine.LazyRegexp(` \([^)]*\)`)
	rowPrivileges  = engine.NewSet("INSERT UPDATE DELETE")
)

func (c *conn) Powers(ctx context.Context, writes bool) (powers []string, err error) {
	grants, err := c.rows(ctx, "SHOW GRANTS")
	for _, grant := range grants {
		match := grantLine().FindStringSubmatch(grant[0])
		if match == nil {
			continue
		}
		var beyond []string
		for privilege := range strings.SplitSeq(grantedColumns().ReplaceAllString(match[1], ""), ",") {
			privilege = strings.TrimSpace(privilege)
			needed := privilege == "SELECT" || privilege == "SHOW VIEW" || writes && rowPrivileges[privilege]
			if privilege != "USAGE" && (!needed || match[2] == "*.*") {
				beyond = append(beyond, privilege)
			}
		}
		if len(beyond) > 0 {
			powers = append(powers, "has "+strings.Join(beyond[:min(len(beyond), 5)], ", ")+" on "+match[2])
		}
	}
	return powers, err
}

func (*conn) NarrowerSQL(privileges []engine.Privilege) []string {
	script := []string{"CREATE USER sqlward IDENTIFIED BY 'choose one';"}
	for _, p := range privileges {
		script = append(script, "GRANT "+p.Grant+", SHOW VIEW ON "+p.Table+" TO sqlward;")
	}
	return script
}
