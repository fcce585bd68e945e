package desired

import (
	"context"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

// answering is a cluster with one version, some APIs, and one answer to every lookup.
type answering struct {
	version string
	apis    []string
	found   string
	t       *testing.T
}

func (a answering) Capabilities(context.Context) (string, []string, error) {
	return a.version, a.apis, nil
}

func (a answering) Lookup(context.Context, string, string, string, string) (map[string]any, error) {
	if a.found == "" {
		return nil, nil
	}
	return kubetest.Content(a.t, a.found), nil
}

// asked is what a chart leaves that names the group a.example, and looks up a Secret or, with no name, all.
func (a answering) asked(t *testing.T, name string) *Lookups {
	a.t = t
	recorder := recordLookups(&sources.Request{Cluster: a})
	_, _, err := recorder.Capabilities(t.Context())
	kubetest.Must(t, err)
	_, err = recorder.Lookup(t.Context(), "v1", "Secret", "shop", name)
	kubetest.Must(t, err)
	return recorder.result([]string{"a.example"})
}

func TestWhichChangesOfTheClusterPutAPruneInDoubt(t *testing.T) {
	theirs := func(version string) string { return "metadata: {uid: u, resourceVersion: '" + version + "'}" }
	ours := func(label, data string) string {
		return "{metadata: {uid: u, labels: {v: " + label + "}, annotations: {reconsole.dev/record: r}}, data: {" + data + "}}"
	}
	serving := func(apis ...string) answering { return answering{apis: apis} }
	key := kinds.ConfigMap.Key("shop", "lost")
	for name, c := range map[string]struct {
		before, now answering
		list, want  bool
	}{
		"none":                               {before: serving("a.example/v1"), now: serving("a.example/v1")},
		"an upgrade":                         {before: answering{version: "v1.33.0"}, now: answering{version: "v1.34.0"}, want: true},
		"a named API goes":                   {before: serving("a.example/v1"), want: true},
		"a named API comes":                  {now: serving("a.example/v1"), want: true},
		"it loses a kind":                    {before: serving("a.example/v1", "a.example/v1/A"), now: serving("a.example/v1"), want: true},
		"not an API that the chart ignores":  {before: serving("b.example/v1"), now: serving("c.example/v1")},
		"an object appears":                  {now: answering{found: theirs("1")}, want: true},
		"another's object is written":        {before: answering{found: theirs("1")}, now: answering{found: theirs("2")}, want: true},
		"so is one in a list":                {before: answering{found: "items: [{" + theirs("1") + "}]"}, now: answering{found: "items: [{" + theirs("2") + "}]"}, list: true, want: true},
		"an app's Secret gains a key":        {before: answering{found: ours("a", "k: x")}, now: answering{found: ours("a", "k: x, l: x")}, want: true},
		"its labels and values are left out": {before: answering{found: ours("a", "k: x")}, now: answering{found: ours("b", "k: z")}},
	} {
		t.Run(name, func(t *testing.T) {
			secret := "login"
			if c.list {
				secret = ""
			}
			r := &record.Record{LastAttempted: "r1", Answers: c.before.asked(t, secret).Stored(), Inventory: map[cluster.Key]record.Item{key: {}}}
			now := c.now.asked(t, secret)
			having, lacking := &State{Render: &Render{Lookups: now}, ByKey: map[cluster.Key]*Manifest{key: {}}}, &State{Render: &Render{Lookups: now}}
			if got := now.Doubt(r, key); got != c.want || having.Outdates(r) != c.want || lacking.Outdates(r) {
				t.Errorf("doubted: %t; outdated by a render with it: %t, and without: %t", got, having.Outdates(r), lacking.Outdates(r))
			}
		})
	}
}

func TestADoubtWithoutChangedAnswers(t *testing.T) {
	asked, key := answering{}.asked(t, "login"), kinds.ConfigMap.Key("shop", "lost")
	for name, c := range map[string]struct {
		lookups *Lookups
		answers map[string]string
		item    record.Item
		want    bool
	}{
		"a source that asks nothing has dropped it":   {nil, asked.Answers, record.Item{}, false},
		"a record without answers cannot tell":        {asked, nil, record.Item{}, true},
		"also of what an earlier release has retired": {asked, nil, record.Item{Retired: true}, true},
		"a doubt outlasts the answers that caused it": {asked, asked.Answers, record.Item{Retired: true, Doubted: true}, true},
		"what a commit has dropped stays dropped":     {asked, map[string]string{versionQuestion: "v0"}, record.Item{Retired: true}, false},
		"a question that is no longer asked is moot":  {asked, map[string]string{"lookup Node//": "x"}, record.Item{}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := &record.Record{Answers: c.answers, Inventory: map[cluster.Key]record.Item{key: c.item}}
			if got := c.lookups.Doubt(r, key); got != c.want {
				t.Errorf("got %t", got)
			}
			if c.item.Retired {
				if c.lookups.ReplaceIn(r); c.lookups.Doubt(r, key) != c.want {
					t.Error("storing new answers has changed that")
				}
			}
		})
	}
}
