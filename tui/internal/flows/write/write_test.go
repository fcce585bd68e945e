package write

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/tui/internal/fixture"
	"github.com/reconsole/reconsole/tui/internal/flows"
	"github.com/reconsole/reconsole/tui/internal/flows/flowtest"
)

// workload is an engine whose every object can be patched in these ways.
type workload struct {
	*fixture.Engine
	patchable *engine.Patchable
}

func (w workload) Patchable(context.Context, engine.AppID, engine.ObjectID) (*engine.Patchable, error) {
	if w.patchable == nil {
		return nil, errors.New("it cannot be read")
	}
	return w.patchable, nil
}

func wantActions(t *testing.T, e *fixture.Engine, want ...engine.Action) {
	t.Helper()
	got := e.Previewed() // several are previewed side by side, in any order
	lacks := func(action engine.Action) bool {
		return !slices.ContainsFunc(got, func(other engine.Action) bool { return reflect.DeepEqual(action, other) })
	}
	if len(got) != len(want) || slices.ContainsFunc(want, lacks) {
		t.Errorf("previewed %+v, want %+v", got, want)
	}
	if commits := e.Commits(); len(commits) > 0 {
		t.Errorf("committed %q before the user accepted", commits)
	}
}

func TestKeysBecomeActions(t *testing.T) {
	cart := fixture.App("cart", fixture.Drifted("web").Resources[0], fixture.Object("Service", "web"))
	web, service := cart.Resources[0], cart.Resources[1]
	paused, argo := fixture.Drifted("paused"), fixture.Drifted("argo")
	paused.Pause, argo.Driver, argo.SelfHeal = &engine.Hold{}, engine.DriverArgoCD, false
	two := fixture.App("two", fixture.Object("ConfigMap", "a", fixture.Field("data x", 1, 2, engine.FateRevert), fixture.Field("data y", 1, 2, engine.FateChange),
		fixture.Field("data z", 1, nil, engine.FateStay)), web)
	pause := func(app *engine.App, selfHealOnly bool) engine.Pause {
		return engine.Pause{App: app.ID, SelfHealOnly: selfHealOnly, Reason: "investigating", For: time.Hour}
	}
	release := fixture.Drifted("release")
	release.Driver = engine.DriverHelm
	type actions = []engine.Action
	for name, c := range map[string]struct {
		action keymap.Action
		app    *engine.App
		marks  []flows.Target
		keys   string
		want   actions
	}{
		"sync the selected app":           {keymap.Sync, cart, nil, "", actions{engine.Sync{App: cart.ID}}},
		"sync one object":                 {keymap.SyncObject, cart, nil, "", actions{engine.Sync{App: cart.ID, Objects: []engine.ObjectID{web.ID}}}},
		"marks come before the cursor":    {keymap.Sync, argo, []flows.Target{{App: cart, Object: web}, {App: cart, Object: service}, {App: paused}}, "", actions{engine.Sync{App: cart.ID, Objects: []engine.ObjectID{web.ID, service.ID}}, engine.Sync{App: paused.ID}}},
		"a marked app covers its objects": {keymap.Sync, cart, []flows.Target{{App: cart}, {App: cart, Object: web}}, "", actions{engine.Sync{App: cart.ID}}},
		"our own refresh is no write":     {keymap.Refresh, cart, nil, "", nil},
		"Argo CD's refresh is previewed":  {keymap.Refresh, argo, nil, "", actions{engine.Refresh{App: argo.ID}}},
		"pause with the defaults":         {keymap.Pause, cart, nil, "enter", actions{pause(cart, false)}},
		"pause one object without an end": {keymap.PauseObject, cart, nil, "fix tab 0 enter", actions{engine.Pause{App: cart.ID, Object: &web.ID, Reason: "fix"}}},
		"a negative duration is refused":  {keymap.Pause, cart, nil, "tab -1h enter", nil},
		"resume what is paused":           {keymap.Pause, paused, nil, "", actions{engine.Resume{App: paused.ID}}},
		"mixed marks pause, never resume": {keymap.Pause, cart, []flows.Target{{App: cart}, {App: paused}}, "enter", actions{pause(cart, false)}},
		"self-heal is for the whole app":  {keymap.SelfHeal, cart, []flows.Target{{App: cart, Object: web}, {App: cart, Object: service}}, "enter", actions{pause(cart, true)}},
		"Argo CD's self-heal goes on":     {keymap.SelfHeal, argo, nil, "", actions{engine.Resume{App: argo.ID, SelfHealOnly: true}}},
		"remove keeps objects by default": {keymap.Remove, cart, nil, "enter", actions{engine.Remove{App: cart.ID}}},
		"remove with the objects":         {keymap.Remove, cart, nil, "2", actions{engine.Remove{App: cart.ID, Cascade: true}}},
		"one live change needs no menu":   {keymap.Keep, cart, nil, "", actions{engine.Keep{SideEffects: engine.ConfirmSideEffects, App: cart.ID, Object: &web.ID, Paths: []string{".spec.replicas"}}}},
		"adopt with a values file":        {keymap.Adopt, release, nil, "./chart tab v.yaml enter", actions{engine.Adopt{App: release.ID, Target: "./chart", Bare: engine.Bare{Values: []string{"v.yaml"}}}}},
		"adopt and save the values":       {keymap.Adopt, release, nil, "./chart tab tab v.yaml enter", actions{engine.Adopt{App: release.ID, Target: "./chart", SaveValues: "v.yaml"}}},
		"a failed adoption keeps its form": {keymap.Adopt, release, nil, "./char tab v.yaml enter esc up t enter", actions{
			engine.Adopt{App: release.ID, Target: "./char", Bare: engine.Bare{Values: []string{"v.yaml"}}},
			engine.Adopt{App: release.ID, Target: "./chart", Bare: engine.Bare{Values: []string{"v.yaml"}}},
		}},
		"adopt needs a target":            {keymap.Adopt, release, nil, "enter", nil},
		"only a release is adopted":       {keymap.Adopt, cart, nil, "", nil},
		"a release is not synced":         {keymap.Sync, release, nil, "", nil},
		"keep everything":                 {keymap.Keep, two, nil, "1", actions{engine.Keep{SideEffects: engine.ConfirmSideEffects, App: two.ID}}},
		"keep one object":                 {keymap.Keep, two, nil, "2", actions{engine.Keep{SideEffects: engine.ConfirmSideEffects, App: two.ID, Object: &two.Resources[0].ID}}},
		"keep passes over source changes": {keymap.Keep, two, nil, "4", actions{engine.Keep{SideEffects: engine.ConfirmSideEffects, App: two.ID, Object: &two.Resources[0].ID, Paths: []string{".data.z"}}}},
	} {
		t.Run(name, func(t *testing.T) {
			e := fixture.NewEngine(cart, paused, argo, two, release)
			console := flowtest.New(t, e, Commands().ExplainingLacks())
			console.Marks = c.marks
			console.Do(c.action, flowtest.On(c.app), strings.Fields(c.keys)...)
			wantActions(t, e, c.want...)
		})
	}
}

