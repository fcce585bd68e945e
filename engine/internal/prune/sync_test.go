package prune_test

import (
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/engine/internal/prune"
)

func TestAnAbsenceIsBelievedOnlyAfterAWhile(t *testing.T) {
	const short = 200 * time.Millisecond
	for name, c := range map[string]struct {
		absence   prune.Absence
		now, want time.Duration
	}{
		"from a repository, soon":             {prune.Absence{}, time.Second, short},
		"from a folder, later":                {prune.Absence{Local: true}, time.Second, 2 * time.Second},
		"not while other apps are being read": {prune.Absence{OthersUnread: true}, 59 * time.Second, 59*time.Second + short},
		"after a minute in any case":          {prune.Absence{OthersUnread: true}, time.Minute, short},
	} {
		t.Run(name, func(t *testing.T) {
			c.absence.Since = time.Unix(1e9, 0)
			if got := c.absence.NotBefore(c.absence.Since.Add(c.now)).Sub(c.absence.Since); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

// These texts go into plan.SharedHash, so they must stay as they were released.
func TestConfirmation(t *testing.T) {
	for name, c := range map[string]struct {
		answer prune.Answer
		sync   prune.RestOfSync
		want   string
	}{
		"an ordinary prune needs none":      {prune.Delete, prune.RestOfSync{}, ""},
		"an empty source needs one":         {prune.Delete, prune.RestOfSync{EmptiesApp: true}, "Delete every object of the app, since its source is empty"},
		"the object's own outranks that":    {prune.Confirm, prune.RestOfSync{EmptiesApp: true}, "Delete ConfigMap/shop/a"},
		"going first is asked as such":      {prune.Confirm, prune.RestOfSync{InTheWay: "holds it"}, "Delete ConfigMap/shop/a first: it holds it"},
		"and hides no field that names it":  {prune.Delete, prune.RestOfSync{InTheWay: "holds it", NeededBy: "web"}, "Delete ConfigMap/shop/a, which web still names, first: it holds it"},
		"a field that names it comes first": {prune.Confirm, prune.RestOfSync{EmptiesApp: true, NeededBy: "web"}, "Delete ConfigMap/shop/a, which web still names"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := prune.Confirmation(fixture.Key("ConfigMap/a"), prune.Decision{Answer: c.answer}, c.sync); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestReferences(t *testing.T) {
	for name, c := range map[string]struct {
		path, live, object string
		want               bool
	}{
		"a string may be a name":           {"spec.config", "a", "ConfigMap/a", true},
		"so may one deep inside a value":   {"spec.envFrom", "[{configMapRef: {name: a}}]", "Secret/a", true},
		"of a cluster-scoped object too":   {"spec.volume", "a", "PersistentVolume/a", true},
		"but not of another namespace's":   {"spec.config", "a", "ConfigMap/other/a", false},
		"a part of a string is no name":    {"spec.config", "a-2", "ConfigMap/a", false},
		"a map's key is no name":           {"spec.config", "{a: 1}", "ConfigMap/a", false},
		"a label refers to nothing":        {"spec.template.metadata.labels.app", "a", "ConfigMap/a", false},
		"an annotation refers to nothing":  {"metadata.annotations.app", "a", "ConfigMap/a", false},
		"a selector refers to nothing too": {"spec.selector.app", "a", "ConfigMap/a", false},
	} {
		t.Run(name, func(t *testing.T) {
			field, references, want := fixture.Field(diff.Change, c.path), prune.References{}, ""
			if field.Live = kubetest.Value(t, c.live); c.want {
				want = "Deployment/shop/web ." + c.path
			}
			references.Add(fixture.Key("Deployment/web"), field)
			if got := references.To(fixture.Key(c.object)); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
