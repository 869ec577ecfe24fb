package policy

import (
	"errors"
	"slices"

	"sqlward/internal/engine"
)

// admitBlock judges each part of a statement on the catalog as it is before any of them runs, and returns one grant for all.
// A block for which that is not enough counts as a routine.
func (p *Plan) admitBlock(e *Exposure, block *engine.Statement) (*Grant, error) {
	whole := &Grant{exposure: e, sql: p.sql, writes: true, Basis: engine.Basis{Catalog: e.Catalog}}
	doubt := e.doubtAboutOrder(block)
	excused := e.excusedIn(block)
	for _, part := range block.Parts {
		grant, err := p.admitSingle(e, part.SQL, e.withoutUnknown(part.Facts, excused), false)
		if err != nil && p.trusts(e) {
			doubt = err.Error()
			continue
		}
		if refusal, ok := errors.AsType[*engine.Error](err); ok {
			return nil, refusal.At(0)
		}
		if err != nil {
			return nil, err
		}
		if len(grant.Edits) > 0 || len(grant.BesideHidden) > 0 || len(part.Facts.Edits) > 0 {
			doubt = "one of its statements cannot run as it is written"
		}
		whole.merge(grant)
	}
	if doubt != "" && !p.trusts(e) {
		return nil, engine.Errorf(engine.StatementRefused, "this %s cannot be checked, since %s", block.Verb, doubt).
			WithHint("Send its changes one by one. When nothing is hidden, the owner can allow it with --permit routines.")
	}
	whole.Opaque = whole.Opaque || block.Opaque || doubt != ""
	whole.MayLose = whole.MayLose || whole.Opaque
	if whole.Effects.Any(e.overwritesRemote) {
		whole.Uncountable = "a block changes a foreign table"
	}
	return whole, nil
}

// doubtAboutOrder tells how one part could change what another does, or what it does itself a second time. Otherwise it returns "".
func (e *Exposure) doubtAboutOrder(block *engine.Statement) string {
	var changing int
	var redirects, loses, cascades, movesSchema bool
	for _, part := range block.Parts {
		facts := &part.Facts
		if len(facts.Operations) > 0 {
			changing++
		}
		redirects = redirects || facts.Sweeping || facts.Does(engine.CreateView, engine.RenameTable)
		loses = loses || facts.Erases || facts.Effect == engine.ChangesRows || facts.Setup != nil
		movesSchema = movesSchema || facts.Schemas != nil && !facts.MayCascade()
		cascades = cascades || facts.MayCascade()
	}
	shapes := slices.ContainsFunc(block.Parts, func(part engine.Part) bool { return part.Facts.Effect == engine.ChangesSchema })
	switch {
	case shapes && e.shadows(), movesSchema && len(block.Parts) > 1:
		return "a name could come to mean something else in it"
	case changing < 2:
		return ""
	case e.hides && shapes:
		return "it makes several changes that could together reach what is hidden"
	case redirects && loses:
		return "it changes both rows and what names mean"
	case cascades:
		return "its other changes could cover up what a CASCADE drops"
	default:
		return ""
	}
}

// excusedIn tells which tables a block may name though they are missing: those that it makes, and those in a branch that is not taken.
// Where something is hidden, only the first kind are let pass, so that missing and hidden look the same.
func (e *Exposure) excusedIn(block *engine.Statement) func(engine.Name) bool {
	var made []engine.Name
	for _, part := range block.Parts {
		made = append(made, part.Facts.Creates)
	}
	return func(name engine.Name) bool {
		inDefaultSchema := e.Catalog.Same(name, engine.Name{Name: name.Name})
		return inDefaultSchema && !e.hides || e.among(made, name)
	}
}

func (g *Grant) merge(other *Grant) {
	g.Basis.Add(other.Basis)
	g.NeedsFreshCatalog = g.NeedsFreshCatalog || other.NeedsFreshCatalog
	g.Targets = engine.Union(g.Targets, other.Targets)
	g.Erased = engine.Union(g.Erased, other.Erased)
	g.Opaque = g.Opaque || other.Opaque
	g.MayLose = g.MayLose || other.MayLose
	g.Effects.Steps = append(g.Effects.Steps, other.Effects.Steps...)
	g.Effects.Firings = engine.Union(g.Effects.Firings, other.Effects.Firings)
	if other.Uncountable != "" {
		g.Uncountable = other.Uncountable
	}
}
