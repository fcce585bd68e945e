// Package layout decides where the four panes go on a terminal of a given size.
// It is arithmetic only: it must not draw, or know what the panes show.
package layout

// Pane names one of the console's panes.
type Pane int

// The panes, in the order of their number keys.
const (
	Apps Pane = iota
	Diff
	Owners
	Phases
	PaneCount
)

// Rect is an area of the screen, in cells.
type Rect struct{ X, Y, Width, Height int }

// Contains reports whether a cell is inside the area.
func (r Rect) Contains(x, y int) bool {
	return x >= r.X && x < r.X+r.Width && y >= r.Y && y < r.Y+r.Height
}

func (r Rect) splitColumns(width int) (left, right Rect) {
	return Rect{r.X, r.Y, width, r.Height}, Rect{r.X + width, r.Y, r.Width - width, r.Height}
}

func (r Rect) splitRows(height int) (top, bottom Rect) {
	return Rect{r.X, r.Y, r.Width, height}, Rect{r.X, r.Y + height, r.Width, r.Height - height}
}

// Screen is everything that the layout depends on.
type Screen struct {
	Width, Height int
	Focus         Pane
	Zoomed        bool
	// Apps is the number of apps.
	Apps int
}

// Body is the area between the header and the footer. A tiny terminal has neither.
func (s Screen) Body() Rect {
	if s.Height < 6 {
		return Rect{0, 0, s.Width, s.Height}
	}
	return Rect{0, 1, s.Width, s.Height - 2}
}

// Panes places the panes. A pane that is not shown gets the zero Rect.
func (s Screen) Panes() (boxes [PaneCount]Rect) {
	body := s.Body()
	switch {
	case s.Zoomed || s.Width < 60 || s.Height < 18:
		boxes[s.Focus] = body
	case s.Width < 120:
		return s.stacked(body)
	default:
		left, right := body.splitColumns(min(max(s.Width*34/100, 46), 66))
		boxes[Apps], boxes[Phases] = left.splitRows(left.Height - min(max(left.Height*2/5, 8), 22))
		if s.Width >= 240 {
			boxes[Diff], boxes[Owners] = right.splitColumns(right.Width * 55 / 100)
		} else {
			boxes[Diff], boxes[Owners] = right.splitRows(right.Height - boxes[Phases].Height)
		}
	}
	return boxes
}

// stacked gives Diff and Owners the whole width of a narrow terminal, and more rows to the focused pane.
func (s Screen) stacked(body Rect) (boxes [PaneCount]Rect) {
	topHeight, ownersHeight := max(body.Height*32/100, 7), max(body.Height*22/100, 4)
	switch s.Focus {
	case Apps:
		topHeight = max(topHeight, min(s.Apps+2, body.Height*41/100))
	case Phases:
		topHeight = body.Height - ownersHeight - 4
	case Owners:
		ownersHeight = body.Height - topHeight - max(body.Height/4, 5)
	}
	top, rest := body.splitRows(topHeight)
	boxes[Apps], boxes[Phases] = top.splitColumns(top.Width * 55 / 100)
	boxes[Diff], boxes[Owners] = rest.splitRows(rest.Height - ownersHeight)
	return boxes
}

// DiffWidth is the width of Diff. While Diff is hidden, it is the width that Diff would have alone on the screen.
func (s Screen) DiffWidth() int {
	if width := s.Panes()[Diff].Width; width > 0 {
		return width
	}
	return s.Width
}
