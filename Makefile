# Without these tags SQLite has no FTS5, and sqlward supplies the math functions itself.
TAGS := sqlite_fts5,sqlite_math_functions
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
ACTIONLINT := github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
# Go would reuse a result, not seeing that the built binary or the chosen server has changed. Vet is left to lint.
TEST := go test -count=1 -vet=off

.PHONY: build install test race interop trino lint bench soak dist

build:
	go build -tags $(TAGS) -o sqlward ./cmd/sqlward

install:
	go install -tags $(TAGS) ./cmd/sqlward

dist:
	TAGS=$(TAGS) scripts/dist

test:
	scripts/install-test-servers
	RAPID_SEED=1 $(TEST) ./...

# The packages that goroutines share, each engine's concurrent calls, and the built binary as it reloads and shuts down.
# SQLite must be compiled anew for it, which is far quicker unoptimized.
race: export CGO_CFLAGS = -O0
race:
	scripts/install-test-servers
	$(TEST) -race ./internal/gateway ./internal/server/... ./internal/audit/... ./internal/logfile ./internal/journal ./internal/engine/duckdb/host
	$(TEST) -race -run 'Contract/(concurrent|cancellation|timeout|schema_changes)' $(addprefix ./internal/engine/,sqlite libsql postgres mysql duckdb)
	GOFLAGS=-race GORACE=halt_on_error=1 $(TEST) -run 'Reload|SIGTERM|Token' ./e2e

# Other people's clients and servers, from npm.
interop: e2e/node_modules
	scripts/with-node $(TEST) -tags interop -run Interop ./e2e

# A real Trino, which takes 750 MB to fetch and 2 GB to run.
trino:
	scripts/install-test-servers
	scripts/with-trino $(TEST) -tags trino -timeout 20m ./internal/engine/trino

# Load and faults, then the contract through PgBouncer and, less its writes, on a hot standby.
soak:
	scripts/install-test-servers pgbouncer
	$(TEST) -tags soak -run Soak -v -timeout 30m ./e2e
	PATH="$$PATH:/usr/sbin" SQLWARD_TEST_POSTGRES_VIA=pgbouncer $(TEST) -run Contract ./internal/engine/postgres
	SQLWARD_TEST_POSTGRES_VIA=standby $(TEST) -run Contract -skip 'Contract/(writes|values|generated)|Contract/cases/(writes|migrations|scripts|reach|hiding)' ./internal/engine/postgres

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	go vet -tags interop,soak,trino ./...
	go run $(GOLANGCI_LINT) run
	go run $(ACTIONLINT)

bench: build bench/node_modules
	scripts/install-test-servers
	scripts/with-node go run ./bench $(BENCH)

%/node_modules: %/package.json
	cd $* && ../scripts/with-node npm install --no-audit --no-fund --no-package-lock
	touch $@
