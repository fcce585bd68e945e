package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/internal/textdiff"
)

const (
	valueIndent  = "      "
	contextLines = 2
	// contextRunes is how much of a long line stays on each side of a change.
	contextRunes = 40
)

var changeLooks = map[engine.Change]struct {
	sign, word string
	style      style
}{
	engine.None:          {"=", "in sync", plain},
	engine.Create:        {"+", "will be created", green},
	engine.Update:        {"~", "differs", yellow},
	engine.Prune:         {"-", "is no longer in the source", red},
	engine.ChangeUnknown: {"?", "cannot be compared", red},
}

var fateStyles = map[engine.Fate]style{
	engine.FateChange: green, engine.FateRevert: yellow, engine.FateConflict: magenta, engine.FateStay: cyan, engine.FateIgnored: faint,
}

// diffPrinter prints resources with their differing fields.
type diffPrinter struct {
	*printer
	origins origins
	// removing says that objects go with their app, although the source may have them.
	removing bool
}

// resource prints nothing for one about which there is nothing to say.
func (p diffPrinter) resource(r *engine.Resource) {
	if r.Action == engine.None && len(r.Fields) == 0 && r.Problem == nil && r.Note == "" && !r.OwnershipOnly {
		return
	}
	look := changeLooks[r.Action]
	switch {
	case p.removing:
		look.word = "will be deleted"
	case r.OwnershipOnly:
		look.word = "in sync; a sync changes its ownership only"
	case r.Action == engine.None && r.Sync == engine.OutOfSync:
		look = changeLooks[engine.Update]
	}
	details := sentence(", ", location(r.File, r.Line), when(r.Method == engine.Local, "local diff"))
	p.line(styled{look.style, look.sign + " "}, styled{bold, r.ID.String()}, " ", look.word, styled{faint, when(details != "", "  ("+details+")")})
	p.indented("    ", plain, sentence("\n", r.Note, holdNote("paused", r.Pause)))
	if r.Problem != nil {
		p.indented("    ", red, string(r.Problem.Cause)+": "+r.Problem.Message)
	}
	if r.Fight != nil {
		p.line("    ", styled{red, "fight: "}, fmt.Sprintf("%s has changed %s back %s", r.Fight.Opponent, r.Fight.Path, text.Count(r.Fight.Reverts, "time")))
	}
	for _, field := range r.Fields {
		p.field(field, p.origins[fieldID{r.ID, field.Path}])
	}
}

func location(file string, line int) string {
	return file + when(file != "" && line > 0, fmt.Sprintf(":%d", line))
}

func (p diffPrinter) field(f engine.Field, origin engine.Origin) {
	who := sentence("; ", when(f.Autoscaler != "", "scaled by HorizontalPodAutoscaler "+f.Autoscaler), describeOwners(f.Owners),
		when(f.Fate == engine.FateRevert && f.Live == nil, "removed by someone"), f.Caveat)
	p.line("    ", f.Path, "  ", styled{fateStyles[f.Fate], string(f.Fate)}, when(who != "", "  "+who))
	live, desired := displayValues(f.Live, f.Desired)
	switch f.Fate {
	case engine.FateStay:
		p.indented(valueIndent+"  ", cyan, live)
	case engine.FateIgnored:
		p.values(live, desired, faint, faint)
	default:
		p.values(live, desired, red, green)
	}
	if origin.File == "" {
		return
	}
	from := "from " + location(origin.File, origin.Line)
	if c := origin.Commit; c != nil {
		from = sentence(", ", from, text.Revision(c.Hash)+" by "+c.Author, text.Ago(c.Time, time.Now()))
	}
	p.line(valueIndent, styled{faint, from})
}

func describeOwners(owners []engine.Owner) string {
	return strings.Join(mapped(owners, func(o engine.Owner) string {
		return sentence(" ", o.Manager, when(o.Operation != "", "("+sentence(", ", o.Operation, o.Subresource)+")"), text.Ago(o.Time, time.Now()))
	}), ", ")
}

// values prints the lines that differ between two values.
func (p diffPrinter) values(live, desired string, old, current style) {
	if live == desired { // two masks
		p.indented(valueIndent+"- ", old, live)
		p.indented(valueIndent+"+ ", current, desired)
		return
	}
	edits := textdiff.Fold(textdiff.Lines(live, desired), contextLines)
	for i := 0; i < len(edits); i++ {
		switch edit := edits[i]; {
		case edit.Op == textdiff.Gap:
			p.line(valueIndent, styled{faint, "  … " + text.Count(edit.Skipped, "equal line")})
		case edit.Op == textdiff.Equal:
			p.line(valueIndent, "  ", edit.Text)
		case edit.Op == textdiff.Insert:
			p.line(valueIndent, styled{current, "+ " + edit.Text})
		case replacesOneLine(edits, i):
			words := textdiff.Words(edit.Text, edits[i+1].Text)
			p.words("- ", old, textdiff.Delete, words)
			p.words("+ ", current, textdiff.Insert, words)
			i++
		default:
			p.line(valueIndent, styled{old, "- " + edit.Text})
		}
	}
}

func replacesOneLine(edits []textdiff.Edit, i int) bool {
	is := func(i int, op textdiff.Op) bool { return i >= 0 && i < len(edits) && edits[i].Op == op }
	return !is(i-1, textdiff.Delete) && is(i+1, textdiff.Insert) && !is(i+2, textdiff.Insert)
}

// words prints one side of a changed line, with the change marked and long equal stretches cut.
func (p diffPrinter) words(sign string, s style, side textdiff.Op, words []textdiff.Edit) {
	parts := []any{valueIndent, styled{s, sign}}
	for _, word := range words {
		switch runes := []rune(word.Text); {
		case word.Op == side && len(words) > 2:
			parts = append(parts, styled{s + reverse, word.Text})
		case word.Op == textdiff.Equal && len(runes) > 3*contextRunes:
			parts = append(parts, styled{s, string(runes[:contextRunes]) + " … " + string(runes[len(runes)-contextRunes:])})
		case word.Op == textdiff.Equal || word.Op == side:
			parts = append(parts, styled{s, word.Text})
		}
	}
	p.line(parts...)
}

// displayValues spells two values so that different ones look different, as "1" and 1 do.
func displayValues(live, desired any) (string, string) {
	liveText, isText := live.(string)
	desiredText, bothText := desired.(string)
	if isText && bothText && strings.Contains(strings.TrimSpace(liveText+desiredText), "\n") && strings.TrimSpace(liveText) != strings.TrimSpace(desiredText) {
		return liveText, desiredText
	}
	return displayValue(live), displayValue(desired)
}

func displayValue(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return displayText(value)
	}
	return strings.TrimSuffix(toYAML(value), "\n")
}

func displayText(value string) string {
	if strings.Contains(strings.TrimSpace(value), "\n") {
		return value
	}
	return fmt.Sprintf("%q", value)
}
