package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

// FieldID names one field of one of an app's objects.
type FieldID struct {
	App    engine.AppID
	Object engine.ObjectID
	Path   string
}

// Origins are the files, lines and commits that give fields their values. A field may have none.
type Origins map[FieldID]engine.Origin

// DiffJSON prints the apps with their objects and differing fields.
func DiffJSON(p *Printer, snapshot *engine.Snapshot, origins Origins) error {
	document := newApps(snapshot, true)
	for i, app := range snapshot.Apps {
		for _, resource := range document.Apps[i].Resources {
			for j, field := range resource.Fields {
				resource.Fields[j].Origin = newOrigin(origins[FieldID{app.ID, resource.ObjectID, field.Path}])
			}
		}
	}
	return printJSON(p, document)
}

// DiffHeading prints the line above an app's differences.
func DiffHeading(p *Printer, app *engine.App) {
	var subject string
	if last := app.LastChange; last != nil && app.Commit != nil && last.Hash == app.Commit.Hash {
		subject = last.Subject
	} else if last != nil {
		subject = "(last change: " + text.Revision(last.Hash) + " " + last.Subject + ")"
	}
	details := joinPresent("  ", joinPresent(" ", text.Revision(app.Revision), subject), appNote(app, false, p.now()))
	gap, verdict := plain.of("  "), syncState(app)
	if app.NotCompared != nil && app.Baseline != engine.BaselineApplied {
		verdict = state(engine.SyncUnknown)
	}
	p.line(bold.of(app.ID.String()), gap, verdict, gap, state(app.Health), plain.of(when(details != "", "  "+details)))
}

// Diff prints one object of an app with its differing fields. It prints nothing for an object that simply matches.
func Diff(p *Printer, app engine.AppID, resource *engine.Resource, origins Origins) {
	diffPrinter{Printer: p, app: app, origins: origins}.resource(resource)
}

// DiffManifest prints the whole YAML of an object that a sync would create or prune.
func DiffManifest(p *Printer, change engine.Change, manifest string) {
	look := changeLooks[change]
	p.indented(valueIndent+look.sign+" ", look.style, manifest)
}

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
	engine.FateUnknown: yellow,
}

// diffPrinter prints objects with their differing fields.
type diffPrinter struct {
	*Printer
	app     engine.AppID
	origins Origins
	// removing is set when the objects are deleted with their app, although the source may still have them.
	removing bool
	// rollingBack is set when an earlier revision lacks the objects to prune, whatever the source has.
	rollingBack bool
}

func (p diffPrinter) resource(r *engine.Resource) {
	if r.Action == engine.None && len(r.Fields) == 0 && r.Problem == nil && r.Note == "" && r.Fight == nil && len(r.Warnings)+len(r.Unknown) == 0 && !r.OwnershipOnly {
		return
	}
	look := changeLooks[r.Action]
	switch {
	case p.removing, p.rollingBack && r.Action == engine.Prune:
		look.word = "will be deleted"
	case r.OwnershipOnly:
		look.word = "in sync; a sync changes its ownership only"
	case r.Action == engine.None && r.Sync == engine.OutOfSync:
		look = changeLooks[engine.Update]
	case r.Action == engine.None && len(r.Unknown) > 0:
		look.sign, look.word = "?", "is partly compared"
	}
	details := joinPresent(", ", location(r.File, r.Line), when(r.Method == engine.Local, "local diff"))
	p.line(look.style.of(look.sign, " "), bold.of(r.ID.String()), plain.of(" ", look.word), faint.of(when(details != "", "  ("+details+")")))
	p.indented("    ", plain, joinPresent("\n", r.Note, holdNote("paused", r.Pause, p.now())))
	if len(r.Unknown) > 0 {
		p.indented("    ", plain, "not compared: "+strings.Join(r.Unknown, ", "))
	}
	if r.Problem != nil {
		p.indented("    ", red, string(r.Problem.Cause)+": "+r.Problem.Message)
	}
	for _, warning := range r.Warnings {
		p.line(plain.of("    "), yellow.of("warning: "), plain.of(warning))
	}
	if fight := r.Fight; fight != nil && fight.Message != "" {
		p.line(plain.of("    "), red.of("fight: "), plain.of(fight.Message, ". ", fight.Remedy))
	} else if fight != nil {
		p.line(plain.of("    "), red.of("fight: "), plain.of(fight.Opponent, " has changed ", fight.Path, " back ", text.Count(fight.Reverts, "time")))
	}
	for _, field := range r.Fields {
		p.field(field, p.origins[FieldID{p.app, r.ID, field.Path}])
	}
}

func location(file string, line int) string {
	return file + when(file != "" && line > 0, fmt.Sprintf(":%d", line))
}

func (p diffPrinter) field(f engine.Field, origin engine.Origin) {
	who := joinPresent("; ", scaledBy(f), describeOwners(f.Owners, p.now()),
		when(f.Fate == engine.FateRevert && f.Live == nil, "removed by someone"), f.Caveat)
	p.line(plain.of("    ", f.Path, "  "), fateStyles[f.Fate].of(string(f.Fate)), plain.of(when(who != "", "  "+who)))
	live, desired := displayValues(f.Live, f.Desired)
	switch f.Fate {
	case engine.FateStay, engine.FateUnknown:
		p.indented(valueIndent+"  ", cyan, live)
	case engine.FateIgnored:
		printValues(p.Printer, live, desired, faint, faint)
	default:
		printValues(p.Printer, live, desired, red, green)
	}
	if origin.File == "" {
		return
	}
	from := "from " + location(origin.File, origin.Line) + when(origin.Unproved, " (not proved)")
	if c := origin.Commit; c != nil {
		from = joinPresent(", ", from, text.Revision(c.Hash)+" by "+c.Author, text.Ago(c.Time, p.now()))
	}
	p.line(plain.of(valueIndent), faint.of(from))
}

func describeOwners(owners []engine.Owner, now time.Time) string {
	return strings.Join(mapped(owners, func(o engine.Owner) string {
		return joinPresent(" ", o.Manager, when(o.Operation != "", "("+joinPresent(", ", o.Operation, o.Subresource)+")"), text.Ago(o.Time, now))
	}), ", ")
}
