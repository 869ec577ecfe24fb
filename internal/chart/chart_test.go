package chart

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"image"
	"image/png"
	"math"
	"slices"
	"strings"
	"testing"

	"sqlward/internal/engine"
)

// tableOf takes a header and rows, with cells parted by |. All are text, as decimals are, but for NULL.
func tableOf(lines ...string) *Table {
	table := NewTable(MaxRows)
	var columns []engine.ResultColumn
	for name := range strings.SplitSeq(lines[0], "|") {
		columns = append(columns, engine.ResultColumn{Name: name})
	}
	table.Columns(columns)
	for _, line := range lines[1:] {
		row := make([]engine.Value, len(columns))
		for i, text := range strings.SplitN(line, "|", len(columns)) {
			if text != "NULL" {
				row[i] = engine.TextValue(text)
			}
		}
		table.Row(row)
	}
	return table
}

func generated(header string, count int, row func(i int) string) []string {
	lines := []string{header}
	for i := range count {
		lines = append(lines, row(i))
	}
	return lines
}

type svg struct {
	Texts []string `xml:"text"`
	Paths []struct {
		Steps string `xml:"d,attr"`
		Style string `xml:"style,attr"`
	} `xml:"path"`
	Dots []struct {
		X int `xml:"cx,attr"`
	} `xml:"circle"`
	Others []struct{ XMLName xml.Name } `xml:",any"`
}

func drawSVG(t *testing.T, kind Kind, lines ...string) svg {
	t.Helper()
	picture, err := tableOf(lines...).Draw(kind, SVG)
	if err != nil {
		t.Fatal(err)
	}
	return parseSVG(t, picture.Data)
}

func parseSVG(t *testing.T, data []byte) (parsed svg) {
	t.Helper()
	if err := xml.Unmarshal(data, &parsed); err != nil || parsed.Others != nil {
		t.Fatalf("%v, with the elements %v", err, parsed.Others)
	}
	return parsed
}

// boxes returns those of the first series, less the legend's.
func (s svg) boxes() (boxes []image.Rectangle) {
	for _, path := range s.Paths {
		var box image.Rectangle
		var skipped int
		_, err := fmt.Sscanf(path.Steps, "M %d %d\nL %d %d\nL %d %d", &box.Min.X, &box.Min.Y, &skipped, &skipped, &box.Max.X, &box.Max.Y)
		if err == nil && strings.Contains(path.Style, "fill:"+palette[0].String()) {
			boxes = append(boxes, box)
		}
	}
	return boxes[1:]
}

