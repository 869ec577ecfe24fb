// Package enginetest is the contract that every engine keeps, tested on the real database through an MCP client.
package enginetest

import (
	"embed"
	"fmt"
	"os"
	"testing"

	"sqlward/internal/engine"
	"sqlward/internal/lab"
)

//go:embed testdata
var testdata embed.FS

// A Suite is the contract, applied to one engine.
type Suite struct {
	Lab    lab.Lab
	Driver engine.Driver
	// Dialect selects the fixture and the cases, beside the lab's own name.
	Dialect string
	// Server takes the place of the lab's name where one lab can run several servers.
	Server string
	// OnlyRollsBack is true if the second layer lets a write run, and undoes it.
	OnlyRollsBack bool
	// Queries, if set, is how many the test of hiding generates, where each takes long.
	Queries int
	// Timeout, if set, is the --timeout that ends a runaway, where a first small read can take a second.
	Timeout string
	// extraFlags go to every server.
	extraFlags []string
}

// Main runs a package's tests with the suite's lab open.
func Main[L lab.Lab](m *testing.M, suite *Suite, open func() (L, error)) {
	opened, err := open()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer opened.Close()
	suite.Lab = opened
	m.Run()
}

// Run checks the whole contract.
func (s Suite) Run(t *testing.T) {
	t.Run("cases", s.runCases)
	t.Run("values bind back", s.valuesBindBack)
	t.Run("pages cover the result", s.pagesCoverTheResult)
	t.Run("pages break ties alike", s.pagesBreakTiesAlike)
	t.Run("replies keep to the byte budget", s.repliesKeepToTheBudget)
	t.Run("many tables", s.manyTables)
	t.Run("schema changes are seen", s.schemaChangesAreSeen)
	t.Run("hidden data makes no difference", s.hiddenDataMakesNoDifference)
	t.Run("an update takes a hidden column for a missing one", s.updatesMissHiddenColumns)
	t.Run("the schema is told as if nothing hidden were there", s.schemaMissesWhatIsHidden)
	t.Run("answers miss what is hidden", s.answersMissWhatIsHidden)
	t.Run("warnings lose no rows", s.warningsLoseNoRows)
	t.Run("large tables are sampled", s.largeTablesAreSampled)
	t.Run("a script takes a hidden table for a missing one", s.scriptsMissHiddenTables)
	t.Run("hidden data makes no difference to an undo", s.undoIgnoresHiddenData)
	t.Run("writes see new keys and triggers", s.newKeysAndTriggersAreSeen)
	t.Run("writes match a model", s.writesMatchAModel)
	t.Run("generated schemas keep what is hidden", s.generatedSchemasKeepWhatIsHidden)
	t.Run("writes to generated schemas tell their reach", s.writesTellTheirReach)
	t.Run("undo", s.undo)
	t.Run("exports hold the whole result", s.exportsHoldTheWholeResult)
	t.Run("exports see schema changes", s.exportsSeeSchemaChanges)
	t.Run("stopped exports leave nothing", s.stoppedExportsLeaveNothing)
	t.Run("planted faults are found and mended", s.plantedFaultsAreMended)
	t.Run("a healthy database gets a few lines", s.healthyDatabaseGetsFewLines)
	t.Run("a diagnosis misses what is hidden", s.diagnosisMissesWhatIsHidden)
	t.Run("advised indexes can be built", s.advisedIndexesCanBeBuilt)
	t.Run("timeout", s.timeout)
	t.Run("cancellation", s.cancellation)
	t.Run("concurrent calls", s.concurrentCalls)
}

// RunReads checks the part of the contract that holds for an engine without writes, keys or indexes.
func (s Suite) RunReads(t *testing.T) {
	for _, file := range []string{"reads", "refusals", "exposure", "charts", s.Dialect} {
		t.Run(file, func(t *testing.T) { s.runFiles(t, "testdata/"+file+".txt") })
	}
	t.Run("pages cover the result", s.pagesCoverTheResult)
	t.Run("replies keep to the byte budget", s.repliesKeepToTheBudget)
	t.Run("hidden data makes no difference", s.hiddenDataMakesNoDifference)
	t.Run("answers miss what is hidden", s.answersMissWhatIsHidden)
	t.Run("exports hold the whole result", s.exportsHoldTheWholeResult)
	t.Run("timeout", s.timeout)
	t.Run("cancellation", s.cancellation)
}

// Create makes a database from a script.
func (s Suite) Create(t testing.TB, script string) *lab.Database {
	t.Helper()
	db, err := s.Lab.Create(script)
	Check(t, err)
	return db
}

// Fixture makes the database that the cases run on: a small clinic, and what is particular to the dialect.
func (s Suite) Fixture(t testing.TB) *lab.Database {
	t.Helper()
	common, err := testdata.ReadFile("testdata/fixture.sql")
	Check(t, err)
	particular, err := testdata.ReadFile("testdata/fixture-" + s.Dialect + ".sql")
	Check(t, err)
	return s.Create(t, string(common)+string(particular))
}

// ThroughProxy returns a proxy to the server of a URL, and the URL that leads through it.
func ThroughProxy(t testing.TB, url string) (*lab.Proxy, string) {
	t.Helper()
	proxy, target, err := lab.Intercept(url)
	Check(t, err)
	t.Cleanup(proxy.Close)
	return proxy, target
}
