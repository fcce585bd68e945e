package pods

import (
	"context"
	"slices"
	"testing"

	"k8s.io/client-go/tools/remotecommand"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

// scene has one Pod, and notes each way into it.
type scene struct {
	*fixture.Engine
	containers []engine.Container
	entered    []string
}

var web = engine.ObjectID{Kind: "Pod", Namespace: "shop", Name: "web"}

func (s *scene) Pods(context.Context, engine.AppID, engine.ObjectID) ([]*engine.Node, error) {
	return []*engine.Node{{ID: web, Containers: s.containers}}, nil
}

func (s *scene) Shell(_ context.Context, app engine.AppID, _ engine.ObjectID, options engine.ShellOptions) (*engine.Shell, error) {
	return &engine.Shell{Pod: web, Run: func(context.Context, remotecommand.StreamOptions) (int, error) {
		s.entered = append(s.entered, app.Context+" shell "+options.Container)
		return 0, nil
	}}, nil
}

func (s *scene) Forward(_ context.Context, app engine.AppID, _ engine.ObjectID, ports string, _ func(engine.Forwarding)) error {
	s.entered = append(s.entered, app.Context+" forward "+ports)
	return &engine.Problem{Message: "the local port is taken"}
}

func newScene(t *testing.T, spoke config.Context) (*scene, *flowtest.Console, flows.Selection) {
	s := &scene{Engine: fixture.NewEngine(), containers: []engine.Container{{Name: "app", Running: true}}}
	c := flowtest.New(t, s, Commands())
	c.Current.Settings.Contexts = map[string]config.Context{"spoke": spoke}
	return s, c, flows.Selection{Context: "spoke", Object: &engine.Resource{ID: web}}
}

func (s *scene) want(t *testing.T, entered ...string) {
	t.Helper()
	if !slices.Equal(s.entered, entered) {
		t.Errorf("entered %q, want %q", s.entered, entered)
	}
}

func TestAGuardedContextIsNamedFirst(t *testing.T) {
	s, c, at := newScene(t, config.Context{Confirm: true})
	c.Do(keymap.Shell, at, "enter")
	fixture.WantText(t, c.Screen(), "not its name")
	s.want(t)
	c.Press("spoke", "enter")
	s.want(t, "spoke shell ")

	c.Do(keymap.Forward, at, "enter", "http", "enter")
	fixture.WantText(t, c.Screen(), "Type spoke")
	s.want(t, "spoke shell ")
	c.Press("spoke", "enter")
	s.want(t, "spoke shell ", "spoke forward 0:http")
	fixture.WantText(t, c.Screen(), "the local port is taken", "!starting")
}

func TestNoKeyIsOfferedThatWouldRefuse(t *testing.T) {
	for name, c := range map[string]struct {
		object   engine.ObjectID
		readOnly bool
		want     []keymap.Action
	}{
		"a Pod":           {web, false, []keymap.Action{keymap.Describe, keymap.Usage, keymap.Shell, keymap.Forward}},
		"a read-only Pod": {web, true, []keymap.Action{keymap.Describe, keymap.Usage}},
		"a Node":          {engine.ObjectID{Kind: "Node", Name: "a"}, false, []keymap.Action{keymap.Describe, keymap.Usage}},
		"a ConfigMap":     {engine.ObjectID{Kind: "ConfigMap", Namespace: "shop", Name: "a"}, false, []keymap.Action{keymap.Describe}},
	} {
		_, console, at := newScene(t, config.Context{ReadOnly: c.readOnly})
		at.Object.ID = c.object
		offered := slices.DeleteFunc([]keymap.Action{keymap.Describe, keymap.Usage, keymap.Shell, keymap.Forward}, func(action keymap.Action) bool {
			return Commands().Refusal(console, action, at) != ""
		})
		if !slices.Equal(offered, c.want) {
			t.Errorf("%s offers %v", name, offered)
		}
	}
}

func TestASidecarIsNotTakenForACrashedContainer(t *testing.T) {
	s, c, at := newScene(t, config.Context{})
	s.containers = []engine.Container{{Name: "app"}, {Name: "proxy", Running: true}, {Name: "migrate"}}
	c.Do(keymap.Shell, at, "1")
	fixture.WantText(t, c.Screen(), "it does not run", "!migrate")
	s.want(t)
	c.Press("2")
	s.want(t, "spoke shell proxy")
}

func TestASlowShellLeavesAloneWhoHasMovedOn(t *testing.T) {
	s, c, at := newScene(t, config.Context{})
	slow := Commands().Run(c, keymap.Shell, at)
	c.Press("esc")
	c.Run(slow)
	s.want(t)
}

func TestUsageFitsEightyColumns(t *testing.T) {
	_, c, at := newScene(t, config.Context{})
	long := engine.ObjectID{Kind: "Pod", Namespace: "shop", Name: "a-workload-with-a-long-name-8498679c7-mjcbf"}
	rows := usageRows(c, at.Ref(), &engine.Usage{Containers: []engine.Consumption{
		{Object: long, Container: "app", Measured: true, CPU: engine.Amount{Used: 999, Limit: 500}, Memory: engine.Amount{Used: 1023 << 20, Request: 1 << 30, Limit: 1 << 30}},
		{Object: web, Container: "app", Memory: engine.Amount{Limit: 1 << 30}},
	}})
	for i, want := range []string{
		"POD                          CPU   REQ LIMIT    %  MEMORY    REQ  LIMIT    %",
		"…long-name-8498679c7-mjcbf  999m     -  500m 199%  1023Mi    1Gi    1Gi  99%",
		"web                            ?     -     -    -       ?      -    1Gi    -",
	} {
		if got := rows[i].Line.String(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