func TestWhatAPictureSays(t *testing.T) {
	for name, c := range map[string]struct {
		kind  Kind
		lines []string
		want  string
	}{
		"years":              {Line, []string{"year|n", "2019|1", "2020|2", "2021|3"}, "|2019|2020|2021|year|"},
		"whole values":       {Line, []string{"k|n", "a|0", "b|2"}, "|n|0|1|2|a|"},
		"millions":           {Line, []string{"k|n", "a|-1200000", "b|2400000.50"}, "|-1.5M|-1.0M|-0.5M|0|0.5M|"},
		"close and large":    {Line, []string{"k|n", "a|5000001", "b|5000003"}, "|5,000,001|5,000,002|5,000,003|"},
		"tenths":             {Line, []string{"k|n", "a|0.1", "b|0.7"}, "|0|0.1|0.2|0.3|0.4|0.5|0.6|0.7|a|"},
		"tiny":               {Line, []string{"k|n", "a|1e-9", "b|3e-9"}, "|1e-9|1.5e-9|2e-9|"},
		"months":             {Line, []string{"m|n", "2024-11|1", "2025-01|2"}, "|Nov 2024|Dec 2024|Jan 2025|"},
		"compact months":     {Line, []string{"order_month|n", "202411|1", "202501|2"}, "|Nov 2024|Dec 2024|Jan 2025|"},
		"no months":          {Line, []string{"id|n", "202401|1", "202402|2"}, "|202,401|202,402|"},
		"days":               {Line, []string{"d|n", "2024-02-28|1", "2024-03-01|2"}, "|Feb 28|Feb 29|Mar 1|d (2024)|"},
		"before 1970":        {Line, []string{"d|n", "1901-06-01|1", "1931-01-01|2"}, "|1905|1910|"},
		"SQLite's times":     {Line, []string{"t|n", "2024-02-28 09:00:00|1", "2024-02-28 17:00:00.5|2"}, "|16:00|17:00|t (2024-02-28)|"},
		"one zone":           {Line, []string{"t|n", "2024-02-28T09:00:00+05:30|1", "2024-02-28T17:00:00+05:30|2"}, "|17:00|t (2024-02-28 UTC+05:30)|"},
		"two zones":          {Line, []string{"t|n", "2024-02-28T09:00:00+01:00|1", "2024-02-28T18:00:00+02:00|2"}, "|16:00|t (2024-02-28 UTC)|"},
		"times of day":       {Line, []string{"t|n", "09:00:00|1", "17:00|2"}, "|16:00|17:00|t|"},
		"codes":              {Line, []string{"zip|n", "01067|1", "99084|2"}, "|01067|99084|"},
		"a ranking":          {Bar, []string{"id|n", "7|9", "2|8", "NULL|7", "5|NULL"}, "|7|2|NULL|5|id|"},
		"one row":            {Line, []string{"d|n", "2024-02|5"}, "|2024-02|d|"},
		"split":              {Line, []string{"y|region|total", "1|north|5", "1|south|6", "2|north|7"}, "|total by region|north|south|"},
		"unlike sizes":       {Line, []string{"k|count|sum", "a|1|0", "b|2|900"}, "|count|1|2|sum|0|"},
		"a long label":       {Bar, []string{"k|n", "start" + strings.Repeat("-", 900) + "end|1", "b|2"}, "-…-"},
		"no room for values": {Bar, []string{"k|a|b|c", strings.Repeat("w", 90) + "|-912345678901234|1|1e7"}, "w|-1e15|"},
		"markup":             {Bar, []string{"<b>|n", "</text><script>&amp;\x00|1", "東京|2"}, "|</text><script>&amp; |東京|<b>|"},
		"a notice":           {Bar, []string{"k|n|word", "a|1|x"}, "|The chart leaves out columns that are not numeric: word.|"},
	} {
		t.Run(name, func(t *testing.T) {
			got := "|" + strings.Join(drawSVG(t, c.kind, c.lines...).Texts, "|") + "|"
			if !strings.Contains(got, c.want) {
				t.Errorf("%s lacks %s", got, c.want)
			}
		})
	}
}

func TestNotes(t *testing.T) {
	labelled := func(i int) string { return fmt.Sprintf("item %d|1", i) }
	for _, c := range []struct {
		kind  Kind
		lines []string
		want  string
	}{
		{Bar, generated("k|n", 51, labelled), "only the first 50 of 51 values of k"},
		{Bar, generated("k|n", MaxRows+1, labelled), "only the first 50 values of k, from over 10,000 rows"},
		{Line, generated("k|n", MaxRows+1, labelled), "only the first 10,000 rows"},
		{Line, []string{"k|n", "1|1", "1|2", "2|3"}, "points and no line"},
		{Line, []string{"k|n", "1|1", "NULL|2", "2|3"}, "rows whose k is NULL or not finite: 1"},
		{Line, []string{"k|n", "1|1", "2|NaN", "3|-Infinity", "4|1e308"}, "too large to draw: 3"},
		{Bar, []string{"k" + strings.Repeat("|n", 30), "a" + strings.Repeat("|1", 30)}, "more columns: n, n, n and 19 more"},
		{Bar, []string{"k|n", "東京|1"}, "font lacks"},
		{Bar, []string{"k|عدد", "a|1"}, "font lacks"},
		{Bar, []string{"k|n", "Москва|1", "Αθήνα|2", "Hà Nội €|3"}, ""},
		{Bar, []string{"k|n"}, "no rows"},
		{Bar, []string{"n", "1"}, "and then a numeric one"},
		{Bar, []string{"k|n", "a|NULL"}, "no column after the first holds numbers"},
		{Bar, []string{"k|n", "a|1", "b|n/a"}, "n mixes numbers with other values"},
	} {
		picture, err := tableOf(c.lines...).Draw(c.kind, PNG)
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(picture.Notes, " ")
		}
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%.60q: got %q, want %q", c.lines[:min(len(c.lines), 3)], got, c.want)
		}
	}
}

