package chart

import (
	"sort"
	"strings"
	"unicode"

	"github.com/go-analyze/charts/chartdraw/drawing"
	"github.com/rivo/uniseg"
)

const (
	// The library unpacks a font when it is first asked for.
	fontName = "roboto"
	fontSize = 13
)

// fontNames are in the order in which the library looks for a character.
var fontNames = append([]string{fontName}, drawing.FallbackFonts...)

// advance returns a character's width in thousandths of the font's size, if the picture can show it.
func advance(r rune) (width int, ok bool) {
	// Other scripts need their letters joined or reordered, which the library does not do.
	if !unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Common, unicode.Inherited) {
		return 0, false
	}
	for _, name := range fontNames {
		font := drawing.GetFont(name)
		if index := font.Index(r); index != 0 {
			return int(font.HMetric(1000, index).AdvanceWidth), true
		}
	}
	return 0, false
}

// textWidth is in pixels. For characters that only an SVG's viewer can show, it is a guess.
func textWidth(text string) int {
	total := 0
	for _, r := range text {
		width, ok := advance(r)
		if !ok {
			width = 550 * uniseg.StringWidth(string(r))
		}
		total += width
	}
	return (total*fontSize + 999) / 1000
}

// drawable puts a question mark for each run of characters that the font lacks.
func drawable(text string) string {
	var out strings.Builder
	lacking := false
	for _, r := range text {
		_, ok := advance(r)
		if ok {
			out.WriteRune(r)
		} else if !lacking {
			out.WriteByte('?')
		}
		lacking = !ok
	}
	return out.String()
}

// fit cuts the middle out of a text that is wider than so many pixels.
func fit(text string, width int) string {
	if textWidth(text) <= width {
		return text
	}
	runes := []rune(text)
	keeping := func(count int) string {
		tail := count * 2 / 5
		return string(runes[:count-tail]) + ellipsis + string(runes[len(runes)-tail:])
	}
	tooMany := sort.Search(len(runes), func(count int) bool { return textWidth(keeping(count)) > width })
	return keeping(max(tooMany-1, 1))
}
