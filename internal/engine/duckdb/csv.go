package duckdb

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

const (
	// headBytes is how much of a file is searched for a title.
	headBytes  = 64 << 10
	delimiters = ",;\t|"
	// Left to itself, the sniffer drops the rows that start with #, and any before a row that has more fields.
	csvOptions = "comment = '', hive_partitioning = false"
)

// A dialect is what DuckDB's sniffer makes of a file.
type dialect struct {
	delimiter, quote, escape    string
	header                      bool
	columns                     []struct{ Name, Type string }
	dateFormat, timestampFormat string
}

// readCSV leaves the sniffing to DuckDB, then keeps as text each column on which it had to guess or round.
func readCSV(ctx context.Context, s *session, path string) (*dataFile, error) {
	head, err := readHead(path, headBytes)
	switch {
	case err != nil:
		return nil, err
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return readWorkbook(ctx, s, path)
	case bytes.IndexByte(head, 0) >= 0:
		return nil, errors.New("it holds NUL bytes, and so is damaged or not UTF-8 text; save it as CSV UTF-8")
	}
	lines := lineBreak().Split(strings.TrimPrefix(string(head), "\uFEFF"), -1)
	titles := titleLines(lines)
	source := fmt.Sprintf("%s, %s, skip = %d", sqltext.Literal(path), csvOptions, titles)
	d, err := sniff(ctx, s, source)
	if err == nil && d.quote == "'" {
		// Apostrophes are data. Taken for quotes, two of them would vanish, and join the rows between into one.
		d, err = sniff(ctx, s, source+`, quote = '"'`)
	}
	if likely := likelyDelimiter(lines[titles:]); likely != "" && (err != nil || len(d.columns) == 1) {
		// The sniffer has given up on the delimiter, and reading with it will name the line at fault.
		err = cmp.Or(findBadLine(ctx, s, source, likely, lines[titles]), err)
	}
	var file *dataFile
	if err == nil {
		file, err = d.table(ctx, s, source)
	}
	if err != nil {
		return nil, cmp.Or(checkLineEnds(path), explainCSV(err))
	}
	if titles > 0 {
		file.remark = strings.TrimSpace(fmt.Sprintf("The table starts on line %d of its file. %s", titles+1, file.remark))
	}
	return file, nil
}

var (
	errNotUTF8 = errors.New("it is not UTF-8 text; save it as CSV UTF-8")
	lineBreak  = engine.LazyRegexp(`\r\n|\r|\n`)
	quotedCell = engine.LazyRegexp(`"[^"]*"`)
)

// likelyDelimiter returns the delimiter that the first line has most of outside quotes, or "".
func likelyDelimiter(lines []string) string {
	bare, best := quotedCell().ReplaceAllString(lines[0], ""), ""
	for delimiter := range strings.SplitSeq(delimiters, "") {
		if count := strings.Count(bare, delimiter); count > 0 && (best == "" || count > strings.Count(bare, best)) {
			best = delimiter
		}
	}
	return best
}

// maxTitleLines is how far down a header is sought.
const maxTitleLines = 20

// titleLines counts the lines above the header: those that fill at most the first cell, above a table that is wider.
func titleLines(lines []string) int {
	for at := range min(len(lines)-1, maxTitleLines) {
		delimiter := likelyDelimiter(lines[at:])
		if delimiter == "" {
			continue
		}
		cells := func(line string) []string { return strings.Split(quotedCell().ReplaceAllString(line, "x"), delimiter) }
		fillsMore := func(line string) bool { return strings.Trim(strings.Join(cells(line)[1:], ""), " ") != "" }
		// A title may hold a comma. A header has as many cells as the line below it.
		if !fillsMore(lines[at]) || at+2 < len(lines) && isProse(lines[at], delimiter) && len(cells(lines[at+1])) != len(cells(lines[at])) {
			continue
		}
		for _, below := range lines[at+1 : min(at+4, len(lines)-1)] {
			if below != "" && !strings.Contains(below, delimiter) && !strings.Contains(strings.Join(lines[at:at+2], ""), `"`) {
				return 0 // one column, in which a value happens to hold the delimiter
			}
		}
		return at
	}
	return 0
}

