package diff

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/ui"
)

func diagnosed(subject Subject) *Model {
	m := New(func(*engine.Finding, int) []ui.Line { return []ui.Line{ui.Hint("k", "mends it")} })
	m.Show(subject, 120, fixture.Now)
	return m
}

func TestAFindingLeadsAndIsNotRepeated(t *testing.T) {
	denied := fault.New(fault.Apply, fault.Admission, "", "the policy denied it")
	for name, c := range map[string]struct {
		change func(*Subject, *engine.Finding)
		want   string
	}{
		"a healthy app": {func(*Subject, *engine.Finding) {},
			"Synced · crash-loop|✗ crash-loop · ConfigMap/settings · down for 4m|Something is wrong|change|Ada|k mends it|path Ingress/settings → ConfigMap/settings|" +
				"evidence the first fact|the second fact|○ The cluster matches|!✓|!Healthy|!apps"},
		"a rollout": {func(s *Subject, _ *engine.Finding) {
			s.App.Health, s.App.Resources[0].Health, s.App.Resources[0].HealthReason = engine.Progressing, engine.Progressing, "Pending termination: 1"
		}, "crash-loop|!Progressing|!Pending termination"},
		"the phase's error that it stands for": {func(s *Subject, f *engine.Finding) {
			s.App.Phases.Apply.Problem, s.App.Resources[0].Problem, f.Message = denied, denied, "The policy denied it."
		}, "The policy denied it|!apply failed"},
		"another error":          {func(s *Subject, _ *engine.Finding) { s.App.Phases.Apply.Problem = denied }, "crash-loop|apply failed: admission"},
		"other apps":             {func(_ *Subject, f *engine.Finding) { f.Apps = append(f.Apps, engine.AppID{Name: "shop"}) }, "apps cart, shop"},
		"no suspect":             {func(_ *Subject, f *engine.Finding) { f.Suspects = nil }, "crash-loop|!change"},
		"an object on its path":  {func(s *Subject, _ *engine.Finding) { s.Resource = s.App.Resources[0] }, "Synced · crash-loop|Something is wrong|✗ ConfigMap/settings"},
		"an object off its path": {func(s *Subject, _ *engine.Finding) { s.Resource = s.App.Resources[1] }, "Synced · Healthy|✓ Service/fine|!crash-loop"},
	} {
		t.Run(name, func(t *testing.T) {
			app := withFields()
			finding := fixture.Finding(engine.ReasonCrashLoop, engine.HarmDown, app)
			subject := Subject{App: app, Findings: describe.Findings{&finding}}
			c.change(&subject, &finding)
			fixture.WantText(t, diagnosed(subject).text(), strings.Split(c.want, "|")...)
		})
	}
}

func TestTheCursorStartsOnTheFindingAndSelectsItsObject(t *testing.T) {
	app := withFields(fixture.Field("a", 1, 2, engine.FateRevert))
	finding := fixture.Finding(engine.ReasonNoEndpoints, engine.HarmDown, app)
	finding.Path, finding.Object = append(finding.Path, app.Resources[1].ID), engine.ObjectID{Kind: "Pod", Name: "not-in-the-source"}
	m := diagnosed(Subject{App: app, Findings: describe.Findings{&finding}})
	if object, field := m.Selected(); m.Finding() != &finding || object != app.Resources[1] || field != nil {
		t.Errorf("selected %v, %v and %v", m.Finding(), object, field)
	}
	for range 5 {
		m.Do(keymap.Down)
	}
	if _, field := m.Selected(); m.Finding() != nil || field == nil {
		t.Errorf("below the finding, selected %v and %v", m.Finding(), field)
	}
}
