package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/plan"
	"github.com/reconsole/reconsole/engine/internal/record"
)

func TestHelmsOrderOfHooks(t *testing.T) {
	const pre = " helm.sh/hook=pre-upgrade"
	for name, c := range map[string]struct {
		objects           objects
		bare, application string
	}{
		"one weight goes by name": {
			objects{in("Job/b" + pre), in("ConfigMap/c" + pre), in("Job/a" + pre), in("ServiceAccount/a" + pre), in("Job/z" + pre + " helm.sh/hook-weight=-1")},
			"PreSync hook Job/z | PreSync hook ServiceAccount/a | PreSync hook Job/a | PreSync hook Job/b | PreSync hook ConfigMap/c",
			"PreSync hook Job/z | PreSync hook ServiceAccount/a, PreSync hook ConfigMap/c, PreSync hook Job/a, PreSync hook Job/b",
		},
		"Argo CD's hooks run together": {
			objects{in("Job/a hook=PreSync"), in("Job/b hook=PreSync" + pre)},
			"PreSync hook Job/a, PreSync hook Job/b", "PreSync hook Job/a, PreSync hook Job/b",
		},
		"two of one name never do": {objects{in("Job/a" + pre), in("Job/a" + pre)}, "PreSync hook Job/a | PreSync hook Job/a", "PreSync hook Job/a"},
		"an object stands in for its copy": {
			objects{in("ServiceAccount/a" + pre), in("ServiceAccount/a", fixture.New), in("Job/a" + pre), in("ConfigMap/b", fixture.New)},
			"PreSync create ServiceAccount/a | PreSync hook Job/a | create ConfigMap/b", "PreSync create ServiceAccount/a, PreSync hook Job/a | create ConfigMap/b",
		},
		"one that is in sync is left alone": {objects{in("ServiceAccount/a" + pre), in("ServiceAccount/a"), in("Job/a" + pre)}, "PreSync hook Job/a", "PreSync hook Job/a"},
	} {
		t.Run(name, func(t *testing.T) {
			wantSteps(t, scene{objects: c.objects, record: behind, def: definition.App{Bare: true}}.plan(t), c.bare)
			wantSteps(t, scene{objects: c.objects, record: behind}.plan(t), c.application)
		})
	}
}