func TestPatchesAndPlaybooks(t *testing.T) {
	db := fixture.App("db", fixture.Object("StatefulSet", "db"))
	db.Resources[0].ID.Group = "apps"
	id, scaler, pod, claim := db.Resources[0].ID, engine.ObjectID{Name: "scaler"}, engine.ObjectID{Name: "db-0"}, engine.ObjectID{Name: "data"}
	plain := engine.Patchable{
		UID: "u", Replicas: new(int64(2)), Restartable: true, Pods: []engine.PatchablePod{{ID: pod, UID: "p"}}, Claims: []engine.PatchableClaim{{ID: claim, Size: "1Gi"}},
		Containers: []engine.PatchableContainer{{Name: "main", Image: "db:1", Limits: map[string]string{"memory": "1Gi"}, MoreMemory: "2Gi"}},
	}
	scaled := plain
	scaled.Scaler = &engine.Scaler{ID: scaler, Min: 2, Max: 4}
	patch := func(edit engine.Edit) []engine.Action {
		return []engine.Action{engine.Patch{App: db.ID, Object: id, UID: "u", Edit: edit}}
	}
	for name, c := range map[string]struct {
		action keymap.Action
		found  *engine.Patchable
		keys   string
		want   []engine.Action
		says   string
	}{
		"scale to zero":                 {keymap.Patch, &plain, "1 0 enter", patch(engine.Scale{}), ""},
		"scale needs a number":          {keymap.Patch, &plain, "1 many enter", nil, `"many" is not a whole number of at least 0`},
		"an autoscaler takes the patch": {keymap.Patch, &scaled, "1 3 enter", []engine.Action{engine.Patch{App: db.ID, Object: scaler, Edit: engine.Autoscale{Min: 3, Max: 4}}}, ""},
		"a maximum below the minimum":   {keymap.Patch, &scaled, "1 9 enter", nil, `"4" is not a whole number of at least 9`},
		"restart":                       {keymap.Patch, &plain, "2", patch(engine.Restart{At: fixture.Now}), ""},
		"a Pod is deleted by its UID":   {keymap.Patch, &plain, "3 1", []engine.Action{engine.DeletePod{App: db.ID, Pod: pod, UID: "p"}}, ""},
		"the image is edited in place":  {keymap.Patch, &plain, "4 .1 enter", patch(engine.SetImage{Container: "main", Image: "db:1.1"}), ""},
		"empty amounts are left out":    {keymap.Patch, &plain, "5 tab tab tab 2 enter", patch(engine.SetResources{Container: "main", Limits: map[string]string{"memory": "1Gi"}, Requests: map[string]string{"cpu": "2"}}), ""},
		"nothing applies":               {keymap.Patch, &engine.Patchable{}, "", nil, "Emergency patch: nothing applies"},
		"it cannot be read":             {keymap.Patch, nil, "", nil, "it cannot be read"},
		"more memory is suggested":      {keymap.Playbook, &plain, "1 enter", []engine.Action{engine.OutOfMemory{App: db.ID, Object: id, Container: "main", Memory: "2Gi"}}, ""},
		"one claim needs no menu":       {keymap.Playbook, &plain, "2 5Gi enter", []engine.Action{engine.GrowVolume{App: db.ID, Claim: claim, Size: "5Gi"}}, ""},
		"replace the templates":         {keymap.Playbook, &plain, "3", []engine.Action{engine.ReplaceTemplates{App: db.ID, Object: id}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			e := fixture.NewEngine(db)
			console := flowtest.New(t, workload{e, c.found}, Commands())
			console.Do(c.action, flowtest.On(db), strings.Fields(c.keys)...)
			wantActions(t, e, c.want...)
			fixture.WantText(t, console.Screen(), c.says)
		})
	}
}

