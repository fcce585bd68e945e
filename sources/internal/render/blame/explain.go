package blame

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// Explain gives an Answer for each field. It fails only if the unchanged inputs do not render.
func Explain(ctx context.Context, subject Subject, object *toolkit.Object, question Question) ([]Answer, error) {
	objects, err := subject.Render()
	if err != nil {
		return nil, err
	}
	start := search{Subject: &subject, ctx: ctx, deadline: time.Now().Add(patience), stages: map[*Setting]int{}, object: object, content: object.Value()}
	for i, stage := range subject.Stages {
		for _, setting := range stage.Settings() {
			start.stages[setting], start.all = i, append(start.all, setting)
		}
	}
	answers, asked := make([]Answer, len(question.Fields)), map[*probe]*Answer{}
	var probes []*probe
	s := start.on(objects)
	var again any
	if s != nil && subject.Varies {
		again = s.try(nil)
	}
	for i, field := range question.Fields {
		var p *probe
		if s != nil {
			p = s.probe(field)
		}
		if p == nil {
			answers[i].Lines = []Line{subject.nearest(field.Path)}
		} else if again != nil && !s.repeats(p, again) {
			answers[i] = Answer{Lines: []Line{subject.nearest(field.Path)}, Note: "The template generates a new value in each render."}
		} else {
			probes, asked[p] = append(probes, p), &answers[i]
		}
	}
	if len(probes) == 0 {
		return answers, nil
	}
	s.findCauses(probes)
	for _, p := range probes {
		*asked[p] = s.answer(p)
	}
	if question.Overrides {
		s.findOverridden(probes, asked, nil)
	}
	return answers, ctx.Err()
}

// repeats reports whether a second render of the same inputs has given a field the same value. If not, every trial would seem to change it.
func (s *search) repeats(p *probe, again any) bool {
	value, _ := p.in(s.content, again)
	return edit.Equal(value, p.value)
}

// nearest prefers the later stage, whose patch would win.
func (s *Subject) nearest(path []manifest.Step) (best Line) {
	most := -1
	for _, stage := range s.Stages {
		if line, steps := stage.Nearest(path); steps >= most && (line.File != "" || line.Option != nil) {
			best, most = line, steps
		}
	}
	// What the line says may be anything, since the field has not followed it.
	best.Value = ""
	return best
}

func (s *search) answer(p *probe) (answer Answer) {
	for _, cause := range p.causes {
		line, below := p.linesOf(cause)
		answer.Lines, answer.Overrides = with(answer.Lines, line), with(answer.Overrides, below...)
	}
	if len(answer.Lines) == 0 {
		answer.Lines = []Line{s.nearest(p.Path)}
	}
	switch {
	case p.cut:
		answer.Note = fmt.Sprintf("The search stopped after %s, so lines may be missing.", patience)
	case len(p.causes) >= maxCauses:
		answer.Note = fmt.Sprintf("The search stops at %d values, so there may be more.", maxCauses)
	}
	return answer
}

// linesOf leaves out the values of a cause that does not show in the field, such as the password behind a checksum.
func (p *probe) linesOf(cause *Setting) (Line, []Line) {
	place := cause.Place()
	lines := append([]Line{place.Line}, place.Below...)
	if lines[0].Proved = !place.Guessed; p.suspects(cause) && strings.TrimSpace(p.texts[0]) == cause.Text {
		lines[0] = p.Within(lines[0], p.texts[0])
	}
	for i := range lines {
		if !p.holds(cause.Text) && cause.Other == "" {
			lines[i].Value = ""
		}
	}
	return lines[0], lines[1:]
}

// Within moves the line of a text of several lines to the first one that differs from the live text.
func (f Field) Within(line Line, text string) Line {
	if _, index := f.telling(text); f.Differs && line.TextStart > 0 {
		line.Number = line.TextStart + index
	}
	return line
}

