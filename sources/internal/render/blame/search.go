package blame

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

const (
	// maxCauses ends the search for one field. A whole configuration file may be made of hundreds of values.
	maxCauses = 8
	// patience ends the whole search, well before a worker's time limit would.
	patience = 20 * time.Second
)

// search tries settings on one render.
type search struct {
	*Subject
	ctx      context.Context
	deadline time.Time
	// stages gives the index of each setting's Stage.
	stages map[*Setting]int
	all    []*Setting
	// object and content are the one that is asked about, and others has the IDs of the rest.
	object  *toolkit.Object
	content map[string]any
	others  map[string]bool
}

// probe is the search for one field.
type probe struct {
	Field
	// at is Path with list items by index, since a trial may change their keys.
	at    []manifest.Step
	value any
	// texts has the value as text, and what that decodes to if it is base64.
	texts []string
	// tried has each candidate. It is true for those of the present round.
	tried  map[*Setting]bool
	causes []*Setting
	// cut says that the time has run out with candidates left.
	cut bool
}

// on starts a search on a render. It returns nil if that lacks the object.
func (s search) on(objects []*toolkit.Object) *search {
	if s.object = s.find(objects); s.object == nil {
		return nil
	}
	s.content, s.others = s.object.Value(), map[string]bool{}
	for _, other := range objects {
		s.others[other.ID()] = other.ID() != s.object.ID()
	}
	return &s
}

// find returns the object in another render, where it may have another name.
func (s *search) find(objects []*toolkit.Object) *toolkit.Object {
	alike := slices.DeleteFunc(slices.Clone(objects), func(o *toolkit.Object) bool { return o.ID() != s.object.ID() })
	for _, anyKind := range []bool{false, true} {
		if len(alike) == 0 && (!anyKind || s.others != nil) {
			alike = slices.DeleteFunc(slices.Clone(objects), func(o *toolkit.Object) bool { return s.others[o.ID()] || !anyKind && o.Kind != s.object.Kind })
		}
	}
	if len(alike) < 2 {
		return cmp.Or(alike...)
	}
	distances := map[*toolkit.Object]int{}
	for _, o := range alike {
		distances[o] = len(edit.Differences(s.content, o.Value()))
	}
	return slices.MinFunc(alike, func(a, b *toolkit.Object) int { return distances[a] - distances[b] })
}

// probe returns nil if the object lacks the field.
func (s *search) probe(field Field) *probe {
	p := &probe{Field: field, value: s.content, tried: map[*Setting]bool{}}
	for _, step := range field.Path {
		if items, isList := p.value.([]any); isList {
			step = manifest.Step{Index: step.IndexIn(items)}
		}
		var found bool
		if p.value, found = manifest.Get(p.value, []manifest.Step{step}); !found {
			return nil
		}
		p.at = append(p.at, step)
	}
	p.texts = textsOf(p.value)
	return p
}

func textsOf(value any) []string {
	texts := []string{Spell(value)}
	if decoded, err := base64.StdEncoding.DecodeString(texts[0]); err == nil && utf8.Valid(decoded) {
		return append(texts, string(decoded))
	}
	return texts
}

// in reads the field in a trial. intact is false if it is gone, or if another item may have taken its place in a list.
func (p *probe) in(original, trial any) (value any, intact bool) {
	for i := range p.at {
		before, _ := original.([]any)
		after, _ := trial.([]any)
		original, _ = manifest.Get(original, p.at[i:i+1])
		if trial, intact = manifest.Get(trial, p.at[i:i+1]); !intact || len(before) != len(after) {
			return nil, false
		}
	}
	return trial, true
}

func (p *probe) holds(text string) bool {
	return slices.ContainsFunc(p.texts, func(own string) bool { return Holds(own, text) })
}

// shows reports whether a changed value has got the setting's other text.
func (p *probe) shows(changed any, setting *Setting) bool {
	count := func(texts []string) int { return strings.Count(strings.Join(texts, "\n"), setting.other()) }
	return count(textsOf(changed)) > count(p.texts)
}

