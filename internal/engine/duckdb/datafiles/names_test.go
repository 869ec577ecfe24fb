package datafiles

import (
	"strings"
	"testing"
)

func TestTableNames(t *testing.T) {
	var contents []*content
	for _, path := range []string{"a/Sales Report (2).CSV", "2024.csv", "order.csv", "x.csv", "x.json", "b/x.json", "Größe.tsv", "--.csv", "y.csv", "y.csv.gz", "y/"} {
		contents = append(contents, &content{source: &source{path: path, isFolder: strings.HasSuffix(path, "/")}})
	}
	got := strings.Join(tableNames(namingsOf(contents)), " ")
	if got != "sales_report_2 t_2024 t_order x_csv x_json x_json_2 größe t y y_csv_gz y_folder" {
		t.Error(got)
	}
}
