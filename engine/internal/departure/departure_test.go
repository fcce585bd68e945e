package departure

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/sources"
)

var (
	now  = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	shop = api.AppID{Name: "shop"}
	web  = api.ObjectID{Kind: "Deployment", Name: "web"}
)

func ago(hours int) time.Time { return now.Add(-time.Duration(hours) * time.Hour) }

func spell(h *api.Handover) string {
	var lines []string
	for _, item := range h.Items {
		line := strings.Join([]string{string(item.What), item.Subject(), item.State(now), item.By, item.Reason, item.Age(now)}, "|")
		for _, end := range item.Ends {
			line += fmt.Sprintf("|%T", end.Action)
		}
		lines = append(lines, line)
	}
	return strings.Join(slices.Concat(lines, h.Notes, h.Gaps), "\n")
}

func check(t *testing.T, name string, f Facts, want string) {
	t.Helper()
	if f.App == nil {
		f.App = &api.App{}
	}
	f.App.ID, f.App.Settled = shop, true
	if got := spell(Of([]Facts{f}, now)); got != want {
		t.Errorf("%s:\n got %s\nwant %s", name, got, want)
	}
}

func TestSwitches(t *testing.T) {
	manual := Setting{What: api.DepartureManualSync, State: "off"}
	heal := Setting{What: api.DepartureSelfHealOff, State: "off", Resumes: true}
	pause := Setting{What: api.DeparturePause, State: "suspended", Resumes: true}
	editor, author := []Writer{{Manager: "kubectl-patch", Time: ago(1)}}, []Writer{{Manager: "installer", Time: ago(9), IsAuthor: true}}
	const byDesign = "Synced by hand, as declared or as always: shop."
	for name, test := range map[string]struct {
		Switch
		want string
	}{
		"manual in Git is no item":            {Switch{Setting: manual, Declared: DeclaredOff}, byDesign},
		"nor is an app that only people sync": {Switch{Setting: manual, Syncs: 3}, byDesign},
		"enabled: false by an editor":         {Switch{Setting: manual, Writers: editor, Syncs: 3}, "manual-sync|shop|off|kubectl-patch|unknown|60m"},
		"removed, against Git":                {Switch{Setting: manual, Declared: DeclaredOn}, "manual-sync|shop|off, unlike in its manifest|unknown|unknown|unknown"},
		"removed, after an automatic sync":    {Switch{Setting: manual, Syncs: 1, LastAutomatic: ago(2)}, "manual-sync|shop|off, and was on at 2026-03-01 10:00 UTC|unknown|unknown|unknown"},
		"nothing tells":                       {Switch{Setting: manual}, "manual-sync|shop|off, and may always have been|unknown|unknown|unknown"},
		"switched off by a commit":            {Switch{Setting: manual, Declared: DeclaredOff, LastAutomatic: ago(5), Writers: author, Commit: &sources.Commit{Hash: "r1", Author: "ana", Subject: "Freeze", Time: ago(3)}}, "manual-sync|shop|off, as declared in r1|ana|Freeze|3h"},
		"self-heal that was never on":         {Switch{Setting: heal, Writers: author}, ""},
		"self-heal off in Git":                {Switch{Setting: heal, Declared: DeclaredOff, Writers: editor}, ""},
		"self-heal off by an editor":          {Switch{Setting: heal, Writers: editor}, "self-heal-off|shop|off|kubectl-patch|unknown|60m|api.Resume"},
		"a pause in Git is not resumed here":  {Switch{Setting: pause, Declared: DeclaredOff, Writers: author}, "pause|shop|suspended, as its manifest declares|installer|unknown|9h"},
		"annotations say more than a manager": {Switch{Setting: pause, Writers: editor, By: "bo", Reason: "migration"}, "pause|shop|suspended|bo|migration|60m|api.Resume"},
		"of two owners the first has set it":  {Switch{Setting: pause, Writers: slices.Concat(editor, author)}, "pause|shop|suspended|installer|unknown|9h|api.Resume"},
	} {
		check(t, name, Facts{Steering: Steering{Switches: []Switch{test.Switch}}}, test.want)
	}
}

