package chart

import (
	"bytes"
	"image"
	"math"

	"github.com/go-analyze/charts/chartdraw"
	"github.com/go-analyze/charts/chartdraw/drawing"
)

type color = drawing.Color

var (
	paper     = color{R: 255, G: 255, B: 255, A: 255}
	ink       = color{R: 40, G: 40, B: 40, A: 255}
	faintInk  = color{R: 105, G: 105, B: 105, A: 255}
	gridInk   = color{R: 230, G: 230, B: 230, A: 255}
	noticeInk = color{R: 170, G: 60, B: 0, A: 255}

	// palette is Okabe and Ito's, which colour-blind readers can tell apart, with grey for its yellow.
	palette = [...]color{
		{R: 0, G: 114, B: 178, A: 255}, {R: 230, G: 159, B: 0, A: 255}, {R: 0, G: 158, B: 115, A: 255}, {R: 204, G: 121, B: 167, A: 255},
		{R: 86, G: 180, B: 233, A: 255}, {R: 213, G: 94, B: 0, A: 255}, {R: 0, G: 0, B: 0, A: 255}, {R: 153, G: 153, B: 153, A: 255},
	}
)

// A canvas keeps what is drawn until its height is known.
type canvas struct {
	// height grows as the parts of the picture are laid out, from the top.
	height int
	steps  []func(chartdraw.Renderer)
}

func (c *canvas) encode(format Format) ([]byte, error) {
	var out bytes.Buffer
	var err error
	if format == SVG {
		err = c.drawnOn(chartdraw.SVG).Save(&out)
	} else {
		err = writePNG(&out, c.drawnOn(chartdraw.PNG))
	}
	return out.Bytes(), err
}

func (c *canvas) drawnOn(newRenderer chartdraw.RendererProvider) chartdraw.Renderer {
	r := newRenderer(pictureWidth, c.height)
	r.SetDPI(72) // a point is then a pixel
	r.SetFont(drawing.GetFont(fontName))
	fillBox(r, image.Rect(0, 0, pictureWidth, c.height), paper)
	for _, step := range c.steps {
		r.ResetStyle()
		step(r)
	}
	return r
}

func (c *canvas) box(box image.Rectangle, fill color) {
	c.steps = append(c.steps, func(r chartdraw.Renderer) { fillBox(r, box, fill) })
}

func fillBox(r chartdraw.Renderer, box image.Rectangle, fill color) {
	r.SetFillColor(fill)
	r.MoveTo(box.Min.X, box.Min.Y)
	r.LineTo(box.Max.X, box.Min.Y)
	r.LineTo(box.Max.X, box.Max.Y)
	r.LineTo(box.Min.X, box.Max.Y)
	r.Close()
	r.Fill()
}

// line is drawn in pieces, as the time to draw one grows with the square of its length.
func (c *canvas) line(points []image.Point, width float64, stroke color) {
	const piece = 32
	for start := 0; start < len(points)-1; start += piece {
		c.stroke(points[start:min(start+piece+1, len(points))], width, stroke)
	}
}

func (c *canvas) stroke(points []image.Point, width float64, stroke color) {
	c.steps = append(c.steps, func(r chartdraw.Renderer) {
		r.SetStrokeColor(stroke)
		r.SetStrokeWidth(width)
		r.MoveTo(points[0].X, points[0].Y)
		for _, at := range points[1:] {
			r.LineTo(at.X, at.Y)
		}
		r.Stroke()
	})
}

func (c *canvas) dot(at image.Point, radius float64, fill color) {
	c.steps = append(c.steps, func(r chartdraw.Renderer) {
		r.SetFillColor(fill)
		r.Circle(radius, at.X, at.Y)
		r.Fill()
	})
}

// text starts at left, and has its middle at the height of y.
func (c *canvas) text(text string, left, y int, fill color) {
	c.turnedText(text, left, y, 0, fill)
}

// centredText moves aside if it would leave the picture.
func (c *canvas) centredText(text string, x, y int, fill color) {
	width := textWidth(text)
	c.text(text, max(min(x-width/2, pictureWidth-width-2), 2), y, fill)
}

// slant is the angle of labels that do not fit side by side.
const slant = math.Pi / 4

// slantedText rises to its end at x and y.
func (c *canvas) slantedText(text string, x, y int, fill color) {
	width := float64(textWidth(text))
	c.turnedText(text, x-int(width*math.Cos(slant)), y+int(width*math.Sin(slant)), -slant, fill)
}

func (c *canvas) turnedText(text string, left, y int, angle float64, fill color) {
	c.steps = append(c.steps, func(r chartdraw.Renderer) {
		r.SetFontSize(fontSize)
		r.SetFontColor(fill)
		if angle != 0 {
			r.SetTextRotation(angle)
		}
		r.Text(text, left, y+fontSize/3)
	})
}
