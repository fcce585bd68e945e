package main

import (
	"cmp"
	"fmt"
	"html"
	"image/color"
	"strings"

	"github.com/charmbracelet/x/vt"
)

const (
	cellWidth, cellHeight, margin = 8.4, 17.0, 12.0
	background, foreground        = "#16181d", "#d8dee9"
)

// The cell attributes that the picture keeps, as the emulator numbers them.
const (
	bold    = 1 << 0
	reverse = 1 << 5
)

type style struct {
	ink, paper string
	bold       bool
}

// run is a stretch of one row in one style.
type run struct {
	style
	x, width int
	text     string
}

func draw(screen *vt.Emulator) string {
	var papers, texts strings.Builder
	for y := range screen.Height() {
		top := margin + float64(y)*cellHeight
		for _, r := range runs(screen, y) {
			left, width := margin+float64(r.x)*cellWidth, float64(r.width)*cellWidth
			if r.paper != background {
				fmt.Fprintf(&papers, `<rect x="%.1f" y="%.0f" width="%.1f" height="%.0f" fill="%s"/>`+"\n", left, top, width, cellHeight, r.paper)
			}
			if r.text == " " {
				continue
			}
			weight := ""
			if r.bold {
				weight = ` font-weight="bold"`
			}
			// textLength keeps the columns in line whatever font the viewer has.
			fmt.Fprintf(&texts, `<text x="%.1f" y="%.0f" textLength="%.1f" fill="%s"%s>%s</text>`+"\n", left, top+13, width, r.ink, weight, html.EscapeString(r.text))
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %.0f %.0f" font-size="14" font-family="DejaVu Sans Mono,Menlo,Consolas,monospace">
<rect width="100%%" height="100%%" rx="8" fill="%s"/>
<g shape-rendering="crispEdges">
%s</g>
%s</svg>
`, float64(screen.Width())*cellWidth+2*margin, float64(screen.Height())*cellHeight+2*margin, background, &papers, &texts)
}

// runs splits a row into words and gaps.
func runs(screen *vt.Emulator, y int) []run {
	var row []run
	for x := range screen.Width() {
		cell := screen.CellAt(x, y)
		s := style{cmp.Or(hex(cell.Style.Fg), foreground), cmp.Or(hex(cell.Style.Bg), background), cell.Style.Attrs&bold != 0}
		if cell.Style.Attrs&reverse != 0 {
			s.ink, s.paper = s.paper, s.ink
		}
		text, last := cmp.Or(cell.Content, " "), len(row)-1
		if last < 0 || row[last].style != s || (row[last].text == " ") != (text == " ") {
			row = append(row, run{s, x, 1, text})
		} else if row[last].width++; text != " " {
			row[last].text += text
		}
	}
	return row
}

func hex(c color.Color) string {
	if c == nil {
		return ""
	}
	r, g, b, _ := c.RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}