func TestHolds(t *testing.T) {
	hold := &api.Hold{By: "ana", Reason: "hotfix", Since: ago(2), Until: ago(1)}
	check(t, "all three", Facts{App: &api.App{Pause: hold, SelfHealOff: &api.Hold{By: "bo", Since: ago(1), Until: ago(-1)}, Resources: []*api.Resource{{ID: web, Pause: &api.Hold{By: "cy", Since: ago(1)}}}}},
		"pause|shop|Deployment/web is paused|cy|unknown|60m|api.Resume\n"+
			"pause|shop|the app is paused, and is overdue by 60m|ana|hotfix|2h|api.Resume\n"+
			"self-heal-off|shop|self-heal is off, for another 60m|bo|unknown|60m|api.Resume")
	check(t, "a pause by other means is left to the switches", Facts{App: &api.App{Pause: &api.Hold{By: "someone"}}}, "")
}

func TestHandEdits(t *testing.T) {
	by := func(manager string, kind api.WriterKind) []api.Owner {
		return []api.Owner{{Manager: manager, Time: ago(1), Writer: api.Writer{Kind: kind}}}
	}
	kubectl := by("kubectl-edit", api.WriterPerson)
	for name, test := range map[string]struct {
		field api.Field
		want  string
	}{
		"an edit":                       {api.Field{Fate: api.FateRevert, Owners: kubectl}, "kubectl-edit|unknown|60m|api.Keep|api.Sync"},
		"an addition outlasts a sync":   {api.Field{Fate: api.FateStay, Owners: kubectl}, "kubectl-edit|unknown|60m|api.Keep"},
		"a removal has no owner":        {api.Field{Fate: api.FateRevert}, "unknown|unknown|unknown|api.Keep|api.Sync"},
		"a tool that is not known":      {api.Field{Fate: api.FateRevert, Owners: by("lens", "")}, "lens|unknown|60m|api.Keep|api.Sync"},
		"a patch has its hold's reason": {api.Field{Fate: api.FateStay, Owners: by(api.PatchManager+"ana", api.WriterPerson)}, "ana|hotfix|60m|api.Keep"},
		"an operator's addition":        {api.Field{Fate: api.FateStay, Owners: by("injector", "")}, ""},
		"an autoscaler":                 {api.Field{Fate: api.FateConflict, Owners: by("kube-controller-manager", api.WriterAutoscaler)}, ""},
		"a change of the source":        {api.Field{Fate: api.FateChange, Owners: by("reconsole", api.WriterReconsole)}, ""},
		"an ignored field":              {api.Field{Fate: api.FateIgnored, Owners: kubectl}, ""},
		"a restart":                     {api.Field{Path: ".kubectl.kubernetes.io/restartedAt", Fate: api.FateStay, Owners: kubectl}, ""},
	} {
		if test.field.Path == "" {
			test.field.Path = ".spec.replicas"
		}
		if test.want != "" {
			test.want = "hand-edit|shop|Deployment/web differs in spec.replicas|" + test.want
		}
		app := &api.App{SelfHealOff: &api.Hold{By: "ana", Reason: "hotfix"}, Resources: []*api.Resource{{ID: web, Fields: []api.Field{test.field}}}}
		check(t, name, Facts{App: app, Steering: Steering{Keeps: true, SyncsObject: true}}, test.want)
	}
	missing := &api.App{Resources: []*api.Resource{{ID: web, Action: api.Create}}}
	check(t, "an object that awaits its first sync", Facts{App: missing}, "")
	check(t, "a deleted one", Facts{App: missing, UpToDate: true}, "hand-edit|shop|Deployment/web is gone, but its source has it|unknown|unknown|unknown")
	terminating := &api.App{Resources: []*api.Resource{{ID: web, Action: api.Create, Deletion: "being deleted"}}}
	check(t, "one that is not gone yet", Facts{App: terminating, UpToDate: true, Deletions: map[api.ObjectID]time.Time{web: ago(1)}},
		"hand-edit|shop|Deployment/web is being deleted|unknown|unknown|60m")

	with := func(differing ...api.Field) *api.App {
		return &api.App{Resources: []*api.Resource{{ID: web, Fields: differing}}}
	}
	removed := api.Field{Path: ".data.a", Segments: []string{"data", "a"}, Fate: api.FateRevert, Desired: "x"}
	added := api.Field{Path: ".data.b", Segments: []string{"data", "b"}, Fate: api.FateStay, Live: "x", Owners: kubectl}
	check(t, "a renamed key", Facts{App: with(removed, added)}, "hand-edit|shop|Deployment/web differs in data.a, data.b|kubectl-edit|unknown|60m")
	check(t, "a removal in reconsole", Facts{App: with(removed), Acts: []record.Moment{{Time: ago(1), By: "ana", Object: web, Removed: ".data.a"}}},
		"hand-edit|shop|Deployment/web differs in data.a|ana|unknown|60m")
	suspended := Switch{Setting: Setting{What: api.DeparturePause, Path: fields.Named("data", "b"), State: "is suspended"}, Object: web}
	check(t, "a switch is no hand edit too", Facts{App: with(added), Steering: Steering{Switches: []Switch{suspended}}},
		"pause|shop|Deployment/web is suspended|unknown|unknown|unknown")
}

