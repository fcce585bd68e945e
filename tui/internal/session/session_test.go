package session_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/session"
)

func withKubeconfig(t *testing.T, content string) engine.Options {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return engine.Options{Rules: &clientcmd.ClientConfigLoadingRules{ExplicitPath: path}}
}

func TestReadOnlySettingsReachTheEngine(t *testing.T) {
	const two = "current-context: test\ncontexts: [{name: test, context: {}}, {name: prod, context: {}}]"
	for _, c := range []struct {
		kubeconfig, pattern string
		contexts            []string
		everywhere          bool
	}{
		{two, "prod", []string{"prod"}, false},
		{two, "*", []string{"prod", "test"}, false},
		{"", "prod", nil, false},
		{"", "*", nil, true},
	} {
		e, settings := fixture.NewEngine(), &config.Config{Contexts: map[string]config.Context{c.pattern: {ReadOnly: true}}}
		s := (&session.Connector{NewEngine: e.Open}).Open(t.Context(), 1, withKubeconfig(t, c.kubeconfig), settings)
		if got := e.Opened()[0]; !slices.Equal(got.ReadOnlyContexts, c.contexts) || got.ReadOnly != c.everywhere {
			t.Errorf("%+v gave %q and %t", c, got.ReadOnlyContexts, got.ReadOnly)
		}
		if s.Outdated(settings) || s.Outdated(&config.Config{}) != (c.contexts != nil) {
			t.Errorf("%+v is wrongly outdated or current", c)
		}
	}
}

func TestOneEngineRunsAtATime(t *testing.T) {
	connector := &session.Connector{NewEngine: fixture.NewEngine().Open}
	open := func(attempt int) *session.Session {
		return connector.Open(t.Context(), attempt, withKubeconfig(t, ""), &config.Config{})
	}
	first, third := open(1), open(3)
	if first.Ctx.Err() == nil || open(2) != nil || third.Ctx.Err() != nil {
		t.Error("want only the latest attempt to run")
	}
	if connector.Close(); third.Ctx.Err() == nil || open(4) != nil {
		t.Error("an engine runs after Close")
	}
}
