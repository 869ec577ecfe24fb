package tabular

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"sqlward/internal/engine"
)

// A number is the parts of one as it is written.
type number struct {
	// sign is "-", "+" or "".
	sign                      string
	whole, fraction, exponent string
	// unit is a currency or "%".
	unit    string
	grouped bool
}

var currencies = engine.NewNameSet(`R$ US$ A$ C$ NZ$ HK$ kr kr. zł Kč Ft lei Fr. руб. EUR USD GBP CHF JPY CNY CAD AUD NZD SEK NOK DKK ISK PLN CZK HUF RON
	BGN TRY RUB UAH INR SGD HKD KRW BRL MXN ARS ZAR ILS AED`)

// parseNumber reads a number that has a decimal mark. It takes leading zeros, which the tally does not.
func parseNumber(text string, mark byte) (n number, ok bool) {
	if isDigits(text) {
		return number{whole: text}, true
	}
	first := strings.IndexFunc(text, isDigit)
	if first < 0 {
		return n, false
	}
	last := strings.LastIndexFunc(text, isDigit)
	if first > 0 && text[first-1] == mark && !strings.HasSuffix(text[:first], "r.") {
		first--
	}
	if last+1 < len(text) && text[last+1] == mark {
		last++
	}
	ok = n.readDigits(text[first:last+1], mark)
	if ok && (first > 0 || last+1 < len(text)) {
		ok = n.readAround(text[:first], text[last+1:])
	}
	return n, ok
}

func (n *number) readDigits(text string, mark byte) bool {
	if at := strings.IndexFunc(text, unicode.IsLetter); at > 0 {
		if text[at] != 'e' && text[at] != 'E' {
			return false
		}
		text, n.exponent = text[:at], text[at+1:]
		digits := strings.TrimLeft(n.exponent, "+-")
		if !isDigits(digits) || len(n.exponent)-len(digits) > 1 || len(digits) > 3 {
			return false
		}
	}
	n.whole, n.fraction, _ = strings.Cut(text, string(mark))
	// With neither a sign nor a fraction, it is rather a code, such as 12E3.
	if n.fraction == "" && isDigits(n.exponent) && n.whole != "1" {
		return false
	}
	if n.fraction != "" && !isDigits(n.fraction) {
		return false
	}
	return n.whole == "" && n.fraction != "" || isDigits(n.whole) || n.ungroup(mark)
}

// ungroup takes the marks out of 1,234,567, or out of India's 12,34,567.
func (n *number) ungroup(mark byte) bool {
	at := strings.IndexFunc(n.whole, func(r rune) bool { return r < '0' || r > '9' })
	if at < 1 || at > 3 || n.whole[0] == '0' {
		return false
	}
	separator, _ := utf8.DecodeRuneInString(n.whole[at:])
	groups := strings.Split(n.whole, string(separator))
	if !strings.ContainsRune(".,'’ \u00a0\u202f", separator) || separator == rune(mark) || len(groups[len(groups)-1]) != 3 {
		return false
	}
	for _, group := range groups[1 : len(groups)-1] {
		if len(group) != 3 && (len(group) != 2 || separator != ',') {
			return false
		}
	}
	n.whole = strings.Join(groups, "")
	n.grouped = true
	return isDigits(n.whole)
}

// readAround takes a sign and a unit, on either side of the digits. Accountants' brackets are a minus.
func (n *number) readAround(before, after string) bool {
	if strings.Count(before, "(") == 1 && strings.Count(after, ")") == 1 {
		before = strings.Replace(before, "(", "-", 1)
		after = strings.Replace(after, ")", "", 1)
	}
	rest := strings.ReplaceAll(before+" "+after, "−", "-")
	if at := strings.IndexAny(rest, "+-"); at >= 0 && !strings.Contains(after, "+") {
		n.sign = rest[at : at+1]
		rest = rest[:at] + " " + rest[at+1:]
	}
	n.unit = strings.TrimSpace(rest)
	symbol, size := utf8.DecodeRuneInString(n.unit)
	return n.unit == "" || n.unit == "%" || currencies[n.unit] || size == len(n.unit) && unicode.Is(unicode.Sc, symbol)
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}

func looksLikeNumber(text string) bool {
	_, withDot := parseNumber(text, '.')
	if withDot {
		return true
	}
	_, withComma := parseNumber(text, ',')
	return withComma
}

// plain returns the number as SQL reads it.
func (n number) plain() string {
	text := cmp.Or(n.whole, "0")
	if n.sign == "-" {
		text = "-" + text
	}
	if n.fraction != "" {
		text += "." + n.fraction
	}
	if n.exponent != "" {
		text += "e" + n.exponent
	}
	return text
}

