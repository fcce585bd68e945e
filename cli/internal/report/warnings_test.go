package report

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
)

func TestTheServersWarningsAreShownOnTheirObject(t *testing.T) {
	warned := func(warnings ...string) *engine.App {
		return &engine.App{ID: shop, Resources: []*engine.Resource{{ID: webID, Action: engine.None, Warnings: warnings}}}
	}
	app := warned("would violate PodSecurity")
	snapshot, preview := &engine.Snapshot{Apps: []*engine.App{app}}, &engine.Preview{Resources: app.Resources}
	synced := map[engine.AppID]SyncResult{shop: {Outcome: &engine.Outcome{Operation: &engine.Operation{Steps: []engine.Step{{Object: webID}}}}}}
	const inText, inJSON = "warning: would violate PodSecurity", `"warnings": [ "would violate PodSecurity" ]`
	for name, c := range map[string]struct {
		print func(*Printer)
		want  string
	}{
		"a diff, although it matches": {func(p *Printer) { Diff(p, shop, app.Resources[0], nil) }, inText},
		"a dry run":                   {func(p *Printer) { Preview(p, preview, true) }, inText},
		"a sync's preview":            {func(p *Printer) { Preview(p, preview, false) }, "warning: Deployment/store/web: would violate PodSecurity"},
		"a sync's end":                {func(p *Printer) { NewWarnings(p, warned("old"), warned("old", "new")) }, "warning: shop: Deployment/store/web: new"},
		"a diff's JSON":               {func(p *Printer) { _ = DiffJSON(p, snapshot, nil) }, inJSON},
		"a sync's JSON":               {func(p *Printer) { _ = SyncJSON(p, snapshot, synced, false) }, inJSON},
	} {
		if got := strings.Join(strings.Fields(printed(c.print)), " "); !strings.Contains(got, c.want) || strings.Count(got, "warning") != 1 {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
