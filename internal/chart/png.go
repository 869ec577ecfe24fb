package chart

import (
	"image"
	imagecolor "image/color"
	"image/png"
	"io"

	"github.com/go-analyze/charts/chartdraw"
)

// writePNG saves a drawing with one byte for each pixel, which makes its file a third of the size.
func writePNG(out io.Writer, r chartdraw.Renderer) error {
	var collector chartdraw.ImageWriter
	if err := r.Save(&collector); err != nil {
		return err
	}
	drawn, err := collector.Image()
	if err != nil {
		return err
	}
	return png.Encode(out, indexed(drawn.(*image.RGBA)))
}

func indexed(drawn *image.RGBA) *image.Paletted {
	out := image.NewPaletted(drawn.Rect, tints())
	nearest := map[imagecolor.RGBA]uint8{}
	for i := range out.Pix {
		pixel := imagecolor.RGBA{R: drawn.Pix[4*i], G: drawn.Pix[4*i+1], B: drawn.Pix[4*i+2], A: 255}
		if pixel == imagecolor.RGBA(paper) {
			continue
		}
		index, known := nearest[pixel]
		if !known {
			index = uint8(out.Palette.Index(pixel))
			nearest[pixel] = index
		}
		out.Pix[i] = index
	}
	return out
}

// tints returns the paper, and then each ink at the strengths that a smoothed edge has.
func tints() imagecolor.Palette {
	const strengths = 16
	all := imagecolor.Palette{imagecolor.RGBA(paper)}
	for _, full := range append([]color{ink, faintInk, noticeInk}, palette[:]...) {
		for strength := 1; strength <= strengths; strength++ {
			thin := func(level uint8) uint8 { return uint8(255 - int(255-level)*strength/strengths) }
			all = append(all, imagecolor.RGBA{R: thin(full.R), G: thin(full.G), B: thin(full.B), A: 255})
		}
	}
	return all
}