// copiedFrom picks the settings whose other texts account for all of a change. That spares trying them one by one.
// It returns nil if that is in doubt.
func (s *search) copiedFrom(p *probe, changed any, tried []*Setting) (copied []*Setting) {
	var pairs []string
	for _, setting := range tried {
		// Any switch of the trial could have turned a true into a false.
		if setting.isSwitch() || slices.Contains(pairs, setting.other()) {
			return nil
		}
		if p.shows(changed, setting) {
			// The trial may have changed a name by which a stronger setting selects the object.
			stronger := func(other *Setting) bool { return other.Text == setting.Text && s.byPrecedence(other, setting) < 0 }
			// The 0 of another setting may seem to have changed with the version 3.2.0.
			within := func(other *Setting) bool {
				return other.Text != setting.Text && strings.Contains(other.Text, setting.Text)
			}
			others := slices.Concat(tried, p.causes)
			if slices.Contains(pairs, setting.Text) || slices.ContainsFunc(others, stronger) || slices.ContainsFunc(others, within) || p.isSmallPart(setting) {
				return nil
			}
			copied, pairs = append(copied, setting), append(pairs, setting.Text, setting.other())
		}
	}
	for _, text := range p.texts {
		if slices.Contains(textsOf(changed), strings.NewReplacer(pairs...).Replace(text)) {
			return copied
		}
	}
	return nil
}

// isSmallPart is true of a text so short that any change of the value may seem to be its own.
func (p *probe) isSmallPart(setting *Setting) bool {
	const telling = 4
	return len(setting.Text) < telling && !slices.Contains(p.texts, setting.Text)
}

// explains reports whether a field's causes spell out its whole value.
func (*search) explains(p *probe) bool {
	longestFirst := slices.SortedFunc(slices.Values(p.causes), func(a, b *Setting) int { return len(b.Text) - len(a.Text) })
	return len(p.causes) > 0 && slices.ContainsFunc(p.texts, func(rest string) bool {
		for _, cause := range longestFirst {
			rest = strings.ReplaceAll(rest, cause.Text, "")
		}
		return !lastCharacter.MatchString(rest)
	})
}

// suspects reports whether a setting gives a part of the value that the live one lacks.
func (p *probe) suspects(setting *Setting) bool {
	return p.Differs && strings.Count(p.texts[0], setting.Text) > strings.Count(p.Live, setting.Text)
}

// telling is the first line of the value that is not empty, or that differs from the live one. The index counts from 0.
func (f Field) telling(value string) (line string, index int) {
	live := strings.Split(f.Live, "\n")
	lines := strings.Split(value, "\n")
	for i, line := range lines {
		if strings.TrimSpace(line) != "" && (!f.Differs || i >= len(live) || live[i] != line) {
			return strings.TrimSpace(line), i
		}
	}
	return strings.TrimSpace(lines[0]), 0
}

// round is one way to pick a field's candidates. It is left out for a field that is done.
type round struct {
	candidates func(*search, *probe) []*Setting
	done       func(*search, *probe) bool
}

// rounds go from the likeliest candidates to the least. Most fields are explained by the first two, and a few renders.
var rounds = []round{
	{func(s *search, p *probe) []*Setting { return s.guess(InPlace, p) }, (*search).explains},
	{func(s *search, p *probe) []*Setting {
		return s.where(func(c *Setting) bool { return c.Name == NameOf(p.Path) && p.holds(c.Text) })
	}, (*search).explains},
	{func(s *search, p *probe) []*Setting {
		return s.where(func(c *Setting) bool { return !c.OnlyNamed && (p.holds(c.Text) || !c.Copied && isTemplate(c.Text)) })
	}, (*search).explains},
	{func(s *search, p *probe) []*Setting { return s.guess(Elsewhere, p) }, (*search).explains},
	{func(s *search, p *probe) []*Setting { return s.guess(Mentioned, p) }, func(s *search, p *probe) bool {
		// A value may choose among the lines of a helper, as a preset does.
		inHelper := func(c *Setting) bool { return c.Copied && s.stages[c] == 0 && c.Place().File != s.object.File }
		return slices.ContainsFunc(p.causes, func(c *Setting) bool { return !inHelper(c) })
	}},
}