// Merge adds the lines of another part of the same field.
func (a *Answer) Merge(other Answer) {
	a.Lines, a.Overrides, a.Note = with(a.Lines, other.Lines...), with(a.Overrides, other.Overrides...), cmp.Or(a.Note, other.Note)
}

func (l Line) same(other Line) bool {
	return other.File == l.File && other.Number == l.Number && other.Key == l.Key && reflect.DeepEqual(other.Option, l.Option)
}

// with adds the lines that a list lacks.
func with(list []Line, lines ...Line) []Line {
	for _, line := range lines {
		if !slices.ContainsFunc(list, line.same) {
			list = append(list, line)
		}
	}
	return list
}

// findOverridden takes each cause away, and looks for those that then step in. known are the causes of the fields so far.
func (s *search) findOverridden(probes []*probe, answers map[*probe]*Answer, known map[*Answer][]*Setting) {
	if known == nil {
		known = map[*Answer][]*Setting{}
	}
	var causes []*Setting
	users := map[*Setting][]*probe{}
	for _, p := range probes {
		for _, cause := range p.causes {
			if slices.Contains(known[answers[p]], cause) {
				continue
			}
			if users[cause] == nil {
				causes = append(causes, cause)
			}
			users[cause], known[answers[p]] = append(users[cause], p), append(known[answers[p]], cause)
		}
	}
	for _, cause := range causes {
		if entry := cause.Place().Entry; entry != nil && !s.expired() {
			// A template takes an empty text for an absent one, and may fail on a nil.
			value, _ := manifest.Get(cause.In.Value, entry)
			_, isText := value.(string)
			undo := cause.In.apply(edit.Change{Path: entry, Value: "", Remove: cause.Copied || !isText})
			s.stepIn(cause, users[cause], answers, known)
			undo()
		}
	}
}

// stepIn searches the render that lacks a cause.
func (s *search) stepIn(gone *Setting, users []*probe, answers map[*probe]*Answer, known map[*Answer][]*Setting) {
	objects, err := s.Render()
	without := s.on(objects)
	if err != nil || without == nil {
		return
	}
	var probes []*probe
	for _, user := range users {
		byIndex := slices.ContainsFunc(user.Path, func(step manifest.Step) bool { return step.Field == "" && step.Keys == nil })
		if _, intact := user.in(s.content, without.content); byIndex && !intact && !gone.Copied || displaced(user.Path, s.content, without.content) {
			continue // Another item has taken its place.
		}
		// A value that is hidden in the field's lines is hidden in those that it overrides: nothing is said of them.
		if p := without.probe(Field{Path: user.Path}); p != nil && p.value != nil && user.holds(gone.Text) {
			p.tried[gone], answers[p], probes = false, answers[user], append(probes, p)
		}
	}
	if len(probes) == 0 {
		return
	}
	// A fallback may be random where the render with the cause is not, as a chart's password is.
	again := without.try(nil)
	probes = slices.DeleteFunc(probes, func(p *probe) bool { return !without.repeats(p, again) })
	without.findCauses(probes)
	for _, p := range probes {
		answer := answers[p]
		for _, cause := range p.causes {
			if slices.Contains(known[answer], cause) {
				continue
			}
			line, below := p.linesOf(cause)
			if i := slices.IndexFunc(answer.Lines, line.same); i >= 0 {
				answer.Lines[i].PartlyOverridden = true
			} else {
				answer.Overrides = with(answer.Overrides, line)
			}
			answer.Overrides = with(answer.Overrides, below...)
		}
	}
	without.findOverridden(probes, answers, known)
}

// displaced reports whether a path leads, in a trial, into a list's item that the original has at another index.
func displaced(path []manifest.Step, original, trial any) bool {
	for i, step := range path {
		items, _ := original.([]any)
		original, _ = manifest.Get(original, path[i:i+1])
		trial, _ = manifest.Get(trial, path[i:i+1])
		for index, item := range items {
			if step.Keys == nil && index != step.Index && edit.Equal(item, trial) {
				return true
			}
		}
	}
	return false
}
