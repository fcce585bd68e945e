package contexts

import (
	"os/exec"
	"reflect"
	"slices"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
	"github.com/reconsole/reconsole/tui/internal/session"
)

func TestOnlyTheFirstContextGetsTargetsAndCredentials(t *testing.T) {
	launch := engine.Options{Targets: []string{"./shop"}, Bare: engine.Bare{Auto: true}, Yes: true, ReadOnly: true, Overrides: &clientcmd.ConfigOverrides{
		CurrentContext: "test", ClusterInfo: api.Cluster{Server: "https://127.0.0.1:1"}, AuthInfo: api.AuthInfo{Token: "secret", Impersonate: "viewer"},
	}}
	for name, want := range map[string]engine.Options{
		"test": launch,
		"prod": {ReadOnly: true, Overrides: &clientcmd.ConfigOverrides{CurrentContext: "prod", AuthInfo: api.AuthInfo{Impersonate: "viewer"}}},
	} {
		if got := optionsFor(launch, name); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gets %+v and %+v", name, got, got.Overrides)
		}
	}
}

func TestTheMenu(t *testing.T) {
	for want, change := range map[string]func(*session.Session){
		"switch to prod-eu ✗ you are on it":   func(*session.Session) {},
		"switch to test read-only":            func(s *session.Session) { s.ReadOnly = []string{"test"} },
		"hide test":                           func(s *session.Session) { s.Options.Contexts = []string{"test"} },
		"also show test ✗ only without a TAR": func(s *session.Session) { s.Options.Targets = []string{"./shop"} },
		"a write is under way":                func(s *session.Session) { s.Commits = 1 },
		"The kubeconfig has no contexts":      func(s *session.Session) { s.Contexts = nil },
	} {
		c := flowtest.New(t, fixture.NewEngine(), Commands())
		c.Current.Session.Contexts = []string{"prod-eu", "test"}
		change(c.Current.Session)
		c.Do(keymap.Contexts, flows.Selection{})
		fixture.WantText(t, c.Screen(), want)
	}
}

// withPlugin is an engine whose kubeconfig has this credential plugin, or none.
type withPlugin struct {
	*fixture.Engine
	plugin    string
	refreshed []string
}

func (e *withPlugin) Refresh(id engine.AppID) { e.refreshed = append(e.refreshed, id.Name) }

func (e *withPlugin) Login(string) (*engine.Login, error) {
	if e.plugin == "" {
		return nil, nil
	}
	return &engine.Login{Command: exec.Command(e.plugin), Finish: func() error { return nil }}, nil
}

func TestLogin(t *testing.T) {
	for plugin, want := range map[string]struct {
		connects  int
		refreshed []string
		says      string
	}{
		"":      {1, nil, "!failed"},
		"true":  {0, []string{"cart"}, "!failed"},
		"false": {0, nil, "the login to prod-eu failed"},
	} {
		elsewhere := fixture.App("elsewhere")
		elsewhere.ID.Context = "test"
		e := &withPlugin{Engine: fixture.NewEngine(fixture.App("cart"), elsewhere), plugin: plugin}
		e.Snapshot().Clusters[0].Problem = fault.New(fault.Observe, fault.Credentials, "", "expired")
		c := flowtest.New(t, e, Commands())
		c.Do(keymap.Login, flows.Selection{})
		fixture.WantText(t, c.Screen(), want.says)
		if len(c.Connected) != want.connects || !slices.Equal(e.refreshed, want.refreshed) {
			t.Errorf("with the plugin %q, it connected %d times and refreshed %q", plugin, len(c.Connected), e.refreshed)
		}
	}
}