func TestBarsStartAtZero(t *testing.T) {
	for _, label := range []string{"upright", strings.Repeat("sideways ", 9)} {
		boxes := drawSVG(t, Bar, "k|n", label+"a|100", label+"b|50", label+"c|NULL", label+"d|-25").boxes()
		length := image.Rectangle.Dy
		if label != "upright" {
			length = image.Rectangle.Dx
		}
		if len(boxes) != 3 || math.Abs(float64(length(boxes[0])-2*length(boxes[1]))) > 2 || math.Abs(float64(length(boxes[0])-4*length(boxes[2]))) > 4 {
			t.Errorf("%s: %v", label, boxes)
		}
	}
}

func TestALineKeepsTrueTimeAndBreaksAtNull(t *testing.T) {
	drawn := drawSVG(t, Line, "d|n", "2024-01-11|4", "2024-01-01|1", "2024-01-02|2", "2024-01-05|NULL")
	var lines []string
	for _, path := range drawn.Paths {
		if strings.Contains(path.Style, "stroke:"+palette[0].String()) {
			lines = append(lines, path.Steps)
		}
	}
	if len(lines) != 1 || strings.Count(lines[0], "L") != 1 || len(drawn.Dots) != 3 {
		t.Fatalf("lines %q, dots %v", lines, drawn.Dots)
	}
	first, rest := drawn.Dots[1].X-drawn.Dots[0].X, drawn.Dots[2].X-drawn.Dots[1].X
	if math.Abs(float64(rest)/float64(first)-9) > 0.2 {
		t.Errorf("one day takes %d pixels, and nine take %d", first, rest)
	}
}

func TestADenseLineKeepsItsSpikes(t *testing.T) {
	got := outline([]image.Point{{1, 5}, {1, 6}, {1, 90}, {1, 0}, {1, 4}, {1, 7}, {2, 3}})
	if want := []image.Point{{1, 5}, {1, 0}, {1, 90}, {1, 7}, {2, 3}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestAutoSuitsTheFirstColumn(t *testing.T) {
	for keys, want := range map[string]Kind{"a b c": Bar, "2024-01-01 2023-01-01 2025-01-01": Line, "1 2 5": Line, "1 5 2": Scatter, "1 1 2": Scatter, "7": Bar} {
		lines := []string{"k|n"}
		for key := range strings.FieldsSeq(keys) {
			lines = append(lines, key+"|1")
		}
		if p, err := newPlan(tableOf(lines...), Auto); err != nil || p.kind != want {
			t.Errorf("%s: got %+v, %v", keys, p, err)
		}
	}
}

func FuzzDraw(f *testing.F) {
	for _, seed := range []string{
		"k|a|b\nx|1|2\ny|NULL|-3e20",
		"k|n\n1e300|-1e300\n-1e300|1e300\n0|5e-324",
		"k|n\n5e-324|1e-299\n1e-323|1.0000001e-299\n2e-323|0",
		"k|n\n9007199254740992|9007199254740992\n9007199254740994|9007199254740994\n9007199254740996|1",
		"k|n\n0000-01-01|1\n9999-12-31|2\n5000-01-01|3",
		"k|n\n2024-01-01 00:00:00.000001|1\n2024-01-01 00:00:00.000002|2\n2024-01-01 00:00:00.000003|0",
		"k|g|n\n10:00|a|0\n10:00|b|0\n11:00|a|NULL\nNULL|b|0",
	} {
		for kind := range 4 {
			f.Add(seed, uint8(kind))
		}
	}
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		kind := []Kind{Line, Bar, Scatter, Auto}[choice%4]
		table := tableOf(strings.Split(text, "\n")...)
		picture, err := table.Draw(kind, SVG)
		if err != nil {
			return
		}
		for _, path := range parseSVG(t, picture.Data).Paths {
			if strings.Contains(path.Steps, "-") {
				t.Fatalf("this leaves the picture: %s", path.Steps)
			}
		}
		picture, err = table.Draw(kind, PNG)
		if err != nil {
			t.Fatal(err)
		}
		if size, err := png.DecodeConfig(bytes.NewReader(picture.Data)); err != nil || size.Height > 2000 {
			t.Fatal(size.Height, err)
		}
	})
}