func (n number) float() float64 {
	value, _ := strconv.ParseFloat(n.plain(), 64) // past its range, it is infinite
	return value
}

// fitsDouble reports whether a double has the number's digits: there are few enough, or they are how one prints.
func (n number) fitsDouble() bool {
	if n.exponent == "" && len(n.whole)+len(n.fraction) <= sureDigits {
		return true
	}
	digits := strings.Trim(n.whole+n.fraction, "0")
	printed, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(n.float()), 'e', max(len(digits)-1, 0), 64), "e")
	return strings.TrimRight(strings.Replace(printed, ".", "", 1), "0") == digits
}

// A numberTally tells what all the numbers of a column have in common, as they are read with one decimal mark.
type numberTally struct {
	mark byte
	// objection, once set, completes "Text, since".
	objection string
	// digits and scale are the most before and after the mark.
	digits, scale int
	unit          string
	sum           float64

	bare, plus, minus, grouped, exponent, pastBigint, pastDouble bool
	// marked is true once one has had a dot or a comma.
	marked bool
}

// add reports whether a text is a number, whatever objection that may raise.
func (t *numberTally) add(text string) bool {
	if infinities[text] != "" {
		t.exponent = true
		return true
	}
	n, ok := parseNumber(text, t.mark)
	if !ok {
		return false
	}
	switch {
	case len(n.whole) > 1 && n.whole[0] == '0':
		t.objection = "some values have leading zeros"
	case n.unit != "" && t.unit != "" && n.unit != t.unit:
		t.objection = "it has both " + t.unit + " and " + n.unit
	}
	value := n.float()
	t.sum += value
	t.unit = cmp.Or(t.unit, n.unit)
	t.bare = t.bare || n.unit == "" && value != 0
	t.digits = max(t.digits, len(n.whole))
	t.scale = max(t.scale, len(n.fraction))
	t.plus = t.plus || n.sign == "+"
	t.minus = t.minus || n.sign == "-"
	t.grouped = t.grouped || n.grouped
	t.marked = t.marked || n.grouped && strings.ContainsAny(text, ".,") || n.fraction != ""
	t.exponent = t.exponent || n.exponent != ""
	t.pastDouble = t.pastDouble || !n.fitsDouble()
	if len(n.whole) > bigintDigits {
		_, err := strconv.ParseInt(n.plain(), 10, 64)
		t.pastBigint = t.pastBigint || err != nil
	}
	return true
}

var infinities = map[string]string{"Inf": "inf", "-Inf": "-inf", "inf": "inf", "-inf": "-inf", "Infinity": "inf", "-Infinity": "-inf"}

const (
	// sureDigits is how many any double keeps.
	sureDigits    = 15
	bigintDigits  = 18
	decimalDigits = 38
	// moneyScale is the most decimals of a column that is DECIMAL though a double would do.
	moneyScale = 4
)

// sqlType returns the type that holds all the numbers, or else why none does.
func (t *numberTally) sqlType() (typ, objection string) {
	fitsDecimal := !t.exponent && t.digits+t.scale <= decimalDigits
	switch {
	case t.objection != "":
		return "", t.objection
	case t.unit == "%" && t.bare:
		return "", "only some values have a %"
	case t.plus && !t.minus && t.scale == 0 && t.unit == "":
		return "", "its values start with +, as phone numbers do"
	case t.scale == 0 && !t.exponent && !t.pastBigint:
		return "BIGINT", ""
	case fitsDecimal && t.scale <= moneyScale && t.digits+t.scale <= bigintDigits:
		return fmt.Sprintf("DECIMAL(%d,%d)", bigintDigits, t.scale), ""
	case fitsDecimal && (t.scale <= moneyScale || t.pastDouble):
		return fmt.Sprintf("DECIMAL(%d,%d)", decimalDigits, t.scale), ""
	case t.pastDouble:
		return "", "no type holds all the digits of its numbers"
	default:
		return "DOUBLE", ""
	}
}

// comment tells what was taken off the numbers.
func (t *numberTally) comment() []string {
	var sentences []string
	if t.unit != "" {
		sentences = append(sentences, "In "+t.unit+".")
	}
	switch {
	case t.mark == ',' && t.marked:
		sentences = append(sentences, "Read with a decimal comma.")
	case t.grouped:
		sentences = append(sentences, "Read with thousands marks.")
	}
	return sentences
}

func (t *numberTally) value(text string) string {
	if isDigits(text) {
		return text
	}
	n, _ := parseNumber(text, t.mark)
	return cmp.Or(infinities[text], n.plain())
}