func TestASecretIsNotOpenedInTheEditor(t *testing.T) {
	for kind, want := range map[string]string{"ConfigMap": "Edit in your editor", "Secret": "nothing applies"} {
		app := fixture.App("db", fixture.Object(kind, "login"))
		c := flowtest.New(t, workload{fixture.NewEngine(app), &engine.Patchable{UID: "u"}}, Commands())
		c.Do(keymap.Patch, flowtest.On(app))
		fixture.WantText(t, c.Screen(), want)
	}
}

func TestRefusals(t *testing.T) {
	synced, flux := fixture.App("cart", fixture.Object("Service", "cart")), fixture.Drifted("flux")
	flux.Driver = engine.DriverFlux
	for _, c := range []struct {
		action keymap.Action
		app    *engine.App
		want   string
	}{
		{keymap.CancelSync, synced, "no sync of cart is running"},
		{keymap.Keep, synced, "cart has no live change"},
		{keymap.Ignore, synced, "put the cursor on a field"},
		{keymap.Fix, synced, "put the cursor on a field that differs"},
		{keymap.Ignore, flux, "No rule can ignore this field"},
		{keymap.Fix, flux, "this field's fate is revert"},
		{keymap.PauseObject, flux, "pause only a whole app"},
		{keymap.Remove, flux, "where it is defined"},
	} {
		e := fixture.NewEngine(c.app)
		console := flowtest.New(t, e, Commands())
		console.Do(c.action, flowtest.On(c.app))
		fixture.WantText(t, console.Screen(), c.want)
		wantActions(t, e)
	}
}

func TestReadOnlyRefusesEveryWrite(t *testing.T) {
	app := fixture.Drifted("cart")
	for action := range Commands() {
		if action == keymap.Refresh || action == keymap.CancelSync {
			continue // these are left to the engine
		}
		c := flowtest.New(t, fixture.NewEngine(app), Commands())
		c.Current.Launch.ReadOnly = true
		c.Do(action, flowtest.On(app))
		fixture.WantText(t, c.Screen(), "the console is read-only in prod-eu")
	}
}

