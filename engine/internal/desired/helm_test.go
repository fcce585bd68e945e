package desired_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

func resolve(t *testing.T, render *desired.Render) *desired.State {
	t.Helper()
	d, err := desired.Resolve(t.Context(), render, fixture.Scope())
	kubetest.Must(t, err)
	return d
}

func TestAWeightIsAWaveOfAnOrdinaryObjectOnlyInAnApplication(t *testing.T) {
	source := list{"ConfigMap/a helm.sh/hook-weight=5", "ConfigMap/b helm.sh/hook-weight=5 sync-wave=7", "Job/h helm.sh/hook=pre-install helm.sh/hook-weight=2", "Job/odd helm.sh/hook=pre-install helm.sh/hook-weight=x"}
	for bare, want := range map[bool]string{true: "ConfigMap/shop/a ConfigMap/shop/b@7", false: "ConfigMap/shop/a@5 ConfigMap/shop/b@7"} {
		if d := fixture.State(t, definition.App{Bare: bare}, source...); spell(d.Objects) != want || spell(d.Hooks) != "Job/shop/odd Job/shop/h@2" {
			t.Errorf("bare %t: objects %q, hooks %q", bare, spell(d.Objects), spell(d.Hooks))
		}
	}
}

func TestAHookThatCopiesAnObjectNeverRuns(t *testing.T) {
	for object, warnings := range map[string]int{"ConfigMap/a": 0, "ConfigMap/a {data: {k: other}}": 1} {
		d := fixture.State(t, definition.App{}, "ConfigMap/shop/a helm.sh/hook=pre-install", object)
		if len(d.Objects) != 1 || len(d.Copies) != 1 || len(d.Hooks)+len(d.Unmanaged) != 0 || len(d.Warnings) != warnings {
			t.Errorf("%s: got %+v", object, d)
		}
	}
}

func TestEachFormOfAHookRunsAtItsOwnEvents(t *testing.T) {
	const always = " helm.sh/hook=pre-install,pre-upgrade,pre-rollback"
	render := fixture.Render(t, definition.App{Bare: true},
		"Job/same"+always, "Job/first"+always, "Job/argo hook=PreSync"+always, "Job/later"+always, "Job/argo hook=PreSync"+always)
	objects := render.Rendered.Objects
	render.Rendered.Objects, render.Rendered.Upgrade = objects[:3], &sources.Upgrade{Dropped: objects[1:3], Added: objects[3:]}
	d := resolve(t, render)
	for occasion, want := range map[desired.Occasion]string{
		desired.Install: "Job/shop/argo Job/shop/first Job/shop/same", desired.Upgrade: "Job/shop/argo Job/shop/later Job/shop/same", desired.Rollback: "Job/shop/argo Job/shop/later Job/shop/same",
	} {
		if got := spell(slices.DeleteFunc(slices.Clone(d.Hooks), func(m *desired.Manifest) bool { return !m.Hook.RunsOn(occasion) })); got != want {
			t.Errorf("%s runs %q", occasion, got)
		}
	}
}

func TestChangedHooks(t *testing.T) {
	const (
		one, two = " hook=PreSync {data: {k: one}}", " hook=PreSync {data: {k: two}}"
		hook     = "ConfigMap/h"
	)
	unstable := func(r *desired.Render) { r.Rendered.Objects[0].Unstable = true }
	lookedUp := func(r *desired.Render) { r.Rendered.Objects[0].Variation.LookedUp = true }
	looksUp := func(r *desired.Render) { r.Lookups = &desired.Lookups{Objects: []cluster.Key{fixture.Key("Secret/a")}} }
	for name, c := range map[string]struct {
		before, now      list
		editBefore, edit func(*desired.Render)
		want             string
	}{
		"the same hook":                        {before: list{hook + one}, now: list{hook + one}},
		"a changed one":                        {before: list{hook + one}, now: list{hook + two}, want: "ConfigMap/shop/h"},
		"a Secret's value":                     {before: list{"Secret/h" + one}, now: list{"Secret/h" + two}, want: "Secret/shop/h"},
		"an app's first":                       {now: list{hook + one}, want: "ConfigMap/shop/h"},
		"the first of two with one name":       {before: list{hook + one, hook + one}, now: list{hook + two, hook + one}, want: "ConfigMap/shop/h"},
		"a removed one":                        {before: list{hook + one}},
		"one that an upgrade does not run":     {now: list{"Job/a helm.sh/hook=pre-install", "Job/b hook=SyncFail"}},
		"one that is random":                   {before: list{hook + one}, now: list{hook + two}, edit: unstable},
		"one that holds the cluster's answer":  {before: list{hook + one}, now: list{hook + two}, edit: lookedUp},
		"one that is random no longer":         {before: list{hook + one}, now: list{hook + two}, editBefore: unstable, want: "ConfigMap/shop/h"},
		"one that may have lost what it found": {before: list{hook + one}, now: list{hook + two}, editBefore: lookedUp, edit: looksUp},
	} {
		t.Run(name, func(t *testing.T) {
			state := func(source list, edit func(*desired.Render)) *desired.State {
				render := fixture.Render(t, definition.App{}, source...)
				if edit != nil {
					edit(render)
				}
				return resolve(t, render)
			}
			stored, d := &record.Record{LastApplied: "1111111", Hooks: state(c.before, c.editBefore).HookDigests}, state(c.now, c.edit)
			if got := spell(d.ChangedHooks(stored)); got != c.want || d.HooksUnrecorded(stored) {
				t.Errorf("got %q", got)
			}
			if stored.Hooks = nil; d.ChangedHooks(stored) != nil || !d.HooksUnrecorded(stored) {
				t.Error("a record without digests must gain them, and start nothing")
			}
		})
	}
}

func FuzzAnnotations(f *testing.F) {
	f.Add("pre-install, post-upgrade", "", "5", "hook-succeeded")
	f.Add("crd-install", "PreSync,Skip", "99999999999999999999", ",")
	f.Fuzz(func(t *testing.T, helm, argo, weight, policy string) {
		a := desired.Annotations{"helm.sh/hook": helm, "argocd.argoproj.io/hook": argo, "helm.sh/hook-weight": weight, "helm.sh/hook-delete-policy": policy}
		if _, err := a.Wave(); err != nil {
			t.Errorf("the weight %q is refused: %v", weight, err)
		}
		if hook := a.Hook(); hook != nil && (len(hook.Events) == 0 || hook.OfHelm && !strings.Contains(helm, hook.Events[0])) {
			t.Errorf("got %+v", hook)
		}
	})
}
