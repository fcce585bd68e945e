// Package themes holds every colour and glyph of the console. Other packages name a Role
// and never a colour. This package must not query the terminal or know what is drawn.
package themes

import (
	"cmp"
	"io"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
)

// Role is what a piece of text means. A theme decides how that looks.
type Role uint8

// The roles.
const (
	Text Role = iota
	Strong
	Muted
	Border
	Accent
	Title
	Good
	Warn
	Bad
	Info
	Special
	Added
	Removed
	AddedWord
	RemovedWord
	Match
	Badge
	Caret
)

type look struct {
	color, background string
	bold, reverse     bool
}

var looks = [...]look{
	Text: {color: "text"}, Strong: {color: "text", bold: true}, Muted: {color: "muted"}, Border: {color: "border"},
	Accent: {color: "accent"}, Title: {color: "accent", bold: true},
	Good: {color: "good"}, Warn: {color: "warning"}, Bad: {color: "bad"}, Info: {color: "info"}, Special: {color: "special"},
	Added: {color: "added"}, Removed: {color: "removed"},
	AddedWord:   {color: "added", background: "addedWord", bold: true},
	RemovedWord: {color: "removed", background: "removedWord", bold: true},
	Match:       {color: "warning", reverse: true},
	Badge:       {color: "accent", bold: true, reverse: true},
	Caret:       {color: "text", reverse: true},
}

// Style is a role, and what changes its look in one place.
type Style struct {
	Role Role
	// Selected marks text in the row under the cursor.
	Selected bool
	// Color, when set, replaces the role's colour.
	Color string
}

// Background is what is known of the terminal's background.
type Background int

// The backgrounds.
const (
	Unknown Background = iota
	Dark
	Light
)

// Options choose a theme.
type Options struct {
	// Name is one of Names; empty means "auto".
	Name       string
	Background Background
	// Colors replace some of the theme's own.
	Colors map[string]string
	// Profile is how many colours the terminal has. With termenv.Ascii, bold and reverse video remain.
	Profile termenv.Profile
	ASCII   bool
}

// Theme paints text. It is not safe for concurrent use.
type Theme struct {
	palette  palette
	colored  bool
	ascii    bool
	renderer *lipgloss.Renderer
	// codes cache the escape sequences around each style, since a frame has thousands of spans.
	codes map[Style][2]string
}

// New builds a theme.
func New(options Options) *Theme {
	theme := &Theme{
		colored: options.Profile != termenv.Ascii, ascii: options.ASCII,
		renderer: lipgloss.NewRenderer(io.Discard), codes: map[Style][2]string{},
	}
	theme.renderer.SetColorProfile(min(options.Profile, termenv.ANSI))
	if options.Profile == termenv.ANSI {
		options.Background = Unknown // sixteen colours cannot show the tints
	}
	if theme.colored {
		theme.palette = variants[cmp.Or(options.Name, "auto")][options.Background].with(options.Colors)
	}
	return theme
}

// Paint writes text in a style.
func (t *Theme) Paint(out *strings.Builder, style Style, text string) {
	codes, known := t.codes[style]
	if !known {
		codes[0], codes[1], _ = strings.Cut(t.lipgloss(style).Render("X"), "X")
		t.codes[style] = codes
	}
	if t.ascii {
		text = toASCII.Replace(text)
	}
	out.WriteString(codes[0])
	out.WriteString(text)
	out.WriteString(codes[1])
}

func (t *Theme) lipgloss(style Style) lipgloss.Style {
	look := looks[style.Role]
	color, background := t.palette[look.color], t.palette[look.background]
	if t.colored {
		color = cmp.Or(style.Color, color)
	}
	// A palette without background colours uses reverse video and bold instead.
	reverse := look.reverse || look.background != "" && background == ""
	if style.Selected && !reverse {
		background = cmp.Or(background, t.palette["selection"])
	}
	bold := look.bold || style.Selected && background == ""
	faint := !bold && color == "" && (style.Role == Muted || style.Role == Border) && t.palette["accent"] != ""
	painted := t.renderer.NewStyle().Bold(bold).Reverse(reverse).Faint(faint)
	if color != "" {
		painted = painted.Foreground(lipgloss.Color(colorCode(color)))
	}
	if background != "" {
		painted = painted.Background(lipgloss.Color(colorCode(background)))
	}
	return painted
}
