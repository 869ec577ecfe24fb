package tools

import (
	"context"

	"sqlward/internal/gateway"
	"sqlward/internal/policy"
)

// Write runs a script as one transaction. Its Kind makes it one of four tools, which differ only in the statements that they take.
type Write struct {
	Kind       policy.WriteTool
	SQL        string
	Parameters []byte
	DryRun     bool
	Stepwise   bool
	ExpectRows *int64
}

// Declare implements Request.
func (w *Write) Declare(dialect Dialect) Declaration {
	sql := sqlArgument(&w.SQL)
	dryRun := dryRunArgument(&w.DryRun)
	expectRows := optionalCount("expect_rows", &w.ExpectRows).described("Exact number of existing rows to change; needed for many rows or no WHERE")
	declared := Declaration{Name: w.Kind.Name, Needs: w.Kind.Needs, Arguments: []Argument{sql, dryRun, expectRows}}
	switch w.Kind {
	case policy.WriteQuery:
		declared.Description = "Run INSERT, UPDATE, DELETE or MERGE. Several statements are one transaction."
		declared.Arguments = []Argument{sql, parametersArgument(&w.Parameters, dialect), dryRun, expectRows}
	case policy.CreateTable:
		declared.Description = "Run one CREATE TABLE."
		declared.Arguments = []Argument{sql, dryRun}
		declared.OnlyAdds = true
	case policy.AlterTable:
		declared.Description = "Run one ALTER TABLE."
	case policy.Migrate:
		declared.Description = "Run a migration file, or any script of schema and data changes, as one transaction."
		stepwise := flag("stepwise", &w.Stepwise).described("Commit each statement by itself; for MySQL DDL, CONCURRENTLY")
		declared.Arguments = append(declared.Arguments, stepwise)
	}
	return declared
}

// Subject implements Request.
func (w *Write) Subject() gateway.Subject { return gateway.Subject{SQL: w.SQL, DryRun: w.DryRun} }

// Run implements Request.
func (w *Write) Run(ctx context.Context, call *Call) (*Written, error) {
	write, err := call.Prepare(ctx, gateway.Script{
		SQL:        w.SQL,
		Parameters: gateway.Parameters{JSON: w.Parameters},
		Terms:      policy.WriteRequest{Tool: w.Kind, Dry: w.DryRun, Stepwise: w.Stepwise, Expect: w.ExpectRows},
	})
	if err != nil {
		return nil, err
	}
	return carryOut(ctx, call, write, w.DryRun)
}
