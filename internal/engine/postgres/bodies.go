package postgres

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

const maxBodyDepth = 1000

// readBody judges a function in SQL by what it says. Its declared volatility is often the default, and may be untrue.
func (l *loader) readBody(function *engine.Function, body string, searchPath []string) {
	ownSearchPath := searchPath != nil
	uses, reads, parsed := inspectBody(body)
	if !parsed {
		return
	}
	if !reads {
		function.Access = engine.Unsafe
		return
	}
	function.Access = engine.ReadsAnything
	function.Definition = &engine.Definition{Calls: uses.Calls}
	for i := range uses.Calls {
		uses.Calls[i].AnySchema = ownSearchPath
	}
	for _, ref := range uses.Tables {
		source := l.catalog.Table(qualify(l.catalog, ref.Name, searchPath))
		if source != nil {
			function.Definition.Tables = append(function.Definition.Tables, source)
		}
		if source == nil || ownSearchPath && ref.Name.Schema == "" {
			function.Definition.Opaque = true
		}
	}
}

// parsableArguments respells what the parser rejects among a function's arguments: VARIADIC, and a double precision with no name.
var parsableArguments = strings.NewReplacer("VARIADIC ", "", "double precision", "float8")

// readProceduralBody is readBody for a function in PL/pgSQL that is VOLATILE, as it is unless its owner says otherwise.
// Its variables can take their types from any table, so what it draws on is never known in full.
func (l *loader) readProceduralBody(function *engine.Function, definition string, searchPath []string) {
	// The parser panics on a fault of its own. The function then stays unsafe, and the rest of the catalog is served.
	defer func() { _ = recover() }()
	heading, rest, _ := strings.Cut(definition, "\n")
	queries, dynamic, err := proceduralQueries(parsableArguments.Replace(heading) + "\n" + rest)
	executed, constant := executedStrings(definition)
	if err != nil || dynamic && !constant {
		return
	}
	l.readBody(function, strings.Join(slices.Concat(queries, executed, initialValues(definition)), "\n;"), searchPath)
	if function.Definition != nil {
		function.Definition.Opaque = true
	}
}

// executedStrings returns the SQL that a function in PL/pgSQL gives to EXECUTE, if that is each time one plain string.
func executedStrings(definition string) (queries []string, constant bool) {
	code := codeOf(definition)
	for i, term := range code {
		if !term.Is("execute") {
			continue
		}
		text := code.At(i + 1)
		plain := text.Kind == sqltext.String && text.Text[0] == '\'' && !strings.Contains(text.Text, `\`)
		if !plain || !code.At(i+2).IsAny(";", "into", "using", "loop") {
			return nil, false
		}
		// Each must parse alone, since an open quote or comment in one would swallow the next.
		if _, parsed := bodyStatements(text.Name()); !parsed {
			return nil, false
		}
		queries = append(queries, text.Name())
	}
	return queries, len(queries) > 0
}

// initialValues returns a SELECT of the first value of each variable of a function in PL/pgSQL. The parser's tree leaves out those of records.
func initialValues(definition string) []string {
	var queries []string
	code := codeOf(definition)
	for i, term := range code {
		if !term.Is("declare") || code.At(i-1).IsAny(".", "as") {
			continue
		}
		section := code[i+1:]
		for len(section) > 0 && !section[0].IsAny("begin", "declare") {
			declaration, rest := section.Cut(";")
			variable, value := declaration.Cut("=", "default")
			isCursor := variable.Has("cursor") && variable.Has("for", "is")
			if len(value) > 1 && !isCursor {
				queries = append(queries, "SELECT "+value[1:].Span().Of(definition))
			}
			section = rest.Skip(1)
		}
	}
	return queries
}

// inspectBody gathers what a function in SQL names, and whether it only reads.
func inspectBody(body string) (uses engine.Uses, reads, parsed bool) {
	nodes, parsed := bodyStatements(body)
	w := walker{sql: body, stmt: &engine.Statement{Span: sqltext.Span{End: len(body)}}}
	for _, node := range nodes {
		if node.GetReturnStmt() != nil {
			w.stmt.Effect = engine.Reads
			w.visit(node)
		} else {
			w.statement(node)
		}
		if w.stmt.Effect != engine.Reads {
			return uses, false, true
		}
	}
	w.addFieldCalls()
	return w.stmt.Uses, parsed, parsed
}

// bodyStatements takes the statements of a function, or the CREATE FUNCTION of one that keeps them as a tree.
func bodyStatements(body string) (statements []*ast.Node, parsed bool) {
	if Syntax.DeeperThan(body, maxBodyDepth) {
		return nil, false
	}
	tree, err := oliphant.Parse(body)
	if err != nil {
		return nil, false
	}
	var add func(node *ast.Node)
	add = func(node *ast.Node) {
		switch {
		case node.GetCreateFunctionStmt().GetSqlBody() != nil:
			add(node.GetCreateFunctionStmt().SqlBody)
		case node.GetList() != nil:
			for _, item := range node.GetList().Items {
				add(item)
			}
		default:
			statements = append(statements, node)
		}
	}
	for _, raw := range tree.Stmts {
		add(raw.Stmt)
	}
	return statements, true
}
