package sqlitedialect

import (
	"github.com/sqlc-dev/meyer/ast"

	"sqlward/internal/engine"
)

var (
	switchedOn  = engine.NewNameSet("1 on true yes")
	switchedOff = engine.NewNameSet("0 off false no")
	// idlePragmas only tune the work, and are the owner's to choose.
	idlePragmas = engine.NewNameSet("busy_timeout cache_size mmap_size synchronous temp_store optimize")
)

// setting takes the PRAGMAs that a migration sets, and leaves any other unaccounted for.
func (w *walker) setting(pragma string, tree *ast.PragmaStmt) {
	value := engine.LowerASCII(Syntax.Next(tree.Value, 0).Name())
	on, off := switchedOn[value], switchedOff[value]
	switch {
	case pragma == "foreign_keys" && off:
		w.stmt.Ignore()
		w.stmt.Keys = engine.KeysOff
	case pragma == "foreign_keys" && on:
		w.stmt.Ignore()
		w.stmt.Keys = engine.KeysOn
	case pragma == "defer_foreign_keys" && off:
		w.stmt.Ignore() // it would forget the keys that are broken, and COMMIT turns it off anyway
	case pragma == "defer_foreign_keys" && on, pragma == "legacy_alter_table" && (on || off):
		w.stmt.Effect = engine.Configures
	case pragma == "user_version":
		w.stmt.Effect = engine.Reads
		w.stmt.Record(engine.Schemas)
	case idlePragmas[pragma]:
		w.stmt.Ignore()
	}
}
