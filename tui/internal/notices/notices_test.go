package notices

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

func TestHowLongANoticeStays(t *testing.T) {
	for name, c := range map[string]struct {
		do    func(*Log)
		later time.Duration
		want  string
	}{
		"a success, briefly":       {func(l *Log) { l.Tell("done") }, showFor, "✓ done"},
		"and then no longer":       {func(l *Log) { l.Tell("done") }, time.Minute, "!done"},
		"a failure, until a key":   {func(l *Log) { l.Fail(errors.New("denied")) }, time.Hour, "✗ denied."},
		"which dismisses it":       {func(l *Log) { l.Alert("denied"); l.Dismiss() }, 0, "!denied"},
		"offers name the next key": {func(l *Log) { l.Tell("done", engine.Offer{}) }, 0, "M more"},
	} {
		t.Run(name, func(t *testing.T) {
			now := fixture.Now
			l, screen := New(func() time.Time { return now }), slices.Repeat([]ui.Line{ui.Spaces(80)}, 24)
			c.do(l)
			now = now.Add(c.later)
			l.Draw(screen, 80, keymap.Default())
			fixture.WantText(t, fixture.Text(screen...), c.want)
		})
	}
}
