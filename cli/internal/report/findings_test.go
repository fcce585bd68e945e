package report

import (
	"bytes"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine"
)

func TestFindingsAsTextAndMarkdown(t *testing.T) {
	since := time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)
	web := engine.ObjectID{Kind: "Deployment", Namespace: "shop", Name: "web"}
	found := &engine.Findings{
		Findings: []engine.Finding{{
			Reason: engine.ReasonCrashLoop, Harm: engine.HarmDown, Object: web, Apps: []engine.AppID{{Name: "shop"}}, Message: "<b> crashes", Since: since,
			Path: []engine.ObjectID{{Kind: "Service", Namespace: "shop", Name: "web"}, web}, Evidence: []string{"``` \x1b[2J"}, Remedy: "Undo it.",
			Suspects: []engine.ChangeEntry{{Time: since.Add(-time.Minute), By: "Ada", Summary: "edited"}},
		}},
		Unchecked: []*engine.Problem{{Message: "nodes is forbidden", Remedy: "Ask."}},
	}
	for want, show := range map[string]func(*Printer, *engine.Findings){
		"crash-loop (down)  <b> crashes\n  │ ``` \\x1b[2J\n  apps     shop\n  since    5m ago\n  path     Service/shop/web → Deployment/shop/web\n" +
			"  suspect  Ada, 6m ago: edited\n  next     Undo it.\n\nnot checked: nodes is forbidden\n  Ask.\n": Findings,
		"# What is broken\n\n## crash-loop (down): \\<b\\> crashes\n\n- **apps:** shop\n- **since:** 2026-03-01 03:00:00 UTC\n" +
			"- **path:** Service/shop/web → Deployment/shop/web\n- **suspect:** Ada, 2026-03-01 02:59:00 UTC: edited\n- **next:** Undo it.\n\n````\n``` \\x1b[2J\n````\n" +
			"\n## Not checked\n\n| What | Next step |\n|---|---|\n| nodes is forbidden | Ask. |\n": FindingsMarkdown,
	} {
		var out bytes.Buffer
		show(&Printer{w: &out, now: func() time.Time { return since.Add(5 * time.Minute) }}, found)
		if out.String() != want {
			t.Errorf("got:\n%s\nwant:\n%s", &out, want)
		}
	}
}
