package mysql

import (
	"strings"

	"sqlward/internal/engine"
)

// routineKind returns TRIGGER, PROCEDURE, FUNCTION or EVENT for a statement that makes, alters or drops one. Otherwise it returns "".
func (l tokenList) routineKind() string {
	at := l.past(1, "or replace")
	if l.hasWordsAt(at, "definer =") {
		at = l.pastAccount(at + 2)
	}
	if kind := l.at(l.past(at, "aggregate")); l.at(0).IsAny("create", "alter", "drop") && kind.IsAny("trigger", "procedure", "function", "event") {
		return strings.ToUpper(kind.Text)
	}
	return ""
}

// pastAccount returns the place after user@host or CURRENT_USER().
func (l tokenList) pastAccount(at int) int {
	at = l.past(at+1, "( )")
	for l.at(at).IsAny("@", ".") {
		at += 2
	}
	return at
}

// routine takes the statements that make or run routines, which the parser lacks, and reports whether this is one. Only the operation is told.
func (w *walker) routine() bool {
	kind := w.tokens.routineKind()
	runs := w.token(0).IsAny("call", "execute")
	if kind == "" && !runs && !w.token(0).Is("prepare") && !w.hasWordsAt(0, "deallocate prepare") {
		return false
	}
	w.facts.Verb = strings.TrimSpace(w.facts.Verb + " " + kind)
	w.facts.Effect = engine.Reads
	w.facts.Record(engine.Routines)
	w.facts.Irreversible = true
	w.facts.Sweeping = kind == "FUNCTION"
	w.facts.Opaque = kind == ""
	if runs {
		w.facts.Uncountable = "it runs a routine, which may commit by itself"
	}
	if kind == "FUNCTION" && w.count("soname") > 0 {
		w.facts.Refuse("a function in a library")
	}
	return true
}
