package apitest

import (
	"strings"

	"github.com/muesli/termenv"

	"github.com/reconsole/reconsole/themes"
)

// Constants.
func _() {
	constant[themes.Background](new(themes.Unknown), facts{false: {}, themes.Unknown == 0: {}})
	constant[themes.Background](new(themes.Dark), facts{false: {}, themes.Dark == 1: {}})
	constant[themes.Background](new(themes.Light), facts{false: {}, themes.Light == 2: {}})

	constant[themes.Role](new(themes.Text), facts{false: {}, themes.Text == 0: {}})
	constant[themes.Role](new(themes.Strong), facts{false: {}, themes.Strong == 1: {}})
	constant[themes.Role](new(themes.Muted), facts{false: {}, themes.Muted == 2: {}})
	constant[themes.Role](new(themes.Border), facts{false: {}, themes.Border == 3: {}})
	constant[themes.Role](new(themes.Accent), facts{false: {}, themes.Accent == 4: {}})
	constant[themes.Role](new(themes.Title), facts{false: {}, themes.Title == 5: {}})
	constant[themes.Role](new(themes.Good), facts{false: {}, themes.Good == 6: {}})
	constant[themes.Role](new(themes.Warn), facts{false: {}, themes.Warn == 7: {}})
	constant[themes.Role](new(themes.Bad), facts{false: {}, themes.Bad == 8: {}})
	constant[themes.Role](new(themes.Info), facts{false: {}, themes.Info == 9: {}})
	constant[themes.Role](new(themes.Special), facts{false: {}, themes.Special == 10: {}})
	constant[themes.Role](new(themes.Added), facts{false: {}, themes.Added == 11: {}})
	constant[themes.Role](new(themes.Removed), facts{false: {}, themes.Removed == 12: {}})
	constant[themes.Role](new(themes.AddedWord), facts{false: {}, themes.AddedWord == 13: {}})
	constant[themes.Role](new(themes.RemovedWord), facts{false: {}, themes.RemovedWord == 14: {}})
	constant[themes.Role](new(themes.Match), facts{false: {}, themes.Match == 15: {}})
	constant[themes.Role](new(themes.Badge), facts{false: {}, themes.Badge == 16: {}})
	constant[themes.Role](new(themes.Caret), facts{false: {}, themes.Caret == 17: {}})

	untypedString(themes.OK, facts{false: {}, themes.OK == "✓": {}})
	untypedString(themes.Failed, facts{false: {}, themes.Failed == "✗": {}})
	untypedString(themes.Differs, facts{false: {}, themes.Differs == "●": {}})
	untypedString(themes.Busy, facts{false: {}, themes.Busy == "◐": {}})
	untypedString(themes.Idle, facts{false: {}, themes.Idle == "○": {}})
	untypedString(themes.Paused, facts{false: {}, themes.Paused == "‖": {}})
	untypedString(themes.Warning, facts{false: {}, themes.Warning == "▲": {}})
	untypedString(themes.Revert, facts{false: {}, themes.Revert == "↺": {}})
	untypedString(themes.Arrow, facts{false: {}, themes.Arrow == "→": {}})
	untypedString(themes.Folded, facts{false: {}, themes.Folded == "▸": {}})
	untypedString(themes.Unfolded, facts{false: {}, themes.Unfolded == "▾": {}})
	untypedString(themes.Cursor, facts{false: {}, themes.Cursor == "▌": {}})
	untypedString(themes.Marked, facts{false: {}, themes.Marked == "◆": {}})
	untypedString(themes.Dot, facts{false: {}, themes.Dot == "·": {}})
	untypedString(themes.Ellipsis, facts{false: {}, themes.Ellipsis == "…": {}})
	untypedString(themes.SparkUp, facts{false: {}, themes.SparkUp == "▆": {}})
	untypedString(themes.SparkDown, facts{false: {}, themes.SparkDown == "▁": {}})
	untypedString(themes.Horizontal, facts{false: {}, themes.Horizontal == "─": {}})
	untypedString(themes.Vertical, facts{false: {}, themes.Vertical == "│": {}})
	untypedString(themes.TopLeft, facts{false: {}, themes.TopLeft == "╭": {}})
	untypedString(themes.TopRight, facts{false: {}, themes.TopRight == "╮": {}})
	untypedString(themes.BottomLeft, facts{false: {}, themes.BottomLeft == "╰": {}})
	untypedString(themes.BottomRight, facts{false: {}, themes.BottomRight == "╯": {}})
}

// Functions and variables.
func _() {
	function[func() []string](themes.ColorNames)
	function[func() []string](themes.Names)
	function[func(themes.Options) *themes.Theme](themes.New)
	function[func(string) bool](themes.ValidColor)
}

func _(v themes.Background) {
	intType(v)
}

func _(v themes.Options) {
	is[string](&v.Name)
	is[themes.Background](&v.Background)
	is[map[string]string](&v.Colors)
	is[termenv.Profile](&v.Profile)
	is[bool](&v.ASCII)
}

func _(v themes.Role) {
	uint8Type(v)
}

func _(v themes.Style) {
	comparableType(v)
	is[themes.Role](&v.Role)
	is[bool](&v.Selected)
	is[string](&v.Color)
}

func _(v themes.Theme) {
	function[func(*themes.Theme, *strings.Builder, themes.Style, string)]((*themes.Theme).Paint)
}
