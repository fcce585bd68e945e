package themes

import "strings"

// The glyphs. Each is one cell wide, and so is its stand-in in ASCII mode.
const (
	OK        = "✓"
	Failed    = "✗"
	Differs   = "●"
	Busy      = "◐"
	Idle      = "○"
	Paused    = "‖"
	Warning   = "▲"
	Revert    = "↺"
	Arrow     = "→"
	Folded    = "▸"
	Unfolded  = "▾"
	Cursor    = "▌"
	Marked    = "◆"
	Dot       = "·"
	Ellipsis  = "…"
	SparkUp   = "▆"
	SparkDown = "▁"

	Horizontal  = "─"
	Vertical    = "│"
	TopLeft     = "╭"
	TopRight    = "╮"
	BottomLeft  = "╰"
	BottomRight = "╯"
)

var toASCII = strings.NewReplacer(
	OK, "+", Failed, "x", Differs, "*", Busy, "%", Idle, "o", Paused, "=", Warning, "!", Revert, "<", Arrow, ">",
	Folded, ">", Unfolded, "v", Cursor, ">", Marked, "#", Dot, "-", Ellipsis, "~", SparkUp, "#", SparkDown, "_",
	Horizontal, "-", Vertical, "|", TopLeft, "+", TopRight, "+", BottomLeft, "+", BottomRight, "+",
)
