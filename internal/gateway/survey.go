package gateway

import (
	"context"

	"sqlward/internal/engine"
	"sqlward/internal/policy"
)

// A Survey is the owner's report on one database.
type Survey struct {
	policy.Survey
	// Closed is true of a server on which nothing has been allowed.
	Closed bool
	// Mismatch, if set, is what would fail every call.
	Mismatch error
	// HasAccount is false of a file. Powers are what the account can do beyond the need, and NarrowerSQL makes one that cannot.
	HasAccount          bool
	Powers, NarrowerSQL []string
}

// Survey fails only if the database cannot be read.
func (g *Gateway) Survey(ctx context.Context) (survey Survey, err error) {
	ctx, cancel := context.WithTimeout(ctx, g.settings.Timeout)
	defer cancel()
	err = g.readers.use(ctx, func(conn engine.Conn) (err error) {
		s := &session{conn: conn}
		if err := g.refresh(ctx, s, freshCatalog); err != nil {
			return err
		}
		survey = Survey{Survey: s.Survey(g.Level()), Closed: g.closed(), Mismatch: s.Err()}
		if account, ok := conn.(engine.Account); ok {
			survey.HasAccount, survey.NarrowerSQL = true, account.NarrowerSQL(survey.Privileges)
			survey.Powers, err = account.Powers(ctx, g.Level() > policy.ReadOnly)
		}
		return err
	})
	if err != nil {
		return survey, g.explain(err)
	}
	return survey, nil
}
