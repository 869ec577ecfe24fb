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
	for _, part := range block.Parts {
		grant, err := p.admitSingle(e, part.SQL, e.withoutMissing(block, part.Facts), false)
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
		return nil, engine.Errorf(engine.StatementRefused, "this %s counts as a routine, since %s", block.Verb, doubt).
			WithHint("Send its statements one by one. When nothing is hidden, the owner can allow it with --permit routines.")
	}
	whole.Opaque = whole.Opaque || block.Opaque || doubt != ""
	whole.MayLose = whole.MayLose || whole.Opaque
	if whole.Effects.Any(e.overwritesRemote) {
		whole.Uncountable = "a block changes a foreign table"
	}
	return whole, nil
}

// doubtAboutOrder tells how one part could change what another does, or returns "".
func (e *Exposure) doubtAboutOrder(block *engine.Statement) string {
	var changing int
	var shapes, redirects, loses bool
	for _, part := range block.Parts {
		facts := &part.Facts
		if len(facts.Operations) > 0 {
			changing++
		}
		shapes = shapes || facts.Effect == engine.ChangesSchema
		redirects = redirects || facts.Sweeping || facts.Does(engine.CreateView, engine.RenameTable)
		loses = loses || facts.Erases || facts.Effect == engine.ChangesRows
	}
	switch {
	case changing < 2:
		return ""
	case e.hides && shapes:
		return "it makes several changes that could together reach what is hidden"
	case redirects && loses:
		return "it changes both rows and what names mean"
	default:
		return ""
	}
}

// withoutMissing leaves out of a part the objects that are not there yet, or that a branch which is not taken names.
// Where something is hidden, only those that the block makes are let pass, so that missing and hidden look the same.
func (e *Exposure) withoutMissing(block *engine.Statement, part engine.Statement) engine.Statement {
	var made []engine.Name
	for _, other := range block.Parts {
		made = append(made, other.Facts.Creates)
	}
	missing := func(ref engine.TableRef) bool {
		inDefaultSchema := e.Catalog.Same(ref.Name, engine.Name{Name: ref.Name.Name})
		return e.Catalog.Table(ref.Name) == nil && (e.among(made, ref.Name) || inDefaultSchema && !e.hides)
	}
	part = without(part, missing)
	if !e.hides {
		part.Types = nil
		part.Indexes = slices.DeleteFunc(slices.Clone(part.Indexes), func(name engine.Name) bool { return e.Catalog.Index(name) == nil })
	}
	return part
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