func (s *search) guess(kind Guess, p *probe) (candidates []*Setting) {
	line, _ := p.telling(p.texts[0])
	for i, stage := range s.Stages {
		for _, setting := range stage.Guess(kind, p.Path, line) {
			s.stages[setting], candidates = i, append(candidates, setting)
		}
	}
	return candidates
}

func (s *search) where(fits func(*Setting) bool) (settings []*Setting) {
	for _, setting := range s.all {
		if fits(setting) {
			settings = append(settings, setting)
		}
	}
	return settings
}

// findCauses gives each probe its causes, the deciding one first.
func (s *search) findCauses(probes []*probe) {
	for _, round := range rounds {
		var group []*Setting
		suspected := map[*Setting]bool{}
		for _, p := range probes {
			for tried := range p.tried {
				p.tried[tried] = false
			}
			if round.done(s, p) || len(p.causes) >= maxCauses {
				continue
			}
			for _, candidate := range round.candidates(s, p) {
				if _, again := p.tried[candidate]; again {
					continue
				}
				if _, listed := suspected[candidate]; !listed {
					group = append(group, candidate)
				}
				p.tried[candidate], suspected[candidate] = true, suspected[candidate] || p.suspects(candidate)
			}
		}
		slices.SortStableFunc(group, func(a, b *Setting) int { return cmp.Or(first(suspected[a], suspected[b]), s.byPrecedence(a, b)) })
		s.bisect(group, probes)
	}
	for _, p := range probes {
		slices.SortStableFunc(p.causes, func(a, b *Setting) int {
			// Of an image's parts, people mean its tag. Of a name's, they mean the last.
			isTag := func(c *Setting) bool {
				return slices.Contains([]string{"tag", "newTag", "appVersion"}, NameOf(c.Path))
			}
			return cmp.Or(first(p.suspects(a), p.suspects(b)), s.byPrecedence(a, b), first(isTag(a), isTag(b)),
				lastToken(p.texts[0], b.Text)-lastToken(p.texts[0], a.Text))
		})
	}
}

func (s *search) byPrecedence(a, b *Setting) int {
	return cmp.Or(s.stages[b]-s.stages[a], b.Rank-a.Rank)
}

// first orders what is true before what is false.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// bisect changes a whole group at once, and then its halves for the fields that this has touched.
func (s *search) bisect(group []*Setting, probes []*probe) {
	own := map[*probe][]*Setting{}
	group = slices.DeleteFunc(slices.Clone(group), func(setting *Setting) (unwanted bool) {
		unwanted = true
		for _, p := range probes {
			if p.tried[setting] && len(p.causes) < maxCauses {
				own[p], unwanted = append(own[p], setting), false
			}
		}
		return unwanted
	})
	if len(group) == 0 || s.expired() {
		for p := range own {
			p.cut = true
		}
		return
	}
	trial := s.try(group)
	// The verdicts come before the next trial, which gives the settings other values.
	var touched []*probe
	for _, p := range probes {
		changed, intact := p.in(s.content, trial)
		switch own := own[p]; {
		case len(own) == 0, intact && edit.Equal(changed, p.value):
		case len(group) == 1:
			if intact && (!own[0].Copied || p.shows(changed, own[0])) {
				p.causes = append(p.causes, own[0])
			}
		case intact && s.copiedFrom(p, changed, own) != nil:
			p.causes = append(p.causes, s.copiedFrom(p, changed, own)...)
		default:
			touched = append(touched, p)
		}
	}
	s.bisect(group[:len(group)/2], touched)
	s.bisect(group[len(group)/2:], touched)
}

func (s *search) expired() bool { return s.ctx.Err() != nil || time.Now().After(s.deadline) }

// try returns the object's content with other values for some settings. It is nil if they break the render, or remove the object.
func (s *search) try(group []*Setting) any {
	seen := map[string]int{}
	for _, setting := range group {
		setting.twins = seen[setting.Text]
		seen[setting.Text]++
		defer setting.vary()()
	}
	objects, err := s.Render()
	if object := s.find(objects); err == nil && object != nil {
		return object.Value()
	}
	return nil
}