// isProse reports whether a space follows each delimiter of a line, as in a sentence.
func isProse(line, delimiter string) bool {
	return strings.Count(line, delimiter) == strings.Count(line, delimiter+" ")
}

func sniff(ctx context.Context, s *session, source string) (*dialect, error) {
	// The sniffer keeps what it has read for as long as it is allowed the memory.
	if err := s.exec(ctx, setMemoryLimit(128<<20)); err != nil {
		return nil, err
	}
	rows, err := s.rows(ctx, "SELECT Delimiter, Quote, Escape, HasHeader, Columns::JSON, DateFormat, TimestampFormat FROM sniff_csv("+source+", sample_size = -1)")
	if err = cmp.Or(err, s.exec(ctx, setMemoryLimit(s.process.memory))); err != nil {
		return nil, err
	}
	row := rows[0]
	none := strings.NewReplacer("(empty)", "")
	d := &dialect{delimiter: row[0], quote: none.Replace(row[1]), escape: none.Replace(row[2]), header: row[3] == "true", dateFormat: row[5], timestampFormat: row[6]}
	return d, json.Unmarshal([]byte(row[4]), &d.columns)
}

func findBadLine(ctx context.Context, s *session, source, delimiter, header string) error {
	columns := make([]column, strings.Count(quotedCell().ReplaceAllString(header, ""), delimiter)+1)
	for i := range columns {
		columns[i] = column{name: fmt.Sprint("c", i), typ: textType}
	}
	_, err := settleTypes(ctx, s, columns, "FROM read_csv("+source+", auto_detect = false, delim = "+sqltext.Literal(delimiter)+", ", "")
	return err
}

// checkLineEnds finds the first line that ends otherwise than those above. DuckDB fails on it, but blames something else.
func checkLineEnds(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, quoted, firstIsCRLF := bufio.NewReaderSize(file, headBytes), false, false
	for line := 1; ; {
		piece, err := text.ReadSlice('\n')
		if err != nil {
			return nil // the end, or a line too long to judge
		}
		if quoted = quoted != (bytes.Count(piece, []byte(`"`))%2 == 1); quoted {
			continue
		}
		if isCRLF := bytes.HasSuffix(piece, []byte("\r\n")); line == 1 {
			firstIsCRLF = isCRLF
		} else if isCRLF != firstIsCRLF {
			return fmt.Errorf("it mixes CRLF and LF line ends, from line %d; save it with one kind", line)
		}
		line++
	}
}

var (
	fieldCounts = engine.LazyRegexp(`Expected Number of Columns: (\d+) Found: (\d+)`)
	blankLine   = engine.LazyRegexp(`^Original Line:\s*\nExpected`)
)

// explainCSV keeps the line's number and the cause, but not the line, which may hold a hidden column.
func explainCSV(err error) error {
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok {
		return err
	}
	line := strings.Replace(failure.Message, "CSV Error on Line:", "line", 1)
	switch counts := fieldCounts().FindStringSubmatch(failure.Detail); {
	case strings.Contains(failure.Message+failure.Detail, "Invalid unicode"):
		return errNotUTF8
	case blankLine().MatchString(failure.Detail):
		return fmt.Errorf("%s holds only spaces; remove it", line)
	case counts != nil:
		return fmt.Errorf("%s has %s fields where the header has %s", line, counts[2], counts[1])
	case strings.Contains(failure.Detail, "unterminated quote"):
		return fmt.Errorf("%s has a quote that is not closed", line)
	case strings.Contains(failure.Message, "sniffing"):
		return errors.New("its lines do not agree on a delimiter, on quotes or on line ends")
	}
	return errors.New(line)
}

