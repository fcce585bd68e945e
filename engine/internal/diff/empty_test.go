package diff

import (
	"encoding/json"
	"strings"
	"testing"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func TestEmptiedSections(t *testing.T) {
	tagged, dropped := instance("size: 1, tags: {a: x}"), lines("change .spec.tags.a")
	leftNull := func(o *liveObject) { fields.Set(o.content, fields.Named("spec", "free"), nil) }
	runScenarios(t, map[string]scenario{
		"a map stays, empty":     {source: tagged, next: instance("size: 1, tags: {}"), before: dropped, live: lines(`"tags":{}`)},
		"also without a schema":  {source: instance("free: {a: {b: 1}}"), next: instance("free: {a: {}}"), before: lines("change .spec.free.a.b"), live: lines(`"free":{"a":{}}`)},
		"so does the whole spec": {source: instance("size: 1"), next: instance(""), before: lines("change .spec.size"), live: lines(`"spec":{}`)},
		"and a keyed list":       {source: users("a"), next: instance("users: []"), before: lines(`change .spec.users[name="a"].name`), live: lines(`"spec":{"users":[]}`)},
		"another's entry remains": {
			source: tagged, steps: steps(edited("spec: {tags: {b: x}}")), next: instance("size: 1, tags: {}"),
			before: append(dropped, "stay .spec.tags.b"), after: lines("stay .spec.tags.b"), live: lines(`"tags":{"b":"x"}`),
		},
		"a dropped section that its creator owns goes": {steps: steps(createdBy("helm", tagged), synced(tagged)), next: instance("size: 1"), before: dropped, live: lines("!tags")},
		"one that another applies is left empty": {
			source: tagged, steps: steps(appliedBy("tuner", instance("tags: {}"))), next: instance("size: 1"), before: dropped, after: lines("stay .spec.tags"), live: lines(`"tags":{}`),
		},
		"what changed along with it can be dropped later": {
			source: tagged, steps: steps(synced(instance("size: 2, tags: {}"))), next: instance("tags: {}"), before: lines("change .spec.size"), live: lines("!size"),
		},
		"a null that an earlier apply left starts no write": {source: instance("free: {}"), steps: steps(leftNull)},
		"and is put right with the next change": {
			source: instance("free: {}"), steps: steps(leftNull), next: instance("size: 1, free: {}"),
			before: lines("change .spec.free", "change .spec.size"), live: lines(`"free":{}`),
		},
	})
}

func TestNulls(t *testing.T) {
	sized := instance("size: 1")
	runScenarios(t, map[string]scenario{
		"one overrides a nullable field's default": {
			source: sized, steps: steps(defaulted("spec: {expiry: 24h}")), next: instance("size: 1, expiry: null"), before: lines("change .spec.expiry"), live: lines(`"expiry":null`),
		},
		"and a default that is a map": {
			source: sized, steps: steps(defaulted("spec: {backup: {days: 7}}")), next: instance("size: 1, backup: null"), before: lines("change .spec.backup"), live: lines(`"backup":null`),
		},
		"a value set over it is reverted": {source: instance("expiry: null"), steps: steps(edited("spec: {expiry: 1h}")), before: lines("revert .spec.expiry"), live: lines(`"expiry":null`)},
		"dropping it is a change":         {source: instance("size: 1, expiry: null"), next: sized, before: lines("change .spec.expiry"), live: lines("!expiry")},
		"without a default it is stored":  {source: instance("size: 1, note: null"), live: lines(`"note":null`)},
		"but leaves another's value": {
			source: instance("size: 1, note: null"), steps: steps(patchedBy("operator", "spec: {note: set}")),
			before: lines("stay .spec.note"), after: lines("stay .spec.note"), live: lines(`"note":"set"`),
		},
		"elsewhere it means not set": {source: instance("size: 1, tier: null, tags: {a: null, b: x}"), live: lines(`"spec":{"size":1,"tags":{"b":"x"}}`)},
	})
}

func TestANullThatAnOlderReleaseLeftOutWaitsForTheNextChange(t *testing.T) {
	source, stays := instance("size: 1, expiry: null"), lines("stay .spec.expiry")
	for name, set := range map[string]step{"the default": defaulted("spec: {expiry: 24h}"), "a hotfix": edited("spec: {expiry: 1h}")} {
		o, _ := scenario{steps: steps(created(instance("size: 1")), set), next: source}.play(t)
		result := o.compare(source, nil)
		if wantFates(t, name, result, stays); result.OwnershipOnly {
			t.Errorf("%s: a write is due", name)
		}
		o.sync(source, applying(Change, Revert))
		wantFates(t, name+", after a write", o.compare(source, nil), stays)
		o.in.Revised = true
		wantFates(t, name+", after a commit", o.compare(instance("size: 2, expiry: null"), nil), lines("change .spec.expiry", "change .spec.size"))
	}
}

func TestANullWithoutEffectMakesNoWriteDue(t *testing.T) {
	o, next := scenario{source: instance("size: 1"), next: instance("size: 1, note: null")}.play(t)
	if result := o.compare(next, nil); result.OwnershipOnly || len(result.Fields) > 0 {
		t.Errorf("got %+v", result)
	}
}

func TestAControllersClientSideApplyPrunesNulls(t *testing.T) {
	source := instance("size: 1, expiry: null")
	o, _ := scenario{steps: steps(appliedClientSide("controller", source), defaulted("spec: {expiry: 24h}")), next: source}.play(t)
	o.in.Manager, o.in.Record, o.in.ApplySemantics = "controller", "", &ApplySemantics{ClientSide: true}
	wantFates(t, "by the local method", o.compare(source, nil), nil)
}

func FuzzPatchBetween(f *testing.F) {
	f.Add(`{"spec":{"a":1},"metadata":{"labels":{"a":"b"}}}`, `{"spec":{"a":null},"metadata":{"a/b~c":{}}}`)
	f.Add(`{"a/b":1,"~0":2}`, `{"metadata":null,"-":[]}`)
	f.Fuzz(func(t *testing.T, before, after string) {
		var from, to map[string]any
		if kjson.Unmarshal([]byte(before), &from) != nil || kjson.Unmarshal([]byte(after), &to) != nil || from == nil || to == nil || strings.Contains(before+after, `"":`) {
			t.Skip()
		}
		patch := patchBetween(from, to)
		if got := (&liveObject{t: t, content: from}).afterJSONPatch(patch); !fields.Equal(got, to) {
			encoded, _ := json.Marshal(patch)
			t.Errorf("%s gives %s", encoded, kubetest.JSON(t, got))
		}
	})
}
