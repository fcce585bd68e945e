package prune_test

import (
	"cmp"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

func TestPendingTransfer(t *testing.T) {
	const ours, unrelated, pending = "https://git.example/shop", "https://git.example/other", "to which it may have moved"
	from := func(url string) []sources.Source { return []sources.Source{{RepoURL: url}} }
	broken, offline := &fault.Error{Cause: fault.Render}, &fault.Error{Cause: fault.Network}
	farApp := api.AppID{Context: "prod", Namespace: "far", Name: "store"}
	having := fixture.Render(t, definition.App{}, "ConfigMap/a")
	type origins = map[string][]sources.Source
	for name, c := range map[string]struct {
		// object is ConfigMap/a and repository is ours, unless they are set. So is the neighbour fixture.OtherApp, from ours.
		object, repository string
		neighbour          prune.Neighbour
		failing            origins
		want               string
	}{
		"nothing is pending beside a sound app":        {},
		"a neighbour that does not render may have it": {neighbour: prune.Neighbour{ReadProblem: broken}, want: "the app shop/store, " + pending},
		"one whose source is down holds nothing up":    {neighbour: prune.Neighbour{ReadProblem: offline, Unseen: having}},
		"nor does one of another repository":           {neighbour: prune.Neighbour{ReadProblem: broken, Sources: from(unrelated)}},
		"nor one of another namespace":                 {neighbour: prune.Neighbour{ReadProblem: broken, ID: farApp}},
		"nor one of another cluster":                   {neighbour: prune.Neighbour{ReadProblem: broken, ID: api.AppID{Context: "test", Namespace: "shop"}}},
		"the object's own namespace counts":            {object: "ConfigMap/far/a", neighbour: prune.Neighbour{ReadProblem: broken, ID: farApp}, want: pending},
		"without one, its app's counts":                {object: "PersistentVolume/a", neighbour: prune.Neighbour{ReadProblem: broken}, want: pending},
		"any two folders are related":                  {repository: t.TempDir(), neighbour: prune.Neighbour{ReadProblem: broken, Sources: from(t.TempDir())}, want: pending},
		"a broken parent counts in any namespace":      {neighbour: prune.Neighbour{ReadProblem: broken, ID: farApp, HasChildren: true}, want: "the app far/store"},
		"a sound parent does not":                      {neighbour: prune.Neighbour{HasChildren: true}},
		"a render not yet taken in may have it":        {neighbour: prune.Neighbour{Unseen: having}, want: pending},
		"unless it lacks that name":                    {object: "ConfigMap/b", neighbour: prune.Neighbour{Unseen: having}},
		"or that kind":                                 {object: "Secret/a", neighbour: prune.Neighbour{Unseen: having}},
		"the app's own file does not load":             {failing: origins{"file apps.yaml": nil}, want: "the apps of the file apps.yaml, " + pending},
		"a generator on our repository fails":          {failing: origins{"file sets.yaml": from(ours)}, want: "the apps of the file sets.yaml"},
		"one on another repository holds nothing up":   {failing: origins{"file sets.yaml": from(unrelated)}},
	} {
		t.Run(name, func(t *testing.T) {
			if c.neighbour.ID = cmp.Or(c.neighbour.ID, fixture.OtherApp); c.neighbour.Sources == nil {
				c.neighbour.Sources = from(ours)
			}
			got := prune.PendingTransfer(prune.Transfer{
				Key: fixture.Key(cmp.Or(c.object, "ConfigMap/a")), App: fixture.App, Sources: from(cmp.Or(c.repository, ours)),
				Origin: "file apps.yaml", FailingOrigins: c.failing, Neighbours: []prune.Neighbour{c.neighbour},
			})
			if !says(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
