package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

var (
	// sentSettings bear on what a script makes. Each is set for the transaction alone.
	sentSettings = []string{
		"search_path", "timezone", "lock_timeout", "check_function_bodies", "default_tablespace", "default_table_access_method",
		"default_toast_compression", "xmloption", "row_security",
	}
	// idleSettings only bound or tune the work, and are the owner's to choose.
	idleSettings = engine.NewNameSet(`statement_timeout idle_in_transaction_session_timeout transaction_timeout client_min_messages
		escape_string_warning work_mem maintenance_work_mem max_parallel_maintenance_workers synchronous_commit application_name`)
	// givenSettings are taken only with a value that every connection has.
	givenSettings = map[string]engine.NameSet{
		"client_encoding":             engine.NewNameSet("utf8 utf-8 unicode"),
		"standard_conforming_strings": engine.NewNameSet("on true"),
		"default_with_oids":           engine.NewNameSet("off false"),
	}
)

const (
	// resetSQL puts the listed settings back as they were when the transaction began.
	resetSQL = `SELECT pg_catalog.set_config(name, CASE name WHEN 'search_path' THEN pg_catalog.current_setting('sqlward.search_path') ELSE reset_val END, true)
		FROM pg_catalog.pg_settings WHERE pg_catalog.lower(name) IN ('%s')`
	// boundLockWaitsSQL follows a setting. A script may shorten the wait for a lock, but not lengthen it.
	boundLockWaitsSQL = `SELECT pg_catalog.set_config('lock_timeout', '` + lockWait + `', true)
		WHERE pg_catalog.current_setting('lock_timeout')::interval NOT BETWEEN '1ms' AND '` + lockWait + `'`
)

func (w *walker) boundary(s *ast.TransactionStmt) {
	w.stmt.Effect = engine.ControlsTransaction
	switch {
	case len(s.Options) > 0 || s.Chain:
	case s.Kind == ast.TransactionStmtKind_TRANS_STMT_BEGIN, s.Kind == ast.TransactionStmtKind_TRANS_STMT_START:
		w.stmt.Boundary = engine.Begin
	case s.Kind == ast.TransactionStmtKind_TRANS_STMT_COMMIT:
		w.stmt.Boundary = engine.Commit
		w.endLocalSettings()
	}
}

// scriptSettings follows the settings of a script, all of which are sent for its one transaction.
type scriptSettings struct {
	// lasting holds the query that gave each its value beyond the script's own COMMIT.
	lasting map[string]string
	// local names those that have another until then.
	local []string
}

// endLocalSettings makes a script's COMMIT do what it would to each SET LOCAL before it.
func (w *walker) endLocalSettings() {
	if w.settings == nil || w.settings.local == nil {
		return
	}
	var restoring []string
	for _, name := range w.settings.local {
		restoring = append(restoring, "("+cmp.Or(w.settings.lasting[name], fmt.Sprintf(resetSQL, name))+")")
	}
	w.sendSetting("SELECT "+strings.Join(restoring, ", "), w.settings.local...)
	w.settings.local = nil
}

// note takes a setting that a query has given a value, or with "" its first one.
func (s *scriptSettings) note(name, sql string, local bool) {
	switch {
	case s == nil:
	case local:
		s.local = engine.Union(s.local, []string{name})
	default:
		s.lasting[name] = sql
	}
}

func (w *walker) set(s *ast.VariableSetStmt) {
	name := engine.LowerASCII(s.Name)
	w.stmt.Verb += " " + cmp.Or(s.Name, "ALL")
	w.stmt.Effect = engine.Unaccounted
	switch s.Kind {
	case ast.VariableSetKind_VAR_SET_VALUE:
		if value, plain := settingValue(name, s.Args); plain {
			w.setting(name, value, s.IsLocal)
		}
	case ast.VariableSetKind_VAR_RESET_ALL:
		w.sendSetting(fmt.Sprintf(resetSQL, strings.Join(sentSettings, "', '")), sentSettings...)
		for _, name := range sentSettings {
			w.settings.note(name, "", false)
		}
	case ast.VariableSetKind_VAR_RESET, ast.VariableSetKind_VAR_SET_DEFAULT:
		if slices.Contains(sentSettings, name) {
			w.sendSetting(fmt.Sprintf(resetSQL, name), name)
			w.settings.note(name, "", s.IsLocal)
		} else if idleSettings[name] {
			w.stmt.Ignore()
		}
	default:
	}
}

// settingValue returns the arguments of a SET as set_config takes them.
func settingValue(name string, arguments []*ast.Node) (value string, plain bool) {
	var items []string
	for _, argument := range arguments {
		switch constant := argument.GetAConst(); {
		case constant.GetIval() != nil:
			items = append(items, strconv.Itoa(int(constant.GetIval().Ival)))
		case constant.GetSval() == nil:
			return "", false
		case name == "search_path":
			items = append(items, Syntax.Quote(constant.GetSval().Sval))
		default:
			items = append(items, constant.GetSval().Sval)
		}
	}
	return strings.Join(items, ", "), true
}

// setConfig takes a query that is nothing but a call of set_config for a SET, and reports whether it is one that may be sent.
func (w *walker) setConfig(query *ast.SelectStmt) bool {
	call := loneCall(query, "set_config")
	bare := query.GetFromClause() == nil && query.GetWhereClause() == nil && query.GetWithClause() == nil
	if call == nil || !bare || len(call.Args) != 3 || call.Args[2].GetAConst().GetBoolval() == nil {
		return false
	}
	name, value := call.Args[0].GetAConst().GetSval(), call.Args[1].GetAConst().GetSval()
	if name != nil && value != nil {
		w.setting(engine.LowerASCII(name.Sval), value.Sval, call.Args[2].GetAConst().GetBoolval().Boolval)
	}
	if w.stmt.Effect != engine.Configures {
		return false
	}
	w.stmt.Verb = "set_config"
	return true
}

// setting leaves a statement as it is unless the setting is one of those listed.
func (w *walker) setting(name, value string, local bool) {
	switch {
	case idleSettings[name] || givenSettings[name][engine.LowerASCII(value)]:
		w.stmt.Ignore()
	case name == "standard_conforming_strings" && !strings.Contains(w.sql, `\`):
		w.stmt.Ignore() // it bears on backslashes alone
	case len(value) > maxSettingBytes:
	case name == "search_path" && closedSchemas().MatchString(value):
	case slices.Contains(sentSettings, name):
		sql := "SELECT pg_catalog.set_config('" + name + "', " + sqltext.Literal(value) + ", true)"
		w.sendSetting(sql, name)
		w.settings.note(name, sql, local)
	}
}

// maxSettingBytes bounds a value, which each COMMIT of a script may have to send again.
const maxSettingBytes = 1024

// closedSchemas matches those that may not be on a search path, however its list is quoted.
var closedSchemas = lazy.Regexp(`(?i)pg_temp|pg_toast|information_schema`)

func (w *walker) sendSetting(sql string, names ...string) {
	w.stmt.Effect = engine.Configures
	w.stmt.Sweeping = slices.Contains(names, "search_path")
	w.stmt.Edits = []sqltext.Edit{{Span: w.stmt.Span, Text: sql}}
}
