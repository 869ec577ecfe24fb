package mysql

import (
	"context"
	"strings"

	"github.com/sqlc-dev/marino/ast"

	"sqlward/internal/engine"
)

var (
	// sentVariables may be set by a script. Of most, the writer then puts its own value back.
	sentVariables = engine.NewNameSet(`foreign_key_checks time_zone sql_mode unique_checks sql_notes note_verbosity sql_safe_updates
		character_set_client character_set_results character_set_connection collation_connection
		group_concat_max_len lock_wait_timeout innodb_lock_wait_timeout`)
	// lexingModes make a server read SQL otherwise than the parser does.
	lexingModes = engine.NewNameSet("ANSI_QUOTES NO_BACKSLASH_ESCAPES PIPES_AS_CONCAT HIGH_NOT_PRECEDENCE REAL_AS_FLOAT EMPTY_STRING_IS_NULL")
)

// idleByWords takes the statements of a dump that have no bearing on its outcome, and reports whether this is one.
func (w *walker) idleByWords() bool {
	last := len(w.tokens) - 1
	namesDatabase := func(at int) bool { return w.token(at).Name() == w.database }
	locks := w.token(0).IsAny("lock", "unlock") && w.token(1).IsAny("table", "tables")
	switchesKeys := w.hasWordsAt(0, "alter table") && w.tokens.pastName(2) == last-1 && w.token(last-1).IsAny("disable", "enable") && w.token(last).Is("keys")
	usesOwn := w.token(0).Is("use") && last == 1 && namesDatabase(1)
	makesOwn := w.token(0).Is("create") && w.token(1).IsAny("database", "schema") && w.hasWordsAt(2, "if not exists") && namesDatabase(5)
	if locks || switchesKeys || usesOwn || makesOwn {
		w.facts.Ignore()
	}
	return w.facts.Idle
}

func (w *walker) boundary() {
	w.facts.Effect = engine.ControlsTransaction
	switch last := len(w.tokens) - 1; {
	case last > 1 || last == 1 && !w.token(1).IsAny("work", "transaction"):
	case w.token(0).IsAny("begin", "start"):
		w.facts.Boundary = engine.Begin
	case w.token(0).Is("commit"):
		w.facts.Boundary = engine.Commit
	}
}

func (w *walker) set(tree *ast.SetStmt) {
	w.facts.Effect = engine.Configures
	for _, variable := range tree.Variables {
		name := strings.ToLower(variable.Name)
		switch {
		case variable.IsGlobal || variable.IsInstance || variable.IsPersist || variable.IsPersistOnly:
			w.facts.Refuse("SET GLOBAL")
		case !variable.IsSystem:
		case name == "autocommit" && len(tree.Variables) == 1:
			w.facts.Ignore() // the writer's own transaction stands for it
		case !sentVariables[name]:
			w.facts.Refuse("SET " + name)
		case name == "foreign_key_checks":
			// Without the checks, a table can be dropped from under any other.
			w.facts.Verb = "SET " + name
			w.facts.Unconfined = w.facts.Unconfined || !switchesOn(variable.Value)
		}
	}
}

func switchesOn(expression ast.ExprNode) bool {
	value, isConstant := expression.(ast.ValueExpr)
	return isConstant && (value.GetValue() == int64(1) || value.GetValue() == "ON")
}

// configure sends a script's SET, and then puts back all that results depend on. Only its time zone and its choice of key checks last.
func (w *writer) configure(ctx context.Context, statement engine.Write) error {
	w.spoiled = true
	var rows engine.Rows
	err := w.asScriptSet(ctx, func() error {
		if err := w.exec(ctx, statement.SQL, statement.Params); err != nil {
			return err
		}
		return w.query(ctx, joining("SET NAMES utf8mb4", "SELECT @@sql_mode, @@time_zone, @@foreign_key_checks LIMIT 1"), &rows)
	})
	if err != nil {
		return err
	}
	modes, zone := rows[0][0], rows[0][1]
	for mode := range strings.SplitSeq(modes, ",") {
		if lexingModes[mode] {
			return engine.Errorf(engine.StatementRefused, "the sql_mode %s is refused: it changes how SQL is read", mode).WithHint("Write the script without it.")
		}
	}
	w.skipsKeys = rows[0][2] == "0"
	return w.exec(ctx, w.settingsSQL(sessionModes(modes, readWrite))+", time_zone = "+literal(zone), nil)
}

// asScriptSet runs a setting or a schema change without key checks, if the script has turned them off. It may then make or drop tables in any order.
func (w *writer) asScriptSet(ctx context.Context, run func() error) error {
	if !w.skipsKeys {
		return run()
	}
	if err := w.exec(ctx, "SET foreign_key_checks = 0", nil); err != nil {
		return err
	}
	if err := run(); err != nil {
		return err
	}
	return w.exec(ctx, "SET foreign_key_checks = 1", nil)
}

// refuseCascade is for such a script's changes to rows, whose keys are checked all the same. It does not expect them to cascade.
func refuseCascade(batch engine.Batch) error {
	for i, statement := range batch.Statements {
		if statement.Effects.Any(func(step engine.Step) bool { return step.ByKey }) {
			refusal := engine.Errorf(engine.StatementRefused, "foreign_key_checks is off, but rows are always checked here, and so this statement could cascade")
			return batch.Blame(i, refusal.WithHint("Turn the checks on before it, if the cascade is meant."))
		}
	}
	return nil
}
