package datafiles_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/xuri/excelize/v2"

	"sqlward/internal/engine"
	. "sqlward/internal/engine/enginetest"
)

func TestEachSheetOfAWorkbookIsATable(t *testing.T) {
	book := excelize.NewFile()
	_, err := book.NewSheet("Q2 notes")
	Check(t, err)
	Check(t, book.SetSheetRow("Q2 notes", "A1", &[]any{"note"}))
	Check(t, book.SetSheetRow("Sheet1", "B1", &[]any{"Takings"}))
	Check(t, book.SetSheetRow("Sheet1", "B3", &[]any{"day", "code", "sum", "paid"}))
	Check(t, book.SetSheetRow("Sheet1", "B4", &[]any{time.Date(2024, 2, 1, 0, 0, 0, 0, time.UTC), "007", 0.1 + 0.2, true}))
	Check(t, book.SetSheetRow("Sheet1", "B5", &[]any{time.Date(2024, 3, 9, 0, 0, 0, 0, time.UTC), "12", 1234.56, false}))
	content, err := book.WriteToBuffer()
	Check(t, err)
	agent, _ := serveFolder(t, map[string]string{"till.xlsx": content.String()})
	agent.WantRows("FROM till_sheet1", `[["2024-02-01","007","0.30",true],["2024-03-09","12","1234.56",false]]`)
	agent.WantRows("SELECT count(note) FROM till_q2_notes", "[[0]]")
}

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte(text))
	Check(t, err)
	Check(t, packer.Close())
	return packed.String()
}

func TestCompressedFiles(t *testing.T) {
	packer, err := zstd.NewWriter(nil)
	Check(t, err)
	whole := gzipped(t, "a,b\n"+strings.Repeat("1,2\n", 50_000))
	agent, _ := serveFolder(t, map[string]string{
		"one.csv.gz":    whole,
		"two.jsonl.zst": string(packer.EncodeAll([]byte(`{"a":3}`), nil)),
		"huge.csv.gz":   whole + strings.Repeat(gzipped(t, strings.Repeat("1,2\n", 1<<18)), 130),
		"cut.csv.gz":    whole[:len(whole)-20],
	})
	agent.WantRows("SELECT sum(b) FROM one", "[[100000]]")
	WantText(t, agent.Call("sample_table", Args{"table_name": "huge"}).Text, "unpacks to more than")
	agent.WantRows("FROM two", "[[3]]")
	WantText(t, agent.Call("sample_table", Args{"table_name": "cut"}).Text, "cut short")
}

func TestAFolderOfOneShapeIsATable(t *testing.T) {
	files := map[string]string{
		"sales/year=2023/zip=01/a.csv": "item,n\nA,1\n",
		"sales/year=2024/zip=20/a.csv": "item,n\nB,2.5\n",
		"sales/_SUCCESS":               "",
		"odd/a.csv":                    "item,n\nA,1\n",
		"odd/b.csv":                    "name,m\nA,1\n",
		"delta/_delta_log/0.json":      "{}",
		"delta/a.csv":                  "item,n\nA,1\n",
		".token/own.csv":               "item,n\nA,1\n",
		"letter.docx":                  "PK",
	}
	agent, folder := serveFolder(t, files)
	agent.WantRows("FROM sales ORDER BY 1", `[["A","1.0",2023,"01"],["B","2.5",2024,"20"]]`)
	agent.WantError("FROM odd", engine.TableNotFound)
	WantText(t, agent.Call("list_tables", Args{}).Text, "Passed over, as no table: delta, letter.docx, odd")

	Check(t, suite.Create(t, "").Exec("COPY (SELECT range AS id, 2020 + range % 2 AS year FROM range(3)) TO '"+folder+"/events' (FORMAT parquet, PARTITION_BY year)"))
	agent.WantRows("FROM events ORDER BY 1", "[[0,2020],[1,2021],[2,2020]]")
	suite.Serve(t, filepath.Join(folder, "events")).WantRows("SELECT sum(id) FROM events WHERE year = 2020", "[[2]]")
	suite.Serve(t, filepath.Join(folder, "odd", "b*")).WantRows("FROM b", `[["A",1]]`)
	suite.Serve(t, filepath.Join(folder, "*", "*.csv")).WantError("FROM own", engine.TableNotFound)

	guarded, _ := serveFolder(t, files, "--deny", "letter*")
	if listing := guarded.Call("list_tables", Args{}).Text; strings.Contains(listing, "letter") {
		t.Error(listing)
	}
}

func TestSettingsSettleWhatAFileLeavesOpen(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{
		"bank.txt": "a;b;c;d\nday;payee;sum;code\n01/02/24;Caf\xe9;1.234;12\n03/04/24;none;void;13\n",
		"settings.toml": `[files."bank*"]
			encoding = "latin1"
			header_line = 2
			delimiter = ";"
			decimal = ","
			date_format = "%d/%m/%y"
			nulls = ["void"]
			text = ["code"]`,
	} {
		Check(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	agent := suite.Serve(t, filepath.Join(folder, "bank.txt"), "--config", filepath.Join(folder, "settings.toml"))
	agent.WantRows("FROM bank", `[["2024-02-01","Café",1234,"12"],["2024-04-03","none",null,"13"]]`)
}

func TestParquetThatDuckDBWouldRound(t *testing.T) {
	type row struct {
		At   deprecated.Int96 `parquet:"stamp"`
		Wide [26]byte         `parquet:"wide,decimal(5:60)"`
	}
	// An INT96 is the nanoseconds of the day, in two halves, and the Julian day.
	var content bytes.Buffer
	Check(t, parquet.Write(&content, []row{{At: deprecated.Int96{123456789, 0, 2440588}}}))
	agent, _ := serveFolder(t, map[string]string{"old.parquet": content.String()})
	agent.WantRows("FROM old", `[["1970-01-01T00:00:00.123456789"]]`)
	WantText(t, agent.Call("describe_table", Args{"table_name": "old"}).Text, "over 38 digits is left out")
}

func TestARuleHoldsWhateverComesToLieBesideItsFile(t *testing.T) {
	const secret = "id,pin\n1,SECRET\n"
	agent, folder := serveFolder(t, map[string]string{
		"staff.csv.gz": gzipped(t, secret), "staff.csv": secret, "staff/1.csv": secret, "backup/staff.csv": secret,
		"pay.csv": secret, "pay/1.csv": secret,
		"torn.csv":                "id,pin\n1,a\n2,b,c\n3,d\n4,e\n",
		"events/pin=SECRET/1.csv": "id\n1\n",
	}, "--deny", "pay", "--deny-column", "staff.pin,torn.pin")
	for _, table := range []string{"staff", "staff_csv_gz", "staff_folder", "backup"} {
		agent.WantRows("FROM "+table, "[[1]]")
	}
	agent.WantError("FROM pay_folder", engine.TableNotFound)
	agent.WantError("FROM torn", engine.Unavailable)

	Check(t, os.WriteFile(filepath.Join(folder, "events", "stray.csv"), []byte("n\n2\n"), 0o600))
	events := suite.Serve(t, filepath.Join(folder, "events"), "--deny-column", "*.pin")
	events.WantRows("FROM events, stray", "[[1,2]]")
}
