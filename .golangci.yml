version: "2"

run:
  build-tags: [interop, soak, trino]

linters:
  enable: [bodyclose, depguard, errorlint, gocognit, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, wastedassign]
  settings:
    gocognit:
      min-complexity: 25
    gocritic:
      # Both misfire: on cgo calls, and on a constant searched for a character.
      disabled-checks: [dupSubExpr, argOrder]
    staticcheck:
      dot-import-whitelist: [sqlward/internal/engine/enginetest]
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
        - name: error-return
        - name: error-strings
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: unused-parameter
        - name: var-naming
    # Imports run one way. docs/architecture.md draws it.
    depguard:
      rules:
        engine-interface:
          list-mode: strict
          files: ["**/internal/engine/*.go", "**/internal/engine/sqltext/*.go", "!$test"]
          allow: [$gostd, sqlward/internal/lazy$, sqlward/internal/engine/sqltext$]
        engines:
          list-mode: lax
          files: ["**/internal/engine/*/*.go", "**/internal/engine/*/*/*.go", "!**/enginetest/*.go", "!$test"]
          allow: [sqlward/internal/engine, sqlward/internal/lazy$, sqlward/internal/written$]
          deny: [{pkg: sqlward/internal, desc: an engine knows only the engine interface}]
        only-native-calls-duckdb:
          files: ["**/internal/engine/duckdb/**", "!**/duckdb/native/*.go", "!$test"]
          deny: [{pkg: github.com/duckdb, desc: only the native package uses DuckDB's C interface}]
        duckdb-host-and-datafiles:
          files: ["**/duckdb/host/*.go", "**/duckdb/datafiles/*.go", "!$test"]
          deny: [{pkg: sqlward/internal/engine/duckdb/native, desc: these packages are handed their DuckDB through an interface}]
        decisions:
          list-mode: lax
          files: ["**/internal/policy/*.go", "**/internal/result/*.go", "**/internal/audit/*.go", "!$test"]
          allow: [sqlward/internal/engine$, sqlward/internal/engine/sqltext$, sqlward/internal/lazy$]
          deny: [{pkg: sqlward/internal, desc: these packages know only the engine interface}]
        changes:
          list-mode: lax
          files: ["**/internal/changes/*.go", "!$test"]
          allow: [sqlward/internal/engine$, sqlward/internal/engine/sqltext$, sqlward/internal/policy$, sqlward/internal/result$]
          deny: [{pkg: sqlward/internal, desc: changes is handed its transaction and does not know who stores a record}]
        chart:
          list-mode: lax
          files: ["**/internal/chart/*.go", "!$test"]
          allow: [sqlward/internal/engine$, sqlward/internal/result$, sqlward/internal/lazy$]
          deny: [{pkg: sqlward/internal, desc: a chart is handed its rows}]
        export:
          list-mode: lax
          files: ["**/internal/export/*.go", "!$test"]
          allow: [sqlward/internal/engine$, sqlward/internal/engine/sqltext$, sqlward/internal/result$]
          deny: [{pkg: sqlward/internal, desc: export is handed its rows and reaches no database}]
        outline-and-written:
          list-mode: lax
          files: ["**/internal/outline/*.go", "**/internal/written/*.go", "!$test"]
          allow: [sqlward/internal/engine$, sqlward/internal/engine/sqltext$, sqlward/internal/lazy$]
          deny: [{pkg: sqlward/internal, desc: these packages read text and reach no database}]
        leaves:
          files: ["**/internal/journal/*.go", "**/internal/screen/*.go", "**/internal/lazy/*.go", "!$test"]
          deny: [{pkg: sqlward/internal, desc: these packages know no other}]
        gateway:
          files: ["**/internal/gateway/*.go", "!$test"]
          deny:
            - {pkg: sqlward/internal/config, desc: the gateway does not know its callers}
        tools:
          files: ["**/internal/tools/*.go", "**/internal/warn/*.go", "**/internal/explore/*.go", "**/internal/diagnose/*.go", "**/internal/advise/*.go", "**/internal/config/*.go", "!$test"]
          deny:
            - {pkg: sqlward/internal/server, desc: a tool does not know how it is called}
            - {pkg: sqlward/internal/audit, desc: the gateway keeps the audit log}
        only-main-names-engines:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/engine/**", "!**/internal/lab/**", "!$test"]
          allow: [sqlward/internal/engine/sqltext$, sqlward/internal/engine/address$]
          deny: [{pkg: sqlward/internal/engine/, desc: only main names an engine}]
        only-server-speaks-mcp:
          files: ["**/internal/**", "!**/internal/server/**", "!$test"]
          deny: [{pkg: github.com/modelcontextprotocol, desc: only the server package uses the SDK}]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
