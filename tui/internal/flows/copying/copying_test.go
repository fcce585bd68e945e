package copying

import (
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
	"github.com/reconsole/reconsole/tui/internal/session"
)

func TestACopiedCommandReachesTheSameAppOnTheSameServer(t *testing.T) {
	overrides := func(context string) *clientcmd.ConfigOverrides {
		return &clientcmd.ConfigOverrides{CurrentContext: context, ClusterInfo: api.Cluster{Server: "https://127.0.0.1:1"}, AuthInfo: api.AuthInfo{Impersonate: "viewer", Token: "secret"}}
	}
	none := &clientcmd.ConfigOverrides{}
	for want, options := range map[string]engine.Options{
		"reconsole diff shop/cart --allow-local-sources --context prod-eu --server https://127.0.0.1:1 --as viewer": {AllowLocalSources: true, Overrides: overrides("prod-eu")},
		"reconsole diff shop/cart --context prod-eu --as viewer":                                                    {Overrides: overrides("another")},
		"reconsole diff ./chart --name cart --set 'a=b c' --context prod-eu":                                        {Targets: []string{"./chart"}, Bare: engine.Bare{Name: "cart", Set: []string{"a=b c"}}, Overrides: none},
		"reconsole diff shop/cart --context prod-eu":                                                                {Targets: []string{"https://user:secret@git.example.com/x"}, Overrides: none},
	} {
		app := fixture.App("cart")
		state := flows.State{Session: &session.Session{Options: options}, Snapshot: &engine.Snapshot{Apps: []*engine.App{app}}}
		if got := appCommand(state, "diff", app); got != want {
			t.Errorf("copied %s, want %s", got, want)
		}
	}
}

func TestTheMenuOffersOnlyWhatTheSelectionHas(t *testing.T) {
	kept := fixture.App("kept")
	kept.Unmerged = []engine.Branch{{PullRequest: "https://git.example/pull"}}
	for app, want := range map[*engine.App][]string{
		kept:                    {"1 pull request https://git.example/pull", "!push command"},
		fixture.Drifted("cart"): {"path .spec.replicas", "live value 5", "source value 2", "diff ===", "kubectl get deployment/cart -o yaml -n shop --context prod-eu", "!error"},
		fixture.App("empty"):    {"1 diff command", "2 sync command", "!kubectl"},
	} {
		c := flowtest.New(t, fixture.NewEngine(app), nil)
		Menu(c, flowtest.On(app), app.Resources)
		fixture.WantText(t, c.Screen(), want...)
	}
}
