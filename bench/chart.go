package main

import (
	"fmt"
	"html"
	"math"
	"os"
	"slices"
	"strings"
)

// A ratio tells how many times better sqlward did some work than the better peer.
type ratio struct {
	engine, work string
	times        float64
}

// chartedEngines are those that both peers serve. Their colours stay apart for the colour-blind.
var chartedEngines = []struct{ name, colour string }{
	{"SQLite", "#0072b2"},
	{"PostgreSQL", "#e69f00"},
	{"MariaDB", "#009e73"},
}

// The chart's measures, in pixels. Its scale is one of doublings.
const (
	chartWidth, chartTop, chartLine = 780, 56, 18
	levelX, perDoubling             = 450, 45
	leastRatio, greatestRatio       = 1.0 / 32, 128
)

func chartX(times float64) float64 {
	return levelX + perDoubling*math.Log2(times)
}

// drawChart writes an SVG with a line for each kind of work, and on it a dot for each engine.
func drawChart(path string, ratios []ratio) error {
	var svg strings.Builder
	height := chartTop + chartLine*len(workloads)
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+"\n", chartWidth, height)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	svg.WriteString(`<text x="4" y="16" font-weight="bold">How many times better than the better of DBHub and MCP Toolbox</text>` + "\n")
	drawScale(&svg, height)
	for line, w := range workloads {
		y := chartTop + chartLine*line
		fmt.Fprintf(&svg, `<text x="4" y="%d">%s</text>`, y+4, html.EscapeString(w.name))
		fmt.Fprintf(&svg, `<path d="M%.0f %dH%.0f" stroke="#eee"/>`+"\n", chartX(leastRatio), y, chartX(greatestRatio))
	}
	for i, e := range chartedEngines {
		legendX := 500 + 95*i
		drawDot(&svg, float64(legendX), 12, e.colour)
		fmt.Fprintf(&svg, `<text x="%d" y="16">%s</text>`+"\n", legendX+8, e.name)
		for _, r := range ratios {
			line := slices.IndexFunc(workloads, func(w workload) bool { return w.name == r.work })
			if r.engine == e.name && line >= 0 {
				// Each engine has its own height, so that equal dots do not hide each other.
				drawDot(&svg, chartX(r.times), chartTop+chartLine*line+3*(i-1), e.colour)
			}
		}
	}
	svg.WriteString("</svg>\n")
	return os.WriteFile(path, []byte(svg.String()), 0o644)
}

func drawScale(svg *strings.Builder, height int) {
	for times := leastRatio; times <= greatestRatio; times *= 2 {
		colour, label := "#ddd", fmt.Sprintf("%gx", times)
		switch {
		case times == 1:
			colour = "#444"
		case times < 1:
			label = fmt.Sprintf("1/%g", 1/times)
		}
		fmt.Fprintf(svg, `<path d="M%.0f 44V%d" stroke="%s"/>`, chartX(times), height, colour)
		fmt.Fprintf(svg, `<text x="%.0f" y="39" text-anchor="middle">%s</text>`+"\n", chartX(times), label)
	}
}

func drawDot(svg *strings.Builder, x float64, y int, colour string) {
	fmt.Fprintf(svg, `<circle cx="%.0f" cy="%d" r="4" fill="%s"/>`+"\n", x, y, colour)
}
