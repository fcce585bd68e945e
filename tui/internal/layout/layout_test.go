package layout

import (
	"slices"
	"testing"
)

func TestThePanesCoverTheBodyOnce(t *testing.T) {
	for _, c := range []struct {
		screen Screen
		shown  int
	}{
		{Screen{Width: 1, Height: 1}, 1},
		{Screen{Width: 59, Height: 48}, 1},
		{Screen{Width: 160, Height: 17}, 1},
		{Screen{Width: 160, Height: 48, Zoomed: true}, 1},
		{Screen{Width: 60, Height: 18, Apps: 1000}, 4},
		{Screen{Width: 80, Height: 24}, 4},
		{Screen{Width: 120, Height: 18}, 4},
		{Screen{Width: 240, Height: 60}, 4},
	} {
		for focus := range PaneCount {
			c.screen.Focus = focus
			boxes, body := c.screen.Panes(), c.screen.Body()
			shown := slices.DeleteFunc(slices.Clone(boxes[:]), func(box Rect) bool { return box.Width <= 0 || box.Height <= 0 })
			if len(shown) != c.shown || !slices.Contains(shown, boxes[focus]) {
				t.Errorf("%+v shows %v", c.screen, boxes)
			}
			for cell := range c.screen.Width * c.screen.Height {
				x, y := cell%c.screen.Width, cell/c.screen.Width
				over := slices.DeleteFunc(slices.Clone(shown), func(box Rect) bool { return !box.Contains(x, y) })
				if len(over) > 1 || (len(over) == 1) != body.Contains(x, y) {
					t.Fatalf("%+v has %v at %d,%d", c.screen, over, x, y)
				}
			}
		}
	}
}
