package compare_test

import (
	"testing"

	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// generating makes an object's only generated value this text, which it shares with the named objects.
func generating(value string, sharers ...string) fixture.Trait {
	return func(r *compare.Result, _ *record.Item) {
		r.Manifest.Unstable, r.Manifest.Variation.Generated, r.Manifest.Variation.Sharers = true, []string{value}, sharers
	}
}

func TestAFieldSaysWhatTheLoopLeavesInAGeneratedObject(t *testing.T) {
	const notHealed = "not healed, since the object has generated values; a sync reverts it"
	for name, c := range map[string]struct {
		object fixture.Object
		want   string
	}{
		"an edit of a stable object":     {in("ConfigMap/a", fixture.Edited), ""},
		"an edit beside a random value":  {in("ConfigMap/a", fixture.Edited, generating("other")), notHealed},
		"an edit beside a password":      {in("Secret/a", fixture.Edited, generating("other")), notHealed},
		"an edit of the password":        {in("Secret/a", fixture.Edited, generating("desired")), "generated anew in each render; only a sync by hand replaces it"},
		"a commit beside a random value": {in("ConfigMap/a", fixture.Changed, generating("other")), ""},
	} {
		t.Run(name, func(t *testing.T) {
			r, stored := compared(t, c.object)
			r.NoteKept(&desired.State{})
			if got := r.Resource(stored).Fields[0].Caveat; got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAMissingObjectSaysThatItMayWaitForAPerson(t *testing.T) {
	sharing := generating("ca", "ConfigMap/a", "Secret/tls")
	for name, c := range map[string]struct {
		object              fixture.Object
		installed, mayAwait bool
	}{
		"it shares a value":      {in("ConfigMap/a", fixture.Deleted, sharing), true, true},
		"the app is not yet in":  {in("ConfigMap/a", fixture.New, sharing), false, false},
		"it has a value alone":   {in("ConfigMap/a", fixture.Deleted, generating("ca")), true, false},
		"it is there and edited": {in("ConfigMap/a", fixture.Edited, sharing), true, false},
	} {
		t.Run(name, func(t *testing.T) {
			r, stored := compared(t, c.object)
			if stored.Definition = nil; c.installed {
				stored.Definition = &definition.App{}
			}
			if got := r.Resource(stored).Caveat; (got != "") != c.mayAwait {
				t.Errorf("the caveat is %q", got)
			}
		})
	}
}
