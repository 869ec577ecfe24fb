package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"sqlward/internal/config"
	"sqlward/internal/engine"
	"sqlward/internal/gateway"
	"sqlward/internal/server"
)

// A service is a server with its logs and its open databases.
type service struct {
	*server.Server
	*program
	logs *logs
	// beside returns the databases that come from the command line, not from the file.
	beside func(config.Config) []config.Database
	opened []openDatabase
	// longestCall is the longest timeout that has been in force, which a shutdown may have to wait out.
	longestCall atomic.Int64
	// randomToken is set if HTTP is served and the owner chose no way to let callers in.
	randomToken string
}

type openDatabase struct {
	config.Database
	gateway *gateway.Gateway
}

// withService runs use with a server, and leaves nothing running afterwards.
func (p *program) withService(beside func(config.Config) []config.Database, use func(*service) error) (err error) {
	s := &service{program: p, beside: beside}
	if s.logs, err = p.openLogs(); err != nil {
		return usageError{err}
	}
	defer s.logs.close()
	if p.HTTP.Address != "" && !p.HTTP.NoAuth && p.HTTP.OAuth.Issuer == "" && len(p.Tokens) == 0 {
		s.randomToken = rand.Text()
	}
	err = s.apply(p.Config, func(offer server.Offer) (err error) {
		s.Server, err = server.New(offer, version(), p.File != "")
		return err
	})
	if err != nil {
		return usageError{err}
	}
	// Calls end when their databases close, and must then still be audited.
	defer s.Wait()
	defer func() { closeOthers(s.opened, nil) }()
	return use(s)
}

// reload keeps the old settings unless all of the new ones are good.
func (s *service) reload() {
	c, err := s.load()
	if err == nil {
		err = s.apply(c, s.Replace)
	}
	if err != nil {
		s.logs.diagnostics.Error("the configuration was not reloaded, and the old one stays", "cause", engine.Redact(err.Error()))
		return
	}
	if !reflect.DeepEqual(c.HTTP, s.HTTP) || c.Logs != s.Logs {
		s.logs.diagnostics.Warn("changes to the HTTP and log settings need a restart")
	}
	s.logs.diagnostics.Info("the configuration was reloaded")
}

// apply opens what a configuration needs and hands it to publish. It then closes what is left unused, whether old or new.
func (s *service) apply(c config.Config, publish func(server.Offer) error) (err error) {
	var opened []openDatabase
	defer func() {
		if err == nil {
			opened, s.opened = s.opened, opened
		}
		closeOthers(opened, s.opened)
	}()
	offer := server.Offer{Queries: c.Queries, Tools: c.Tools, Tokens: c.Tokens}
	if s.randomToken != "" && len(c.Tokens) == 0 {
		offer.Tokens = []config.Token{config.FullToken(s.randomToken)}
	}
	if s.HTTP.NoAuth && slices.ContainsFunc(c.Tokens, config.Token.Named) {
		return errors.New("--no-auth would let anyone past the limits of the tokens; leave out one or the other")
	}
	databases := slices.Concat(c.Databases, s.beside(c))
	if len(databases) == 0 {
		return errors.New("name a DATABASE, or try: sqlward demo")
	}
	for _, db := range databases {
		next, err := s.connect(db, offer.Databases, len(databases) > 1)
		if err != nil && db.Gateway.Name != "" {
			return fmt.Errorf("databases.%s: %w", db.Gateway.Name, err)
		} else if err != nil {
			return err
		}
		s.longestCall.Store(max(s.longestCall.Load(), int64(db.Gateway.Timeout)))
		opened, offer.Databases = append(opened, next), append(offer.Databases, next.gateway)
	}
	return publish(offer)
}

// connect keeps the connections of a database that is reached as before.
func (s *service) connect(db config.Database, earlier gateway.Set, several bool) (openDatabase, error) {
	if db.Gateway.Name != "" && earlier.Find(db.Gateway.Name) != nil {
		return openDatabase{}, errors.New("another database has that name, but for letter case")
	}
	named := func(info engine.Info) gateway.Settings {
		settings := db.Gateway
		if settings.Name == "" && several {
			settings.Name = shortName(info, earlier.Names())
		}
		return settings
	}
	for _, old := range s.opened {
		if old.sameConnections(db) {
			return openDatabase{db, old.gateway.With(named(old.gateway.Info()))}, nil
		}
	}
	e, err := s.open(db.Engine, db.Targets...)
	if err != nil {
		return openDatabase{}, err
	}
	g, err := gateway.New(e, named(e.Info()), s.logs.audit, s.logs.diagnostics)
	return openDatabase{db, g}, err
}

func (o openDatabase) sameConnections(db config.Database) bool {
	return slices.Equal(o.Targets, db.Targets) && o.Engine == db.Engine && o.Gateway.Pool == db.Gateway.Pool && o.Gateway.Name == db.Gateway.Name
}

func closeOthers(databases, kept []openDatabase) {
	for _, db := range databases {
		if !slices.ContainsFunc(kept, func(other openDatabase) bool { return other.sameConnections(db.Database) }) {
			db.gateway.Close()
		}
	}
}
