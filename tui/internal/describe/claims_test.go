package describe

import (
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/themes"
)

func TestAnObjectIsFineOnlyIfItWasChecked(t *testing.T) {
	matching := &engine.Resource{Sync: engine.Synced, Health: engine.Healthy, Action: engine.None}
	for name, c := range map[string]struct {
		app  engine.App
		want Severity
	}{
		"compared":     {engine.App{}, Fine},
		"source down":  {engine.App{SourceStale: true}, Unknown},
		"not compared": {engine.App{NotCompared: &engine.Problem{}}, Unknown},
	} {
		if got := ResourceSeverity(&c.app, matching); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestADeletedObjectIsNotStillToBePruned(t *testing.T) {
	got := ObjectFate(&engine.App{Prune: true}, &engine.Resource{Action: engine.Prune, Deletion: "being deleted"}).String()
	if want := "- not in the source: deleted, but not gone yet"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnObjectThatMayWaitIsNotSaidToBeCreated(t *testing.T) {
	got := ObjectFate(&engine.App{AutoSync: true}, &engine.Resource{Action: engine.Create, Caveat: "may need a sync by hand"}).String()
	if want := themes.Warning + " may need a sync by hand"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
