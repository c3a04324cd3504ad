// Package report draws the charts of the docs. The plotting library is large, so the main command does not import it.
package report

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/forage/forage/bench/internal/format"
)

// A Chart can be drawn.
type Chart interface{ SVG() (string, error) }

const (
	width     vg.Length = 560
	rowHeight vg.Length = 21
	margin    vg.Length = 10
)

var (
	sans  = font.Font{Typeface: "Liberation", Variant: "Sans"}
	faint = color.Gray{Y: 0xe4}

	// The colours are Okabe and Ito's, which the colour-blind can tell apart.
	// The shapes differ too.
	glyphs = []draw.GlyphStyle{
		{Color: color.RGBA{0x00, 0x72, 0xb2, 0xff}, Radius: 4.5, Shape: draw.CircleGlyph{}},
		{Color: color.RGBA{0xd5, 0x5e, 0x00, 0xff}, Radius: 4, Shape: draw.BoxGlyph{}},
		{Color: color.RGBA{0x56, 0xb4, 0xe9, 0xff}, Radius: 3, Shape: draw.CircleGlyph{}},
		{Color: color.RGBA{0xe6, 0x9f, 0x00, 0xff}, Radius: 4, Shape: draw.PyramidGlyph{}},
		{Color: color.RGBA{0x00, 0x9e, 0x73, 0xff}, Radius: 4, Shape: draw.TriangleGlyph{}},
		{Color: color.RGBA{0xcc, 0x79, 0xa7, 0xff}, Radius: 4, Shape: draw.SquareGlyph{}},
		{Color: color.Gray{Y: 0x60}, Radius: 4, Shape: draw.RingGlyph{}},
		{Color: color.Black, Radius: 4, Shape: draw.CrossGlyph{}},
	}
)

// Dots is a chart of several series on a logarithmic axis.
type Dots struct {
	Title, Axis string
	Rows        []string
	Series      []Series
}

// A Series has a value for each row. Those that are not positive are not drawn.
type Series struct {
	Name   string
	Values []float64
}

// SVG draws the chart.
func (c Dots) SVG() (string, error) {
	p := newPlot(c.Title, c.Axis, c.Rows)
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = faint, faint
	p.Add(grid)

	legend := plot.NewLegend()
	legend.Top, legend.Left, legend.Padding, legend.YOffs = true, true, 4, -2*margin
	legend.TextStyle.Font = font.From(sans, 10)
	var layers []plot.Plotter
	for i, s := range c.Series {
		dots, err := plotter.NewScatter(slices.DeleteFunc(points(s.Values), func(p plotter.XY) bool { return p.X <= 0 }))
		if err != nil {
			return "", err
		}
		dots.GlyphStyle = glyphs[i%len(glyphs)]
		legend.Add(s.Name, dots)
		layers = append(layers, dots)
	}
	p.Add(upwards(layers)...) // the first series on top
	if p.X.Min > p.X.Max {
		p.X.Min, p.X.Max = 1, 1 // nothing was drawn
	}
	p.X.Min, p.X.Max = p.X.Min/1.5, p.X.Max*1.5
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, logTicks(p.X.Min, p.X.Max)
	return render(p, len(c.Rows), &legend)
}

// upwards reverses what is listed from the top, since a plot counts from the bottom.
func upwards[T any](items []T) []T {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

func points(values []float64) plotter.XYs {
	xys := make(plotter.XYs, len(values))
	for i, v := range values {
		xys[i] = plotter.XY{X: v, Y: float64(len(values) - 1 - i)}
	}
	return xys
}

func logTicks(low, high float64) (ticks plot.ConstantTicks) {
	for power := math.Floor(math.Log10(low)); power <= math.Log10(high); power++ {
		v := math.Pow(10, power)
		label := format.Whole(v)
		if v < 1 {
			label = fmt.Sprintf("%.1g", v)
		}
		ticks = append(ticks, plot.Tick{Value: v, Label: label}, plot.Tick{Value: 2 * v}, plot.Tick{Value: 5 * v})
	}
	return slices.DeleteFunc(ticks, func(t plot.Tick) bool { return t.Value < low || t.Value > high })
}

func newPlot(title, axis string, rows []string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.Title.Padding, p.Title.TextStyle.Font = title, margin/2, font.From(sans, 13)
	p.X.Label.Text, p.X.Label.Padding, p.X.Label.TextStyle.Font = axis, margin/2, font.From(sans, 11)
	p.X.Tick.Label.Font, p.Y.Tick.Label.Font = font.From(sans, 10), font.From(sans, 10)
	p.NominalY(upwards(rows)...)
	p.X.Padding, p.Y.Padding = 0, margin
	p.Y.Min, p.Y.Max = -0.6, float64(len(rows))-0.4
	return p
}

// render draws p on white, for pages of any colour, with the legend to its right.
func render(p *plot.Plot, rows int, legend *plot.Legend) (string, error) {
	svg := vgsvg.New(width, vg.Length(rows+4)*rowHeight)
	canvas := draw.New(svg)
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Rectangle.Path())
	canvas = draw.Crop(canvas, margin, -margin, margin, -margin)
	if legend == nil {
		p.Draw(canvas)
	} else {
		room := legend.Rectangle(canvas).Size().X
		p.Draw(draw.Crop(canvas, 0, -room-margin, 0, 0))
		legend.Draw(draw.Crop(canvas, canvas.Size().X-room, 0, 0, 0))
	}
	var b strings.Builder
	_, err := svg.WriteTo(&b)

	// The fonts that stand in for this one have its metrics, so the layout holds.
	return strings.ReplaceAll(b.String(), "font-family:Liberation Sans", "font-family:Liberation Sans,Arial,Helvetica,sans-serif"), err
}
