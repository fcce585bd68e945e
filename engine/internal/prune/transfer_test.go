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
	from := func(url string) *definition.App {
		return &definition.App{Namespace: "argocd", Sources: []sources.Source{{RepoURL: url}}}
	}
	broken, misspelt, down := &fault.Error{Cause: fault.Render}, &fault.Error{Cause: fault.NotFound}, &fault.Error{Phase: fault.Observe, Cause: fault.Unreachable}
	far, abroad := api.AppID{Context: "prod", Namespace: "far", Name: "store"}, api.AppID{Context: "test", Namespace: "shop"}
	folder := from(t.TempDir())
	folder.Bare = true
	having := fixture.Render(t, definition.App{}, "ConfigMap/a", "Secret/shop/a", "PersistentVolume/a")
	type origins = map[string][]sources.Source
	type app = prune.Neighbour
	for name, c := range map[string]struct {
		// object is ConfigMap/a and repository is ours, unless they are set. So is the neighbour fixture.OtherApp, from ours.
		object, repository string
		neighbour          prune.Neighbour
		failing            origins
		want               string
	}{
		"nothing is pending beside a sound app":        {},
		"a neighbour that does not render may have it": {neighbour: app{ReadProblem: broken}, want: "the app shop/store, " + pending},
		"so may one whose path is misspelt":            {neighbour: app{ReadProblem: misspelt}, want: pending},
		"one of another repository, in our namespace":  {neighbour: app{ReadProblem: broken, Definition: from(unrelated)}, want: pending},
		"or in the object's":                           {object: "ConfigMap/far/a", neighbour: app{ReadProblem: broken, ID: far, Definition: from(unrelated)}, want: pending},
		"one of our repository, in any namespace":      {neighbour: app{ReadProblem: broken, ID: far}, want: "the app far/store"},
		"however it spells the repository":             {neighbour: app{ReadProblem: broken, ID: far, Definition: from(ours + ".git/")}, want: pending},
		"any two folders are one repository":           {repository: t.TempDir(), neighbour: app{ReadProblem: broken, ID: far, Definition: from(t.TempDir())}, want: pending},
		"one that shares neither holds nothing up":     {neighbour: app{ReadProblem: broken, ID: far, Definition: from(unrelated), NeverRendered: true}},
		"nor does one of another cluster":              {neighbour: app{ReadProblem: broken, ID: abroad}},

		"a broken parent counts wherever it is":            {neighbour: app{ReadProblem: broken, ID: abroad, Definition: from(unrelated), HasChildren: true}, want: pending},
		"a sound parent does not":                          {neighbour: app{HasChildren: true}},
		"an app that has never rendered may be a parent":   {neighbour: app{ReadProblem: broken, ID: abroad, NeverRendered: true}, want: pending},
		"but a cluster that is down holds up no other":     {neighbour: app{ReadProblem: down, ID: abroad, NeverRendered: true}},
		"the namespace of the Applications marks a parent": {neighbour: app{ReadProblem: broken, ID: api.AppID{Namespace: "argocd"}, Definition: from(unrelated), NeverRendered: true}, want: pending},
		"a folder may be one of Applications":              {neighbour: app{ReadProblem: broken, ID: far, Definition: folder, NeverRendered: true}, want: pending},

		"a render not yet taken in may have it": {neighbour: app{Unseen: having}, want: pending},
		"unless it lacks that name":             {object: "ConfigMap/b", neighbour: app{Unseen: having}},
		"or that kind":                          {object: "Service/a", neighbour: app{Unseen: having}},
		"or puts it in another namespace":       {neighbour: app{Unseen: having, ID: far}},
		"it may name our namespace":             {object: "Secret/a", neighbour: app{Unseen: having, ID: far}, want: pending},
		"or need none":                          {object: "PersistentVolume/a", neighbour: app{Unseen: having, ID: far}, want: pending},

		"an app that cannot be placed may be anything": {failing: origins{"file other.yaml": nil}, want: "the apps of the file other.yaml, " + pending},
		"a generator on our repository fails":          {failing: origins{"file sets.yaml": from(ours).Sources}, want: "the apps of the file sets.yaml"},
		"so does one in the app's own file":            {failing: origins{"file apps.yaml": from(unrelated).Sources}, want: pending},
		"one on another repository holds nothing up":   {failing: origins{"file sets.yaml": from(unrelated).Sources}},
	} {
		t.Run(name, func(t *testing.T) {
			c.neighbour.ID, c.neighbour.Definition = cmp.Or(c.neighbour.ID, fixture.OtherApp), cmp.Or(c.neighbour.Definition, from(ours))
			got := prune.PendingTransfer(prune.Transfer{
				Key: fixture.Key(cmp.Or(c.object, "ConfigMap/a")), App: fixture.App, Sources: from(cmp.Or(c.repository, ours)).Sources,
				Origin: "file apps.yaml", FailingOrigins: c.failing, Neighbours: []prune.Neighbour{c.neighbour},
			})
			if !says(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
