package datafiles_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sqlward/internal/engine"
	"sqlward/internal/engine/duckdb"
	. "sqlward/internal/engine/enginetest"
	"sqlward/internal/lab/ducklab"
)

var suite = Suite{Driver: duckdb.DataFiles}

func TestMain(m *testing.M) {
	duckdb.HostIfAsked()
	Main(m, &suite, ducklab.New)
}

func serveFolder(t *testing.T, files map[string]string, flags ...string) (*Agent, string) {
	folder := t.TempDir()
	for name, content := range files {
		Check(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		Check(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	return suite.Serve(t, folder, flags...), folder
}

// A fileCase is a file's content, and what is expected of reading it.
type fileCase struct{ content, want string }

// sampleAll serves the files from one folder, and returns the reply of sample_table for each.
func sampleAll(t *testing.T, cases map[string]fileCase) map[string]Reply {
	files := map[string]string{}
	for name, c := range cases {
		files[name] = c.content
	}
	agent, _ := serveFolder(t, files)
	replies := map[string]Reply{}
	for name := range cases {
		table := strings.TrimSuffix(name, filepath.Ext(name))
		replies[name] = agent.Call("sample_table", Args{"table_name": table})
	}
	return replies
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = `["id","name","price"] [[1,"Tea, green","2.5"],[2,"Café","10.0"]]`
	cases := map[string]fileCase{
		"clean.csv":        {"id,name,price\n1,\"Tea, green\",2.5\n2,Café,10\n", plain},
		"windows.csv":      {"\uFEFFid,name,price\r\n1,\"Tea, green\",2.5\r\n2,Café,10", plain},
		"european.csv":     {"id;name;price\n1;Tea, green;2,5\n2;Café;10\n", plain},
		"tabs.tsv":         {"id\tname\tprice\n1\tTea, green\t2.5\n2\tCafé\t10\n", plain},
		"title.csv":        {"Prices, spring\n\nid,name,price\n1,\"Tea, green\",2.5\n2,Café,10\n", plain},
		"padded_title.csv": {"Prices;;\r\n;;\r\nid;name;price\r\n1;Tea, green;2,5\r\n;;\r\n2;Café;10\r\n;;\r\n", plain},
		"blank_lines.csv":  {"\nid,name,price\n\n1,\"Tea, green\",2.5\n\n2,Café,10\n\n", plain},
		"mixed_ends.csv":   {"id,name,price\r\n1,\"Tea, green\",2.5\n  \n2,Café,10\r\n", plain},
		"old_mac.csv":      {"id,name,price\r1,\"Tea, green\",2.5\r2,Café,10\r", plain},
		"spaced.csv":       {"id, name, price\n1, \"Tea, green\", 2.5\n2, Café, 10\n", plain},
		"last_comma.csv":   {"id,name,price,\n1,\"Tea, green\",2.5,\n2,Café,10,\n", plain},
		"padded.csv":       {"id,name,price\n1,\"Tea, green\"\t ,2.5\n2,Café,10\n", plain},
		"pages.csv":        {"id,name,price\n1,\"Tea, green\",2.5\nid,name,price\n2,Café,10\n", plain},
		"quoted_comma.csv": {"id,name,price\n1,\"Tea, green\",\"2,5\"\n2,Café,10\n", plain},
		"dollars.csv":      {"id,name,price\n1,\"Tea, green\",$2.5\n2,Café,$10\n", plain},
		"preamble.csv":     {"Account;X42\nBalance;4,32\n\nid;name;price\n1;Tea, green;2,5\n2;Café;10\n", plain},
		"summed.csv":       {"id,name,price\n1,\"Tea, green\",2.5\n2,Café,10\n,Total,12.5\n\nSource: the till\n", plain},
		"marked.json":      {"\uFEFF" + `[{"id":1,"name":"Tea, green","price":2.5},{"id":2,"name":"Café","price":10}]`, plain},
		"lines.jsonl":      {`{"id":1,"name":"Tea, green","price":2.5}` + "\n" + `{"id":2,"name":"Café","price":10}`, plain},
		"objects.json":     {`[{"id":1,"name":"Tea, green","price":2.5},{"id":2,"name":"Café","price":10}]`, plain},

		"utf16.csv":       {"\xff\xfei\x00d\x00\n\x001\x00", `["id"] [[1]]`},
		"years.csv":       {"land,2022,2023\nfr,1,2\nde,3,4\n", `["land","2022","2023"] [["fr",1,2],["de",3,4]]`},
		"indexed.csv":     {",name\n1,A\n2,B\n", `["column0","name"] [[1,"A"],[2,"B"]]`},
		"stub.csv":        {"Deaths;;;\n;;men;women\n1950;May;3;4\n1950;June;5;9\n", `["column0","column1","men","women"] [[1950,"May",3,4],[1950,"June",5,9]]`},
		"wordy.csv":       {"item,price,n\nApple,on request,sold out\nPear,2,1\nFig,3,1\n", `["item","price","n"] [["Apple","on request","sold out"],["Pear","2","1"],["Fig","3","1"]]`},
		"few_numbers.csv": {"item,price\n,note\nfoo,bar\nx,1\n", `["item","price"] [[null,"note"],["foo","bar"],["x","1"]]`},
		"units.csv":       {"name,height,n\n,cm,-\nA,170,1\nB,180,5\n", `["name","height cm","n -"] [["A",170,1],["B",180,5]]`},
		"pending.csv":     {"day,text,sum,left\n2024-01-01,a,1,5\n2024-01-02,b,2,7\nPending,,40,\n", `["day","text","sum","left"] [["2024-01-01","a",1,5],["2024-01-02","b",2,7],["Pending",null,40,null]]`},
		"turnover.csv":    {"Tag;Text;Soll\n15.02.2024;a;10\n16.02.2024;b;5\nUmsatz;;15\n", `["Tag","Text","Soll"] [["2024-02-15","a",10],["2024-02-16","b",5]]`},
		"grouped.csv":     {"state,n\nA,\"6,718\"\nB,776\n", `["state","n"] [["A",6718],["B",776]]`},
		"wells.csv":       {"id,n\n12E3,1\n45E1,2\n", `["id","n"] [["12E3",1],["45E1",2]]`},
		"padded_tabs.csv": {"id,a,b\n1,\"x\"\t,\"\"\t\n2,\"y\"\t,\"z\"\t\n", `["id","a","b"] [[1,"x",null],[2,"y","z"]]`},
		"headless.csv":    {"2024-01-05,Rent,-500\n2024-01-06,Pay,900\n", `["column0","column1","column2"] [["2024-01-05","Rent",-500],["2024-01-06","Pay",900]]`},
		"two_rows.csv":    {",Men,,Women,\nage,old,new,old,new\n1,2,3,4,5\n7,1,9,2,2\n", `["age","Men old","Men new","Women old","Women new"] [[1,2,3,4,5],[7,1,9,2,2]]`},
		"markers.csv":     {"land,n\nNA,#N/A\nUS,5\nFR,-\n", `["land","n"] [["NA",null],["US",5],["FR",null]]`},
		"ledger.csv":      {"day,sum\n5 Feb 2024,\"(1,200.50)\"\n\"March 3, 2024\",7.25\n", `["day","sum"] [["2024-02-05","-1200.50"],["2024-03-03","7.25"]]`},
		"no_total.csv":    {"firm,n\nA,1\nB,2\nTotal,9\n", `["firm","n"] [["A",1],["B",2],["Total",9]]`},
		"two_monies.csv":  {"n,sum\n1,$5.10\n2,€6.20\n", `["n","sum"] [[1,"$5.10"],[2,"€6.20"]]`},
		"cased.jsonl":     {`{"n":1}` + "\n" + `{"N":2}`, `["n","N_1"] [[1,null],[null,2]]`},
		"mixed.json":      {`[{"t":"Maps"},{"t":1776}]`, `["t"] [["Maps"],["1776"]]`},
		"hash.csv":        {"tag,n\n#a,1\nb,2\n", `["tag","n"] [["#a",1],["b",2]]`},
		"one_column.csv":  {"name\nTea\nCafé\n", `["name"] [["Tea"],["Café"]]`},
		"codes.csv":       {"zip,phone,hex,answer\n01234,+4930,0x1F,NO\n99999,+1555,0x20,yes\n", `["zip","phone","hex","answer"] [["01234","+4930","0x1F","NO"],["99999","+1555","0x20","yes"]]`},
		"digits.csv":      {"a,b\n1.00000000000000000001,0.30000000000000004\n2,1e-07\n", `["a","b"] [["1.00000000000000000001",0.30000000000000004],["2.00000000000000000000",1e-07]]`},
		"thousands.csv":   {"a;b\n1.234;1,234\n12;12\n", `["a","b"] [["1.234","1,234"],["12","12"]]`},
		"day_first.csv":   {"n,day\n1,01/02/2024\n2,25/12/2024\n", `["n","day"] [[1,"2024-02-01"],[2,"2024-12-25"]]`},
		"either_way.csv":  {"n,day\n1,01/02/2024\n2,03/04/2024\n", `["n","day"] [[1,"01/02/2024"],[2,"03/04/2024"]]`},
		"short_year.csv":  {"n,day\n1,13-02-24\n2,25-12-24\n", `["n","day"] [[1,"13-02-24"],[2,"25-12-24"]]`},
		"iso.csv":         {"day,at\n2024-02-01,2024-02-01 10:00:00.5\n", `["day","at"] [["2024-02-01","2024-02-01T10:00:00.5"]]`},
		"exact.json":      {`{"big":123456789012345678901234567890,"day":"01-02-2024"}`, `["big","day"] [["123456789012345678901234567890","01-02-2024"]]`},
		"apostrophes.csv": {"a,b\n'Tis,1\nrockin',2\n'x',3\n", `["a","b"] [["'Tis",1],["rockin'",2],["'x'",3]]`},
		"cell_break.csv":  {"a,b\r\n\"x\ny\",1\r\n", `["a","b"] [["x\ny",1]]`},
		"past_2_53.csv":   {"a,b\n9007199254740993,1\n1.5,2\n", `["a","b"] [["9007199254740993.0",1],["1.5",2]]`},
		"past_comma.csv":  {"a;b\n9007199254740993;1\n1,5;2\n", `["a","b"] [["9007199254740993.0",1],["1.5",2]]`},
		"nested.jsonl": {`{"a":[9007199254740993,1.5],"b":{"x":1.5,"s":"12345678901234567890"},"c":9007199254740993}` + "\n" + `{"a":[],"c":1.5}`,
			`["a","b","c"] [[["9007199254740993.0","1.5"],{"x":"1.5","s":"12345678901234567890"},"9007199254740993.0"],[[],null,"1.5"]]`},
	}
	for name, reply := range sampleAll(t, cases) {
		got := reply.Field("columns") + " " + reply.Field("rows")
		if got != cases[name].want {
			t.Errorf("%s:\n got %s\nwant %s", name, reply.Text, cases[name].want)
		}
	}
}

func TestAFileThatCannotBeReadSaysWhy(t *testing.T) {
	cases := map[string]fileCase{
		"open.csv":     {"a,b\n1,\"x\n2,y\n", "line 2 has a quote that is not closed"},
		"turned.csv":   {"id,pin,n\n1,x,2\nid,n,pin\n3,4,y\n", "line 3 repeats the header in another order"},
		"old.xls":      {"anything", "save it as .xlsx"},
		"twice.jsonl":  {`{"pin":1}` + "\n" + `{"pin":3,"pin":4}`, "read: record 2 has the same key twice"},
		"comma.json":   {`[{"a":1 "b":2}]`, "read: its JSON is malformed at byte"},
		"latin1.csv":   {"id,name\n1,Caf\xe9\n", "not UTF-8"},
		"ragged.csv":   {"a,b\n1,2\n3,4,5\n6,7,8\n9,10,11\n", "line 3 has 3 fields where the header has 2"},
		"empty.csv":    {"", "it is empty"},
		"book.xlsx":    {"PK\x03\x04", "it is damaged"},
		"disguise.csv": {"PK\x03\x04", "it is a workbook or an archive"},
		"cut.json":     {`[{"a":1},{"a":`, "cut.json cannot be read"},
		"text.parquet": {"plain text, not Parquet", "text.parquet cannot be read"},
	}
	for name, reply := range sampleAll(t, cases) {
		if !strings.Contains(reply.Error.Message, cases[name].want) {
			t.Errorf("%s:\n got %s\nwant %s", name, reply.Text, cases[name].want)
		}
	}
}

func TestAnUnreadableFileSpoilsNoOther(t *testing.T) {
	agent, _ := serveFolder(t, map[string]string{"bad.json": `[{"a":`, "good.csv": "n,m\n1,2\n"})
	agent.WantRows("FROM good", "[[1,2]]")
}

// TestWhatLiesFarDown has files that are longer than the part by which they are listed.
func TestWhatLiesFarDown(t *testing.T) {
	rows := "n,m,name\n" + strings.Repeat("1,2.5,some plain text\n", 100_000)
	const last = "1,2.5,end\n"
	cases := map[string]fileCase{
		"plain.csv":    {rows + last, `[[100001,1,"250002.5"]]`},
		"word.csv":     {rows + "one,2.5,x\n" + last, `[[100002,"one","250005.0"]]`},
		"zero.csv":     {rows + "07,2.5,x\n" + last, `[[100002,"1","250005.0"]]`},
		"fraction.csv": {rows + "1.5,2.55,x\n" + last, `[[100002,"1.5","250005.05"]]`},
		"blank.csv":    {rows + " ,,\n" + last, `[[100001,1,"250002.5"]]`},
		"pages.csv":    {rows + "n,m,name\n" + last, `[[100001,1,"250002.5"]]`},
		"total.csv":    {rows + "100000,250000.0,Total\n", `[[100000,1,"250000.0"]]`},
		"late.jsonl":   {strings.Repeat(`{"n":1,"name":"some plain text"}`+"\n", 100_000) + `{"m":2}`, `[[100001,1,2]]`},
	}
	for name, c := range cases {
		agent, _ := serveFolder(t, map[string]string{name: c.content})
		table := strings.TrimSuffix(name, filepath.Ext(name))
		agent.WantRows("SELECT count(*), max(n), sum(m) FROM "+table, c.want)
		WantText(t, agent.Call("describe_table", Args{"table_name": table}).Text, `"approx_rows":10000`)
		agent.WantRows("SELECT count(*), max(n), sum(m) FROM "+table, c.want)
	}
	agent, _ := serveFolder(t, map[string]string{"late.csv": rows + "1,2,3,4\n" + last})
	agent.WantError("SELECT count(*) FROM late", engine.Unavailable)
}

func TestAHiddenColumnStaysHiddenUnderAnyName(t *testing.T) {
	agent, _ := serveFolder(t, map[string]string{
		"twice.csv":  "id,pin,pin\n1,SECRET,SECRET\n",
		"under.csv":  "id,Person,,Pay\n,name,pin,sum\n1,A,SECRET,5\n2,B,SECRET,6\n",
		"words.csv":  "Staff,HR,internal\nname,pin,city\nA,SECRET,Oslo\n",
		"years.csv":  "name,pin,2020,2021\nA,SECRET,2019,2018\nB,SECRET,2001,2002\n",
		"tiers.csv":  ",Home,,Work,\nid,pin,n,pin,n\n1,44,2,55,3\n2,66,9,77,1\n",
		"late.jsonl": strings.Repeat(`{"id":1,"name":"some plain text"}`+"\n", 50_000) + `{"id":2,"pin":"SECRET","PIN":"SECRET"}`,
	}, "--deny-column", "*.pin,late.pin")
	for _, table := range []string{"under", "words", "years"} {
		if reply := agent.Call("sample_table", Args{"table_name": table}); reply.Failed || strings.Contains(reply.Text, "SECRET") {
			t.Error(reply.Text)
		}
	}
	agent.WantRows("FROM twice", "[[1]]")
	agent.WantRows("FROM tiers", "[[1,2,3],[2,9,1]]")
	agent.WantRows("FROM late WHERE id = 2", "[[2,null]]")
}

func TestOnlyTheFilesAreReadAndChangesAreSeen(t *testing.T) {
	agent, folder := serveFolder(t, map[string]string{"it's [1].csv": "n,pin\n1,SECRET\n", "notes.txt": "SECRET"}, "--deny-column", "*.pin*")
	agent.WantRows("FROM it_s_1", "[[1]]")
	agent.WantError("FROM read_text('"+folder+"/notes.txt')", engine.StatementRefused)
	agent.WantError("FROM '"+folder+"/it''s [1].csv'", engine.TableNotFound)
	agent.WantError("COPY (SELECT 1) TO '"+folder+"/it''s [1].csv'", engine.StatementRefused)

	Check(t, os.WriteFile(filepath.Join(folder, "it's [1].csv"), []byte("n,m\nx,2\n"), 0o600))
	agent.WantRows("FROM it_s_1", `[["x",2]]`)

	Check(t, suite.Create(t, "").Exec("COPY (SELECT 1.50 AS price) TO '"+folder+"/new.parquet'"))
	agent.WantRows("FROM new", `[["1.50"]]`)
	WantText(t, agent.Call("list_tables", Args{}).Text, `{"name":"new","approx_rows":1,"columns":"price decimal(3,2)"}`)

	Check(t, os.Remove(filepath.Join(folder, "new.parquet")))
	agent.WantError("FROM new", engine.TableNotFound)
}