func TestRollbacks(t *testing.T) {
	history := func(revisions string) (entries []record.Entry) {
		for i, revision := range strings.Fields(revisions) {
			entries = append(entries, record.Entry{Revision: revision, By: "ana", Time: ago(9 - i), Result: "Succeeded"})
		}
		return entries
	}
	stored := &record.Record{Rollback: &record.Rollback{From: "b", To: "a", By: "ana"}, History: history("a b a a")}
	const toA = "rollback|shop|rolled back to a, while the source is at b|ana|unknown|7h"
	for name, test := range map[string]struct {
		rollback *Rollback
		want     string
	}{
		"ours":                             {StoredRollback(shop, stored, "b"), strings.Replace(toA, "unknown", "to take back b", 1) + "|api.Rollback"},
		"ours, after a newer revision":     {StoredRollback(shop, stored, "c"), ""},
		"a controller's":                   {RollbackIn(history("a b a a"), "b", false), toA},
		"an app that is merely behind":     {RollbackIn(history("x a a"), "b", false), ""},
		"one that has gone forward again":  {RollbackIn(history("a b a b"), "b", false), ""},
		"one whose source has been mended": {RollbackIn(history("a b a"), "c", true), ""},
		"Helm's":                           {HelmRollback("Rollback to 2", "helm", ago(1)), "rollback|shop|rolled back to Helm's release 2|helm|unknown|60m"},
		"Helm's upgrade":                   {HelmRollback("Upgrade complete", "helm", ago(1)), ""},
	} {
		check(t, name, Facts{Steering: Steering{Rollback: test.rollback}}, test.want)
	}
	paused := &api.App{Pause: &api.Hold{By: "ana", Reason: api.RolledBackTo + "a"}}
	check(t, "a controller's that reconsole asked for", Facts{App: paused, Steering: Steering{Rollback: RollbackIn(history("a b a a"), "b", false)}},
		strings.Replace(toA, "unknown", "to take back b", 1))
}

func TestAppsShareACause(t *testing.T) {
	steering := Steering{Stops: []Stop{{Object: web, Detail: "no replicas", By: "kubectl"}}, Gaps: []string{"No access."}}
	h := Of([]Facts{
		{App: &api.App{ID: shop, Settled: true}, Steering: steering},
		{App: &api.App{ID: api.AppID{Name: "cart"}}, Steering: steering},
	}, now)
	if got, want := spell(h), "manual-sync|shop +1|no replicas|kubectl|unknown|unknown\nStill loading: cart.\nNo access."; got != want {
		t.Errorf("got %s", got)
	}
}