func (d *dialect) table(ctx context.Context, s *session, source string) (*dataFile, error) {
	read := fmt.Sprintf("FROM read_csv(%s, auto_detect = false, header = %t, delim = %s, quote = %s, escape = %s, ",
		source, d.header, sqltext.Literal(d.delimiter), sqltext.Literal(d.quote), sqltext.Literal(d.escape))
	columns, filled := make([]column, len(d.columns)), make([]string, len(d.columns))
	for i, sniffed := range d.columns {
		columns[i] = d.column(sniffed.Name, sniffed.Type)
		filled[i] = Syntax.Quote(sniffed.Name) + " IS NOT NULL"
	}
	// Spreadsheets save an empty row as a line of delimiters. In one column, it is a NULL.
	where := ""
	if len(columns) > 1 {
		where = " WHERE " + strings.Join(filled, " OR ")
	}
	file := &dataFile{}
	var err error
	if file.rows, err = settleTypes(ctx, s, columns, read, where); err != nil {
		return nil, err
	}
	selected := make([]string, len(columns))
	var guessed []string
	for i, c := range columns {
		selected[i] = c.over(cmp.Or(c.conversion, "{v}") + " AS {v}")
		if c.typ == textType && d.columns[i].Type != textType {
			guessed = append(guessed, c.name)
		}
	}
	if guessed != nil {
		file.remark = "Columns whose numbers or dates are ambiguous, or would not be exact, are text."
	}
	file.query = "SELECT " + strings.Join(selected, ", ") + " " + read + columnsOption(columns, func(c column) string {
		if c.conversion != "" {
			return textType
		}
		return c.typ
	}) + ")" + where
	return file, nil
}

// column says when a sniffed type can be trusted.
func (d *dialect) column(name, sniffed string) column {
	c := column{name: name, typ: sniffed}
	const whole = `\s*-?(0|[1-9]\d*)`
	switch {
	case sniffed == "BIGINT" || strings.HasSuffix(sniffed, "HUGEINT") || sniffed == "BIGNUM":
		// DuckDB also takes +49, 0x1F and 1_000.
		c.exactIf = allValues(matches(whole + `\s*`))
	case sniffed == "DOUBLE":
		c.exactIf = allValues(matches(whole+`?(\.\d*)?([eE][+-]\d+|[eE]\d{1,2})?\s*`) + " AND " + exactNumber)
		if d.delimiter == ";" {
			// Where the comma is the decimal mark, 1.234 is a thousand and more.
			c.exactIf += " AND NOT " + allValues(matches(`\s*-?[1-9]\d{0,2}(\.\d{3})?\s*|0`))
		}
	case sniffed == "BOOLEAN":
		c.exactIf = allValues("lower(trim({v})) IN ('true', 'false')")
	case sniffed == "DATE":
		c.settleDates(d.dateFormat)
	case strings.HasPrefix(sniffed, "TIMESTAMP"):
		c.settleDates(d.timestampFormat)
	case sniffed == "TIME":
		c.exactIf = allValues(matches(`\s*\d\d?:\d\d(:\d\d(\.\d{1,6})?)?\s*`))
	case sniffed == textType && d.delimiter != ",":
		// Decimal commas, unless every one could as well mark thousands.
		c.typ, c.conversion = "DOUBLE", "replace({v}, ',', '.')::DOUBLE"
		c.exactIf = allValues(matches(whole+`(,\d+)?\s*`)+" AND length({v}) <= 16 AND "+exactWhole) + " AND NOT " + allValues(matches(`\s*-?([1-9]\d{0,2},\d{3}|\d+)\s*`))
	default:
		c.typ = textType
	}
	return c
}

// settleDates trusts ISO 8601, and another format only if the year is whole and some date rules out swapping day and month.
func (c *column) settleDates(format string) {
	const date, clock = `\d{4}[-/]\d\d?[-/]\d\d?`, `([ T]\d\d?:\d\d(:\d\d(\.\d{1,6})?)?)?`
	if format == "" || strings.HasPrefix(format, "%Y") {
		zone := ""
		if strings.Contains(c.typ, "ZONE") {
			zone = ` ?(Z|UTC|[+-]\d\d(:?\d\d)?)`
		}
		if c.typ == "DATE" {
			c.exactIf = allValues(matches(`\s*` + date + `\s*`))
		} else {
			c.exactIf = allValues(matches(`\s*` + date + clock + zone + `\s*`))
		}
		return
	}
	parses := func(format string) string { return "try_strptime({v}, " + sqltext.Literal(format) + ")" }
	swapped := strings.NewReplacer("%d", "%m", "%m", "%d").Replace(format)
	c.conversion = parses(format) + "::" + c.typ
	c.exactIf = allValues("{v} IS NULL OR "+parses(format)+" IS NOT NULL AND regexp_matches({v}, '\\d{4}')") +
		" AND NOT " + allValues("{v} IS NULL OR "+parses(swapped)+" IS NOT NULL")
}
