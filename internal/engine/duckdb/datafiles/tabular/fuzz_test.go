package tabular

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// FuzzExamine checks that whatever is taken for a table is written as just as many rows of JSON.
func FuzzExamine(f *testing.F) {
	for _, seed := range []string{
		"Title\n\n,a,a\n1,\"1,5\",01/02/2024\n2,($3),NA\nTotal,,\n",
		"a;b\r1.234,5;5 Feb 2024 10:00 PM\r",
		`[{"a":[1,2.5],"A":{"b":NaN}},{"a":"2024-01-01T00:00:00Z"}]`,
	} {
		f.Add([]byte(seed))
	}
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, name := range []string{"t.csv", "t.json"} {
			path := filepath.Join(folder, name)
			if err := os.WriteFile(path, content, 0o600); err != nil {
				t.Fatal(err)
			}
			table := Examine(t.Context(), Request{Files: []File{{Path: path}}})[0]
			if table.Err != nil {
				continue
			}
			var written bytes.Buffer
			if err := table.Write(t.Context(), &written); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			var rows int64
			for line := range bytes.Lines(written.Bytes()) {
				rows++
				if !json.Valid(line) {
					t.Errorf("%s: wrote %s", name, line)
				}
			}
			if rows != table.Rows {
				t.Errorf("%s: wrote %d rows of %d", name, rows, table.Rows)
			}
		}
	})
}
