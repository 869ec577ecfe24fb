package tabular

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// joinNames returns, for each column, its words in each row of a header. Of an upper row, a cell stands for those that it spans.
func joinNames(width int, rows ...record) [][]string {
	names := make([][]string, width)
	for i, row := range rows {
		spanning := ""
		for column := range names {
			word := strings.Join(strings.Fields(row.cell(column)), " ")
			if i+1 < len(rows) && word == "" && rows[i+1].cell(column) != "" {
				word = spanning
			}
			spanning = word
			if word != "" && !slices.Contains(names[column], word) {
				names[column] = append(names[column], word)
			}
		}
	}
	return names
}

func distinctNames(names [][]string) int {
	seen := map[string]bool{"": true}
	for _, words := range names {
		seen[strings.Join(words, " ")] = true
	}
	return len(seen) - 1
}

// nameColumns makes a name of each column's Headings, as DuckDB's own reader would.
func nameColumns(columns []Column) {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = strings.Join(column.Headings, " ")
	}
	for i, name := range distinct(names) {
		column := &columns[i]
		column.Name = name
		if len(column.Headings) > 1 {
			column.Headings = append(column.Headings, names[i])
		}
		column.Headings = slices.DeleteFunc(column.Headings, func(heading string) bool { return heading == name })
	}
}

// distinct numbers the names that are empty, and those that an earlier one has in any case.
func distinct(names []string) []string {
	taken, repeats := map[string]bool{}, map[string]int{}
	for _, name := range names {
		taken[strings.ToLower(name)] = true
	}
	digits := len(strconv.Itoa(len(names) - 1))
	result := make([]string, len(names))
	for i, name := range names {
		stem := name
		if name == "" {
			stem = fmt.Sprintf("column%0*d", digits, i)
		}
		folded := strings.ToLower(stem)
		result[i] = stem
		for again := repeats[folded] > 0 || name == "" && taken[folded]; again; again = taken[strings.ToLower(result[i])] {
			repeats[folded] = max(repeats[folded], 1)
			result[i] = stem + "_" + strconv.Itoa(repeats[folded])
			repeats[folded]++
		}
		repeats[folded] = max(repeats[folded], 1)
		taken[strings.ToLower(result[i])] = true
	}
	return result
}
