package diff

import (
	"slices"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/themes"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

// FindingKeys gives the hints that are drawn under a finding, on a line of that width.
type FindingKeys func(finding *engine.Finding, width int) []ui.Line

// findings are those that the pane leads with: all of an app's, or those that go through the object.
func (s Subject) findings() describe.Findings {
	if s.Resource != nil {
		return s.Findings.Through(s.Resource.ID)
	}
	return s.Findings
}

// findingRows put the likely change and the keys before the evidence, which may be longer than a small pane.
// The rows belong to the object nearest to the fault, so that keys act on that.
func (m *Model) findingRows(finding *engine.Finding) []*row {
	width, culprit := m.format.width, m.subject.Resource
	if culprit == nil {
		culprit = describe.Culprit(m.subject.App, finding)
	}
	lead := slices.Concat(describe.Finding(finding, m.now, width), describe.LikelyChange(finding, m.now, width))
	lines := append(lead, nil)
	if len(finding.Apps) > 1 {
		lines = append(lines, describe.Sufferers(finding, width)...)
	}
	rows := appendLines(nil, culprit, 0, append(lines, describe.Grounds(finding, width)...))
	for i, r := range rows {
		r.finding, r.follows = finding, i > 0 && i <= len(lead)
	}
	rows[len(lead)].draw = func(*drawing) ui.Line {
		return ui.Spaces(indent).Join(ui.Hints(width-indent, m.keys(finding, width-indent)...))
	}
	return rows
}

// Finding is the finding under the cursor, or nil.
func (m *Model) Finding() *engine.Finding {
	if r, ok := m.list.Current(); ok {
		return r.finding
	}
	return nil
}

// sameFinding reports whether two answers mean one fault. Either may be nil.
func sameFinding(a, b *engine.Finding) bool {
	return a == b || a != nil && b != nil && a.Reason == b.Reason && a.Object == b.Object
}

// match is describe.Match, but not green for an object on a finding's path.
func (m *Model) match(resource *engine.Resource) ui.Line {
	line := describe.Match(m.subject.App, resource)
	if len(m.subject.Findings.Through(resource.ID)) > 0 {
		return line.As(themes.Muted)
	}
	return line
}

// untold is an object without what its findings have said better: its problem, and why it is not healthy.
func untold(resource *engine.Resource, findings describe.Findings) *engine.Resource {
	rest := *resource
	if findings.Tell(rest.Problem) {
		rest.Problem = nil
	}
	if len(findings.Through(rest.ID)) > 0 {
		rest.HealthReason = ""
	}
	return &rest
}
