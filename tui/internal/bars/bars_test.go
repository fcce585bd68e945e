package bars

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/config"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/describe"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
	"github.com/reconsole/reconsole/tui/internal/layout"
)

func TestTheHeaderSaysLiveOnlyIfEveryClusterIs(t *testing.T) {
	up := engine.Cluster{Context: "a", Connected: true}
	down := engine.Cluster{Context: "b", Connected: true, Problem: &engine.Problem{Cause: fault.Unreachable}, StaleSince: fixture.Ago(2 * time.Minute)}
	for want, snapshot := range map[string]*engine.Snapshot{
		"◐ connecting|!app|!live":                {Loading: true},
		"✗ no cluster|!live":                     {},
		"a b|connecting|!live":                   {Clusters: []engine.Cluster{up, {Context: "b"}}},
		"b ✗ unreachable · stale 2m|!live":       {Clusters: []engine.Cluster{up, down}},
		"a read-only 0 apps ● live":              {Clusters: []engine.Cluster{{Context: "a", Connected: true, ReadOnly: true}}},
		"○ 2 not compared":                       {Apps: []*engine.App{{Settled: true, SourceStale: true}, {Settled: true, NotCompared: &engine.Problem{}}, {Settled: true}}},
		"4 apps|1 broken|2 out of sync|1 paused": fixture.Incident().Snapshot(),
	} {
		header := Header(flows.State{Snapshot: snapshot, Diagnosis: &describe.Diagnosis{}, Settings: &config.Config{}, Now: fixture.Now, Width: 160})
		fixture.WantText(t, fixture.Text(header), strings.Split(want, "|")...)
	}
}

func TestANarrowHeaderKeepsThePauses(t *testing.T) {
	header := Header(flows.State{Snapshot: fixture.Incident().Snapshot(), Diagnosis: &describe.Diagnosis{}, Settings: &config.Config{}, Now: fixture.Now, Width: 56})
	fixture.WantText(t, fixture.Text(header), "1 paused", "!out of sync")
}

func TestTheFooterLeadsWithTheRemedy(t *testing.T) {
	incident := fixture.Incident().Snapshot()
	broken, unhealthy, conflicting := incident.Apps[0], flowtest.On(incident.Apps[1]), flowtest.On(incident.Apps[2])
	unhealthy.Field = nil
	expired := &engine.Snapshot{Clusters: []engine.Cluster{{Problem: &engine.Problem{Cause: fault.Credentials}}}}
	for name, c := range map[string]struct {
		got, want []keymap.Action
	}{
		"a failure":        {FooterActions(layout.Apps, incident, flowtest.On(broken)), []keymap.Action{keymap.CancelSync, keymap.Edit, keymap.History}},
		"an expired login": {FooterActions(layout.Apps, expired, flowtest.On(broken)), []keymap.Action{keymap.Login}},
		"a conflict":       {FooterActions(layout.Apps, incident, conflicting), []keymap.Action{keymap.Fix, keymap.Ignore}},
		"unhealthy Pods":   {FooterActions(layout.Apps, incident, unhealthy), []keymap.Action{keymap.CancelSync, keymap.Logs}},
		"another pane":     {FooterActions(layout.Owners, incident, conflicting), []keymap.Action{keymap.Manager}},
	} {
		if !slices.Equal(c.got[:len(c.want)], c.want) || len(slices.Compact(slices.Sorted(slices.Values(c.got)))) != len(c.got) {
			t.Errorf("%s: got %v, want %v first and no repeat", name, c.got, c.want)
		}
	}
}
