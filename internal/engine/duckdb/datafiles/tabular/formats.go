package tabular

import (
	"path/filepath"
	"strings"
)

// A Format is a kind of data file.
type Format uint8

// The formats.
const (
	Unknown Format = iota
	Delimited
	JSON
	Workbook
	Parquet
)

var formats = map[string]Format{
	".csv": Delimited, ".tsv": Delimited, ".json": JSON, ".jsonl": JSON, ".ndjson": JSON, ".parquet": Parquet,
	".xlsx": Workbook, ".xlsm": Workbook, ".xls": Workbook, ".ods": Workbook, ".numbers": Workbook,
}

// FormatOf goes by a file's extension, and by the one before that if it is text that is compressed.
func FormatOf(path string) Format {
	inner, packing := cutPacking(path)
	format := formats[extension(inner)]
	if packing != "" && format != Delimited && format != JSON {
		return Unknown
	}
	return format
}

// Stem returns a file's name without those extensions.
func Stem(path string) string {
	inner, _ := cutPacking(filepath.Base(path))
	return strings.TrimSuffix(inner, filepath.Ext(inner))
}

func cutPacking(path string) (inner, packing string) {
	if last := extension(path); last == ".gz" || last == ".zst" {
		return path[:len(path)-len(last)], last
	}
	return path, ""
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

// IsPacked reports whether a file is named as a compressed one is.
func IsPacked(path string) bool {
	_, packing := cutPacking(path)
	return packing != ""
}