func TestOnlyABareChartsPostHookSkipsTheWaitForHealth(t *testing.T) {
	for name, c := range map[string]struct {
		hook             string
		bare, wait, want bool
	}{
		"a bare chart's":   {"helm.sh/hook=post-upgrade", true, false, true},
		"under --wait":     {"helm.sh/hook=post-upgrade", true, true, false},
		"an Application's": {"helm.sh/hook=post-upgrade", false, false, false},
		"Argo CD's own":    {"hook=PostSync", true, false, false},
	} {
		p := scene{options: plan.Options{Wait: c.wait}, objects: objects{in("Job/h " + c.hook)}, record: behind, def: definition.App{Bare: c.bare}}.plan(t)
		if p.SkipsHealth(p.Steps[0]) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}

func TestWhatOutlivesAnAppMakesNoUpgrade(t *testing.T) {
	absent := in("Deployment/web", fixture.New)
	for name, c := range map[string]struct {
		objects objects
		want    bool
	}{
		"a claim":                     {objects{in("PersistentVolumeClaim/data"), absent}, true},
		"what Helm keeps":             {objects{in("Secret/a helm.sh/resource-policy=keep"), absent}, true},
		"what Argo CD keeps":          {objects{in("Secret/a sync-options=Delete=false"), absent}, true},
		"what is being deleted":       {objects{in("Service/a" + deleting), absent}, true},
		"any other object does":       {objects{in("PersistentVolumeClaim/data"), in("Secret/a"), absent}, false},
		"so does an app that is kept": {objects{in("Deployment/web sync-options=Delete=false")}, false},
	} {
		if p := (scene{objects: helmHooks(c.objects...)}).plan(t); p.Installing != c.want {
			t.Errorf("%s: the steps are %q", name, spell(p))
		}
	}
}

func TestAChangedHookIsAReasonToSync(t *testing.T) {
	stored := func(r record.Record) record.Record {
		r.Hooks = map[string]string{"Job/shop/h": "earlier"}
		return r
	}
	for name, c := range map[string]struct {
		scene
		want bool
	}{
		"alone":                       {scene{options: auto, record: stored(behind)}, true},
		"through new values":          {scene{options: changesOnly, record: stored(current)}, true},
		"not in a heal":               {scene{options: heal, record: stored(behind)}, false},
		"not without digests":         {scene{options: auto, record: behind}, false},
		"not beside a refused change": {scene{options: auto, record: stored(behind), objects: objects{in("ConfigMap/a", fixture.Changed, fixture.Refused)}}, false},
		"nor beside a paused one":     {scene{options: auto, record: stored(pausing("ConfigMap/a")), objects: objects{in("ConfigMap/a", fixture.Changed)}, heldBack: "ConfigMap/a"}, false},
	} {
		c.objects = append(c.objects, in("Job/h hook=PreSync"))
		if p := c.plan(t); (p.Due && strings.Contains(spell(p), "hook Job/h")) != c.want {
			t.Errorf("%s: due is %t, and the steps are %q", name, p.Due, spell(p))
		}
	}
}

// generates gives an object a field whose value is new in each render.
func generates(name, value string, fate diff.Fate) fixture.Trait {
	return func(r *compare.Result, item *record.Item) {
		field := fixture.Field(fate, "data."+name, "reconsole")
		field.Desired, item.Digest = value, "earlier"
		r.Manifest.Unstable, r.Manifest.Variation.Generated = true, append(r.Manifest.Variation.Generated, value)
		fixture.Differs(field)(r, item)
	}
}

func TestGeneratedValuesMoveTogetherOrNotAtAll(t *testing.T) {
	var (
		ca, ignoredCA    = generates("ca", "shared", diff.Change), generates("ca", "shared", diff.Ignored)
		checksum, roll   = generates("checksum", strings.Repeat("0a", 32), diff.Change), generates("roll", "xYz12", diff.Change)
		secret, webhook  = in("Secret/tls", ca), in("ConfigMap/webhook", ca)
		password         = in("Secret/db", generates("password", "own", diff.Change))
		absent, unlisted = fixture.Trait(func(r *compare.Result, item *record.Item) { fixture.Deleted(r, item); r.Diff.Fields = nil }), fixture.New
		changedHook      = current
	)
	changedHook.Hooks = map[string]string{}
	for name, c := range map[string]struct {
		scene
		// want has each step's object and the fields that it writes.
		want, warning string
	}{
		"a commit leaves both":           {scene: scene{options: auto, record: behind, objects: objects{secret, webhook}}},
		"it writes the other fields":     {scene: scene{options: auto, record: behind, objects: objects{secret, in("ConfigMap/webhook", ca, fixture.Changed)}}, want: "webhook:changed"},
		"also without a new revision":    {scene: scene{options: auto, record: current, objects: objects{secret, in("ConfigMap/webhook", ca, fixture.Changed)}}, want: "webhook:changed"},
		"a person moves both":            {scene: scene{options: byHand, objects: objects{secret, webhook}}, want: "tls:ca webhook:ca"},
		"or one, with a warning":         {scene: scene{options: only(byHand, "ConfigMap/webhook"), objects: objects{secret, webhook}}, want: "webhook:ca", warning: "will not fit those that Secret/shop/tls keeps"},
		"an ignored value stays for all": {scene: scene{options: byHand, objects: objects{in("Secret/tls", ignoredCA), webhook}}, warning: "must fit those of Secret/shop/tls"},
		"without a Secret they move":     {scene: scene{options: auto, record: behind, objects: objects{in("ConfigMap/tls", ca), webhook, password}}, want: "tls:ca webhook:ca"},
		"once for each revision":         {scene: scene{options: auto, record: current, objects: objects{in("ConfigMap/tls", ca), webhook}}},
		"a change of one moves both":     {scene: scene{options: auto, record: current, objects: objects{in("ConfigMap/tls", ca, fixture.Changed), webhook}}, want: "tls:ca,changed webhook:ca"},
		"a pause of one holds both":      {scene: scene{options: auto, record: behind, objects: objects{in("ConfigMap/tls", ca), webhook}, heldBack: "ConfigMap/tls"}},

		"a deleted Secret returns with its user": {scene: scene{options: auto, record: current, objects: objects{in("Secret/tls", ca, absent), webhook}}, want: "tls: webhook:ca"},
		"not in a heal, which cannot write that": {scene: scene{options: heal, record: current, objects: objects{in("Secret/tls", ca, absent), webhook}}},
		"a new user waits for a person":          {scene: scene{options: auto, record: behind, objects: objects{secret, in("ConfigMap/webhook", ca, unlisted)}}},
		"a new password does not":                {scene: scene{options: auto, record: behind, objects: objects{secret, in("Secret/db", roll, absent, unlisted)}}, want: "db:"},

		"a Secret gets its other fields": {scene: scene{options: auto, record: current, objects: objects{in("Secret/tls", ca, fixture.Changed), webhook}}, want: "tls:changed"},
		"but not in a heal":              {scene: scene{options: heal, record: current, objects: objects{in("Secret/tls", ca, fixture.Changed, fixture.Edited), webhook}}},
		"nor if it must be made again":   {scene: scene{options: auto, record: behind, objects: objects{in("Secret/tls", ca, fixture.Changed, fixture.Recreate), webhook}}},

		"a checksum stays with the Secrets": {scene: scene{options: auto, record: behind, objects: objects{password, in("Deployment/web", checksum, roll, fixture.Changed)}}, want: "web:roll,changed"},
		"and moves if there is none":        {scene: scene{options: auto, record: behind, objects: objects{in("Deployment/web", checksum)}}, want: "web:checksum"},

		"an install's hook holds its value":  {scene: scene{options: byHand, record: behind, objects: objects{in("Secret/tls helm.sh/hook=pre-install"), webhook}}, warning: "must fit"},
		"an upgrade's hook moves with it":    {scene: scene{options: auto, record: behind, objects: objects{in("Secret/tls helm.sh/hook=pre-install,pre-upgrade"), webhook}}, want: "tls: webhook:ca"},
		"whatever the reason for it to run":  {scene: scene{options: auto, record: changedHook, objects: objects{in("Secret/tls hook=PreSync"), webhook}}, want: "tls: webhook:ca"},
		"a hook that must split is reported": {scene: scene{options: byHand, record: behind, objects: objects{in("Secret/tls", ignoredCA), in("Job/webhook hook=PreSync")}}, want: "webhook:", warning: "will not fit"},
	} {
		t.Run(name, func(t *testing.T) {
			inputs, results := fixture.Compared(t, c.def, c.record, c.objects...)
			for _, m := range slices.Concat(inputs.Desired.Objects, inputs.Desired.Hooks) {
				if m.Name == "tls" || m.Name == "webhook" {
					m.Unstable, m.Variation.Sharers = true, list{"tls", "webhook"}
				}
			}
			build := plan.ByHand
			if c.options.Automatic {
				build = plan.Build
			}
			p := build(inputs, c.options, slices.DeleteFunc(results.Differing(), func(r *compare.Result) bool { return fixture.Reference(r.Key) == c.heldBack }), results)
			var steps list
			for _, s := range p.Steps {
				var written list
				if !s.Hook {
					for _, field := range p.Applied(s.Result) {
						written = append(written, strings.TrimPrefix(field.Path.String(), ".data."))
					}
				}
				steps = append(steps, s.Object.Name+":"+strings.Join(written, ","))
			}
			got, warnings := strings.Join(steps, " "), strings.Join(p.Warnings(), "\n")
			if got != c.want || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
				t.Errorf("got %q with the warnings %q, want %q", got, warnings, c.want)
			}
		})
	}
}
