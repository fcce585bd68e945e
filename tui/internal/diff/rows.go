package diff

import (
	"fmt"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/internal/textdiff"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// row is one line of the pane. It is drawn only while it is visible.
type row struct {
	resource *engine.Resource
	field    *engine.Field
	finding  *engine.Finding
	// index counts the rows of one field or finding, or of one object or app outside any field.
	index   int
	follows bool
	// text is what a search looks at.
	text string
	draw func(*drawing) ui.Line
	// part is the Pod or claim of the resource that the row is about, or nil.
	part *engine.Resource
}

// drawing supplies the parts of a row that change while its object does not: ages, the fate and the origin.
// Rows are cached, so these are looked up for each frame.
type drawing struct {
	now time.Time
	// stored says that the values which are compared with are those of the last apply, and not the source's.
	stored bool
	fate   func(*engine.Resource, *engine.Field) ui.Line
	origin func(*engine.Resource, *engine.Field) string
}

// side names where the desired values are from. Both words are as long.
func (at *drawing) side() string {
	if at.stored {
		return "stored"
	}
	return "source"
}

// format is everything besides the object that decides which rows there are.
type format struct {
	width                 int
	sideBySide, wholeText bool
}

const (
	indent       = 2
	labelWidth   = len("+ source ")
	contextLines = 2
)

// notes is the column of the fate, the manager and the origin.
func (f format) notes() int { return min(max(f.width-40, f.width*46/100), 72) }

// annotated puts a note in the column of notes. A long note starts further left, if the text beside it is short.
func (f format) annotated(left, note ui.Line) ui.Line {
	column := max(min(f.notes(), f.width-note.Width()), min(left.Width()+indent+2, f.notes()))
	return ui.Spaces(indent).Join(left.TruncateLeft(column - indent - 2)).Pad(column).Join(note)
}

// fieldRows answer four questions: what differs, who wrote it, what will happen, and where it comes from.
func (f format) fieldRows(resource *engine.Resource, field *engine.Field) []*row {
	var rows []*row
	add := func(follows bool, text string, draw func(*drawing) ui.Line) {
		rows = append(rows, &row{resource: resource, field: field, index: len(rows), follows: follows, text: text, draw: draw})
	}
	path := describe.Path(field)
	add(false, path.String(), func(at *drawing) ui.Line { return f.annotated(path, at.fate(resource, field)) })

	live, desired := describe.Values(field)
	who := func(at *drawing) ui.Line { return describe.Who(field, at.now) }
	where := func(at *drawing, room int) ui.Line {
		return ui.Text(themes.Muted, at.origin(resource, field)).TruncateLeft(room)
	}
	managers := describe.Who(field, time.Time{}).String()
	if f.sideBySide {
		add(true, managers, func(at *drawing) ui.Line {
			return f.halves(ui.Separated(ui.Text(themes.Muted, "live"), who(at)), ui.Separated(ui.Text(themes.Muted, at.side()), where(at, f.half()-9)))
		})
		f.addText(add, field, live, desired)
		return rows
	}

	room := f.notes() - indent - 2 - labelWidth
	inline := fits(live, room) && fits(desired, room)
	liveValue, desiredValue := absent, absent
	if field.Live != nil {
		liveValue = nil
	}
	if field.Desired != nil {
		desiredValue = nil
	}
	if inline {
		liveValue = liveValue.Join(side{liveOp(field), live, desired}.line())
		desiredValue = desiredValue.Join(side{textdiff.Insert, desired, live}.line())
		managers += " " + live
	}
	add(true, managers, func(at *drawing) ui.Line {
		return f.annotated(sign(liveOp(field)).Add(themes.Muted, "live   ").Join(liveValue), who(at))
	})
	if liveOp(field) != textdiff.Equal {
		add(true, desiredValue.String(), func(at *drawing) ui.Line {
			return f.annotated(sign(textdiff.Insert).Add(themes.Muted, at.side()+" ").Join(desiredValue), where(at, f.width-f.notes()))
		})
	}
	if !inline {
		f.addText(add, field, live, desired)
	}
	return rows
}

var absent = ui.Text(themes.Muted, "(not set)")

func fits(value string, room int) bool {
	return len(value) <= 4*room && !strings.Contains(value, "\n") && ui.Text(themes.Text, value).Width() <= room
}

// liveOp is the sign of the live value. A value that stays, or may stay, gets no minus sign.
func liveOp(field *engine.Field) textdiff.Op {
	if field.Fate == engine.FateStay || field.Fate == engine.FateUnknown {
		return textdiff.Equal
	}
	return textdiff.Delete
}

// addText adds the lines of a long value, wrapped. A few lines are selected together with their field.
// In a longer text the cursor moves line by line.
func (f format) addText(add func(bool, string, func(*drawing) ui.Line), field *engine.Field, live, desired string) {
	edits := textdiff.Lines(live, desired)
	if !f.wholeText && len(edits) > 0 && live != desired {
		edits = textdiff.Fold(edits, contextLines)
	}
	pairs := pair(edits, liveOp(field), f.sideBySide)
	follows := len(pairs) <= 4 && len(live)+len(desired) <= 4*f.width
	room := f.width - indent - 2
	if f.sideBySide {
		room = f.half() - 2
	}
	for _, p := range pairs {
		if p.skipped > 0 {
			gap := ui.Text(themes.Muted, fmt.Sprintf("%*s%s %s", indent+2, "", themes.Ellipsis, text.Count(p.skipped, "unchanged line")))
			add(follows, "", func(*drawing) ui.Line { return gap })
			continue
		}
		left, right := p.left.pieces(room), p.right.pieces(room)
		for i := range max(len(left), len(right)) {
			var search string
			if i == 0 {
				search = p.String()
			}
			add(follows, search, func(*drawing) ui.Line {
				if f.sideBySide {
					return f.halves(p.left.piece(left, i), p.right.piece(right, i))
				}
				return ui.Spaces(indent).Join(p.left.piece(left, i))
			})
		}
	}
}

func (f format) half() int { return (f.width - indent - 3) / 2 }

func (f format) halves(left, right ui.Line) ui.Line {
	return ui.Spaces(indent).Join(left.Fit(f.half())).Add(themes.Border, " "+themes.Vertical+" ").Join(right)
}
