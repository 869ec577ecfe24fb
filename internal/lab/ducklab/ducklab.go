// Package ducklab is the lab for DuckDB, kept apart so that other tests need not link it.
package ducklab

import (
	_ "github.com/duckdb/duckdb-go/v2" // registers the driver

	"sqlward/internal/lab"
)

// New returns a lab of DuckDB files.
func New() (lab.Lab, error) { return lab.Files("duckdb", "duckdb") }
