package duckdb

import (
	"strings"

	"sqlward/internal/engine/sqltext"
	"sqlward/internal/lazy"
)

// This file reads the texts that DuckDB prints of what is in its catalog.

// viewQuery returns what follows AS in CREATE VIEW, as DuckDB prints it.
func viewQuery(sql string) string {
	for token := range syntax.Tokens(sql, 0) {
		if token.Is("as") {
			return sql[token.End:]
		}
	}
	return ""
}

// indexKeys returns the bracketed part of CREATE INDEX.
func indexKeys(sql string) string {
	for token := range syntax.Tokens(sql, 0) {
		if token.Is("(") {
			return strings.TrimSuffix(sql[token.Start:], ";")
		}
	}
	return ""
}

// namesIn returns every word of an expression that could be a column's name.
func namesIn(expression string) []string {
	var names []string
	for token := range syntax.Tokens(expression, 0) {
		if token.IsName() {
			names = append(names, token.Name())
		}
	}
	return names
}

var (
	enumType  = lazy.Regexp(`ENUM\(('([^']|'')*'(, )?)*\)`)
	typeWords = lazy.Regexp(`"[^"]*"|\b[A-Z][A-Z_]+\b`)
)

// shortTypeName leaves an enum's labels to describe_table, and writes types in lower case as the other engines do.
func shortTypeName(name string) string {
	name = strings.ReplaceAll(enumType().ReplaceAllString(name, "ENUM"), " WITH TIME ZONE", "TZ")
	return typeWords().ReplaceAllStringFunc(name, func(word string) string {
		if word[0] == '"' {
			return word
		}
		return strings.ToLower(word)
	})
}

// enumLabelsOf returns the labels of the first enum in a type's name.
func enumLabelsOf(typeName string) []string {
	var labels []string
	for token := range syntax.Tokens(enumType().FindString(typeName), 0) {
		if token.Kind == sqltext.String {
			labels = append(labels, token.Name())
		}
	}
	return labels
}
