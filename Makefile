# Without these tags SQLite has no FTS5, and sqlward supplies the math functions itself.
TAGS := sqlite_fts5,sqlite_math_functions
GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: build install test interop lint bench

build:
	go build -tags $(TAGS) -o sqlward ./cmd/sqlward

install:
	go install -tags $(TAGS) ./cmd/sqlward

test:
	scripts/install-test-servers
	RAPID_SEED=1 go test ./...

# Other people's clients and servers, from npm.
interop: e2e/node_modules
	scripts/with-node go test -tags interop -run Interop ./e2e

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	go vet -tags interop ./...
	go run $(GOLANGCI_LINT) run

bench: build bench/node_modules
	scripts/install-test-servers
	scripts/with-node go run ./bench $(BENCH)

%/node_modules: %/package.json
	cd $* && ../scripts/with-node npm install --no-audit --no-fund --no-package-lock
	touch $@