func TestAChosenObjectIsWrittenOnlyIfItIsStillTheSame(t *testing.T) {
	replaced := fixture.Drifted("cart")
	replaced.Resources[0].UID = "another"
	for name, c := range map[string]struct {
		now     []*engine.App
		commits int
		says    string
	}{
		"unchanged":       {[]*engine.App{fixture.Drifted("cart")}, 1, "Done: Sync cart"},
		"replaced":        {[]*engine.App{replaced}, 0, "was deleted or replaced"},
		"deleted":         {[]*engine.App{fixture.App("cart")}, 0, "was deleted or replaced"},
		"its app is gone": {nil, 0, "was deleted or replaced"},
	} {
		t.Run(name, func(t *testing.T) {
			app := fixture.Drifted("cart")
			e := fixture.NewEngine(app)
			console := flowtest.New(t, e, Commands())
			console.Do(keymap.SyncObject, flowtest.On(app))
			e.Show(c.now...)
			console.Press("enter")
			fixture.WantText(t, console.Screen(), c.says)
			if got := e.Commits(); len(got) != c.commits {
				t.Errorf("committed %q", got)
			}
		})
	}
}

func TestHowACommitEnds(t *testing.T) {
	for name, c := range map[string]struct {
		outcome *engine.Outcome
		err     error
		// hidden closes the dialog while the commit runs.
		hidden, staysOpen bool
		says              []string
	}{
		"a short result is a notice":    {&engine.Outcome{Summary: "1 applied", Operation: &engine.Operation{}}, nil, false, false, []string{"✓ b: 1 applied", "✓ 2 actions done."}},
		"a next step keeps the dialog":  {&engine.Outcome{Summary: "ok", Next: []engine.Offer{{Label: "Resume"}}}, nil, false, true, []string{"1 Resume"}},
		"a failure keeps the dialog":    {nil, errors.New("denied"), false, true, []string{"✗ Sync a: denied.", "2 of 2 actions failed", "!✓"}},
		"a stale preview is made again": {nil, engine.ErrPreviewStale, false, true, []string{"This is the new preview", "enter apply", "!✓"}},
		"stale and hidden is a failure": {nil, engine.ErrPreviewStale, true, false, []string{"✗ Sync a: the effect has changed", "!✓"}},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := fixture.Drifted("a"), fixture.Drifted("b")
			e := fixture.NewEngine(a, b)
			e.OnCommit = func(*engine.Preview) (*engine.Outcome, error) { return c.outcome, c.err }
			console := flowtest.New(t, e, Commands())
			console.Marks = []flows.Target{{App: a}, {App: b}}
			console.Do(keymap.Sync, flows.Selection{})
			commit := console.Key("enter")
			if console.Run(Quit(console, flows.Selection{})); console.Quit {
				t.Fatal("the console quit during a write without asking")
			}
			if console.Press("enter"); c.hidden {
				console.Press("esc")
			}
			console.Run(commit)
			fixture.WantText(t, console.Screen(), c.says...)
			if open := console.Dialogs().Top() != nil; open != c.staysOpen || len(e.Commits()) != 2 || console.Marks != nil {
				t.Errorf("open is %t, with the commits %q and the marks %v", open, e.Commits(), console.Marks)
			}
			if console.Run(Quit(console, flows.Selection{})); !console.Quit {
				t.Error("the console does not quit after the write")
			}
		})
	}
}

func TestResumingIsCalledSafeOnlyOnceTheSourceHasCaughtUp(t *testing.T) {
	paused := func(sync engine.SyncStatus, stale bool) *engine.App {
		app := fixture.App("cart")
		app.Pause, app.Sync, app.SourceStale = &engine.Hold{}, sync, stale
		return app
	}
	for _, c := range []struct {
		before, now *engine.App
		want        string
	}{
		{paused(engine.OutOfSync, false), paused(engine.Synced, false), "resuming is safe"},
		{paused(engine.Synced, false), paused(engine.Synced, false), "!safe"},
		{paused(engine.OutOfSync, false), paused(engine.Synced, true), "!safe"},
		{paused(engine.OutOfSync, false), fixture.App("cart"), "!safe"},
	} {
		console := flowtest.New(t, fixture.NewEngine(c.now), nil)
		AnnounceSafeToResume(console, &engine.Snapshot{Apps: []*engine.App{c.before}})
		fixture.WantText(t, console.Screen(), c.want)
	}
}
