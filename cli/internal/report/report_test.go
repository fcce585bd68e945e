package report

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
)

var (
	now   = time.Date(2027, 1, 5, 3, 0, 0, 0, time.Local)
	shop  = engine.AppID{Context: "prod", Namespace: "store", Name: "shop"}
	webID = engine.ObjectID{Group: "apps", Kind: "Deployment", Namespace: "store", Name: "web"}
)

const revision = "3f2a91c0d4e5f60718293a4b5c6d7e8f90123456"

func printed(print func(*Printer)) string {
	var out strings.Builder
	print(&Printer{w: &out, now: func() time.Time { return now }})
	return out.String()
}

// textCase is a call and the lines that it must print.
type textCase struct {
	print func(*Printer)
	want  []string
}

func checkText(t *testing.T, cases map[string]textCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			var want string
			for _, line := range c.want {
				want += line + "\n"
			}
			if got := printed(c.print); got != want {
				t.Errorf("printed\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func lines(all ...string) []string { return all }

func syncedApp(name string, resources ...*engine.Resource) *engine.App {
	return &engine.App{
		ID: engine.AppID{Context: "prod", Namespace: "store", Name: name}, Driver: engine.DriverReconsole, Revision: revision,
		Sync: engine.Synced, Health: engine.Healthy, Loop: engine.Running, Resources: resources,
	}
}

func web(fields ...engine.Field) *engine.Resource {
	if len(fields) == 0 {
		return &engine.Resource{ID: webID, Sync: engine.Synced, Action: engine.None, Health: engine.Healthy}
	}
	return &engine.Resource{ID: webID, Sync: engine.OutOfSync, Action: engine.Update, Health: engine.Healthy, Fields: fields}
}

func replicas(live, desired any, fate engine.Fate, owners ...engine.Owner) engine.Field {
	return engine.Field{Path: ".spec.replicas", Live: live, Desired: desired, Fate: fate, Owners: owners}
}

var kubectl = engine.Owner{Manager: "kubectl", Operation: "Update", Subresource: "scale", Time: now.Add(-3 * time.Minute)}

func TestStatus(t *testing.T) {
	status := func(clusters int, apps ...*engine.App) func(*Printer) {
		return func(p *Printer) { Status(p, &engine.Snapshot{Apps: apps, Clusters: make([]engine.Cluster, clusters)}) }
	}
	degraded := web()
	degraded.Health, degraded.HealthReason = engine.Degraded, "0/2 ready"
	const header, row = "NAMESPACE  NAME  DRIVER     SYNC    HEALTH   LOOP     REVISION  NOTE", "store      shop  reconsole  Synced  Healthy  Running  3f2a91c"
	checkText(t, map[string]textCase{
		"no app, no table":               {status(1), nil},
		"healthy objects are not listed": {status(1, syncedApp("shop", web())), lines(header, row)},
		"several clusters add a column":  {status(2, syncedApp("shop")), lines("CONTEXT  "+header, "prod     "+row)},
		"several apps list no objects":   {status(1, syncedApp("shop", degraded), syncedApp("shop")), lines(header, row, row)},
		"one app lists what is not right": {status(1, syncedApp("shop", degraded)), lines(header, row, "",
			"OBJECT                SYNC    HEALTH    NOTE", "Deployment/store/web  Synced  Degraded  0/2 ready")},
	})
}

func TestAppNote(t *testing.T) {
	for want, app := range map[string]engine.App{
		"":                                      {},
		"read fails: network":                   {Phases: engine.Phases{Read: engine.Phase{Problem: fault.New(fault.Read, fault.Network, "", "down")}}},
		"paused by ops for another 42m: hotfix": {Pause: &engine.Hold{By: "ops", Reason: "hotfix", Until: now.Add(42 * time.Minute)}},
		"self-heal off by ops, overdue":         {SelfHealOff: &engine.Hold{By: "ops", Until: now, Overdue: true}},
		"paused by ops; resuming is safe":       {Pause: &engine.Hold{By: "ops"}, Sync: engine.Synced},
		"paused by ops; the source is down":     {Pause: &engine.Hold{By: "ops"}, Sync: engine.Synced, SourceStale: true},
		"attempted 3f2a91c, applied none":       {LastAttemptedRevision: revision},
		"its definition is gone; driven by ci":  {Orphaned: true, Holder: "ci", LastAttemptedRevision: "v1", LastAppliedRevision: "v1"},
	} {
		if got := appNote(&app, true, now); got != want {
			t.Errorf("the note is %q, want %q", got, want)
		}
	}
}

func TestDiff(t *testing.T) {
	const differs = "~ Deployment/store/web differs"
	of := func(r *engine.Resource, change func(*engine.Resource)) func(*Printer) {
		if change != nil {
			change(r)
		}
		return func(p *Printer) { Diff(p, shop, r, nil) }
	}
	scaled := replicas(8, 2, engine.FateConflict)
	scaled.Autoscaler = "web"
	origins := Origins{{shop, webID, ".spec.replicas"}: {File: "web.yaml", Line: 6, Commit: &engine.Commit{Hash: revision, Author: "ops", Time: now.Add(-5 * time.Hour)}}}
	checkText(t, map[string]textCase{
		"a match is silent": {of(web(), nil), nil},
		"a hand edit": {of(web(replicas(5, 2, engine.FateRevert, kubectl)), nil),
			lines(differs, "    .spec.replicas  revert  kubectl (Update, scale) 3m ago", "      - 5", "      + 2")},
		"a removed field":          {of(web(replicas(nil, 2, engine.FateRevert)), nil), lines(differs, "    .spec.replicas  revert  removed by someone", "      + 2")},
		"what stays has no minus":  {of(web(replicas(5, nil, engine.FateStay)), nil), lines(differs, "    .spec.replicas  stay", "        5")},
		"an autoscaler is named":   {of(web(scaled), nil), lines(differs, "    .spec.replicas  conflict  scaled by HorizontalPodAutoscaler web", "      - 8", "      + 2")},
		"ownership only":           {of(web(), func(r *engine.Resource) { r.OwnershipOnly = true }), lines("= Deployment/store/web in sync; a sync changes its ownership only")},
		"out of sync is never '='": {of(web(), func(r *engine.Resource) { r.Sync, r.Note = engine.OutOfSync, "It is kept." }), lines(differs, "    It is kept.")},
		"a new object and its place": {of(web(), func(r *engine.Resource) {
			r.Action, r.File, r.Line, r.Method = engine.Create, "web.yaml", 1, engine.Local
		}),
			lines("+ Deployment/store/web will be created  (web.yaml:1, local diff)")},
		"a problem and a fight": {of(web(), func(r *engine.Resource) {
			r.Action, r.Problem = engine.ChangeUnknown, fault.New(fault.Diff, fault.Admission, "", "denied")
			r.Fight = &engine.Fight{Opponent: "tuner", Path: ".spec.replicas", Reverts: 3}
		}), lines("? Deployment/store/web cannot be compared", "    admission: denied", "    fight: tuner has changed .spec.replicas back 3 times")},
		"an origin": {func(p *Printer) { Diff(p, shop, web(replicas(nil, 2, engine.FateChange)), origins) },
			lines(differs, "    .spec.replicas  change", "      + 2", "      from web.yaml:6, 3f2a91c by ops, 5h ago")},
		"the heading":       {func(p *Printer) { DiffHeading(p, syncedApp("shop")) }, lines("store/shop  Synced  Healthy  3f2a91c")},
		"a pruned manifest": {func(p *Printer) { DiffManifest(p, engine.Prune, "a: 1\nb: 2\n") }, lines("      - a: 1", "      - b: 2")},
	})
}

func TestPreview(t *testing.T) {
	removal := &engine.Preview{
		Action: engine.Remove{}, App: shop, Title: "Remove shop", Notes: []string{"The record goes."}, Warnings: []string{"Data is lost."},
		Resources: []*engine.Resource{{ID: webID, Action: engine.Prune}}, Text: "a: 1\n",
	}
	checkText(t, map[string]textCase{
		"in full": {func(p *Printer) { Preview(p, removal, true) },
			lines("Remove shop on prod", "  The record goes.", "- Deployment/store/web will be deleted", "  a: 1", "  warning: Data is lost.")},
		"the short form has deletions and warnings": {func(p *Printer) { Preview(p, removal, false) }, lines("Remove shop on prod", "  The record goes.", "- Deployment/store/web will be deleted", "  warning: Data is lost.")},
		"a yes is needed": {func(p *Printer) { Confirmations(p, lines("Delete it."), false) }, lines("  needs a yes: Delete it.")},
		"a yes was given": {func(p *Printer) { Confirmations(p, lines("Delete it."), true) }, lines("  confirmed by --yes: Delete it.")},
		"offers name their commands": {func(p *Printer) {
			Offers(p, []engine.Offer{{Label: "Raise", Action: engine.OutOfMemory{Memory: "4Gi"}}, {Label: "Heal", Action: engine.Resume{}}, {Label: "Keep", Action: engine.Keep{}}})
		}, lines("  - Raise: add --memory 4Gi", "  - Heal: reconsole self-heal on APP", "  - Keep: reconsole keep APP")},
	})
}

func TestProgress(t *testing.T) {
	at := func(state engine.StepState) *engine.Operation {
		return &engine.Operation{Started: now, Steps: []engine.Step{{Object: webID, State: state, Hook: true, Stage: "PreSync", Wave: 2}}}
	}
	through := func(states ...engine.StepState) func(*Printer) {
		return func(p *Printer) {
			progress := NewProgress(p)
			progress.Follow(shop, &engine.Snapshot{})
			for _, state := range states {
				progress.Operation(shop, at(state))
			}
		}
	}
	after := func(earlier, seen *engine.Operation) func(*Printer) {
		return func(p *Printer) {
			progress := NewProgress(p)
			progress.Follow(shop, &engine.Snapshot{Apps: []*engine.App{{ID: shop, Operation: earlier}}})
			progress.Operation(shop, seen)
		}
	}
	const waiting, done = "shop: Deployment/store/web waiting (PreSync hook, wave 2)", "shop: Deployment/store/web done (PreSync hook, wave 2)"
	checkText(t, map[string]textCase{
		"each change once":                  {through(engine.StepPending, engine.StepWaiting, engine.StepWaiting, engine.StepDone), lines(waiting, done)},
		"a late snapshot is silent":         {through(engine.StepDone, engine.StepWaiting), lines(done)},
		"an earlier sync is silent":         {after(at(engine.StepDone), at(engine.StepDone)), nil},
		"so is one that was running":        {after(at(engine.StepWaiting), at(engine.StepDone)), nil},
		"the next one is printed":           {after(&engine.Operation{Started: now.Add(-time.Minute)}, at(engine.StepDone)), lines(done)},
		"nothing before the command writes": {func(p *Printer) { NewProgress(p).Operation(shop, at(engine.StepDone)) }, nil},
		"nothing once it has ended": {func(p *Printer) {
			progress := NewProgress(p)
			progress.Follow(shop, &engine.Snapshot{})
			progress.Leave(shop)
			progress.Operation(shop, at(engine.StepDone))
		}, nil},
	})
}

func TestProblemsAndWarnings(t *testing.T) {
	down, broken := fault.New(fault.Observe, fault.Unreachable, "", "no answer"), fault.New(fault.Diff, fault.Render, "Correct it.", "bad YAML\nnear here")
	failing := func(name string, problem *engine.Problem) *engine.App {
		app := syncedApp(name, &engine.Resource{Problem: problem})
		app.Phases.Diff.Problem, app.Warnings, app.Skipped = problem, lines("old API"), lines(name+".md")
		return app
	}
	snapshot := &engine.Snapshot{Apps: []*engine.App{failing("a", broken), failing("b", down), failing("c", broken)}, Clusters: []engine.Cluster{{Problem: down}}}
	step := fault.New(fault.Apply, fault.Quota, "", "over quota")
	ofSync := func(err error, steps ...engine.Step) func(*Printer) {
		return func(p *Printer) {
			for _, problem := range (SyncResult{&engine.Outcome{Operation: &engine.Operation{Steps: steps}}, err}).Problems([]*engine.Problem{down}) {
				p.Line(problem.Message)
			}
		}
	}
	checkText(t, map[string]textCase{
		"a plain error has no phase": {func(p *Printer) { Problem(p, "", fault.From(errors.New("no"), fault.Read)) }, lines("error: no")},
		"apps share a problem, and do not repeat the cluster's": {func(p *Printer) {
			for _, shared := range SharedProblems(snapshot) {
				Problem(p, shared.Apps, shared.Problem)
			}
		}, lines("error: a, c: diff failed (render): bad YAML", "  near here", "  Correct it.")},
		"apps share a warning": {func(p *Printer) { Warnings(p, snapshot.Apps[:2]) },
			lines("warning: a, b: old API", "warning: a: skipped, as no manifests: a.md", "warning: b: skipped, as no manifests: b.md")},
		"a long list is cut":                   {func(p *Printer) { p.Line(Abridge(strings.Split("abcdefghijkl", ""))) }, lines("a, b, c, d, e, f, g, h, i, j and 2 more")},
		"a sync does not repeat its steps":     {ofSync(errors.New("over quota, and 1 more"), engine.Step{Problem: step}, engine.Step{Problem: step}), lines("over quota")},
		"a sync adds an error of its own":      {ofSync(errors.New("timed out"), engine.Step{Problem: step}), lines("over quota", "timed out")},
		"a sync does not repeat the cluster's": {ofSync(down), nil},
	})
}

var (
	pod       = &engine.Node{ID: engine.ObjectID{Kind: "Pod", Name: "web-1"}, Health: engine.Degraded, Reason: "OOMKilled", Created: now.Add(-time.Minute), Containers: []engine.Container{{Restarts: 2}}}
	backOff   = engine.Event{Object: pod.ID, Time: now.Add(-time.Minute), Count: 3, Warning: true, Reason: "BackOff", Message: "restarting"}
	ownership = &engine.Ownership{
		Object: webID, Managers: []engine.Owner{{Manager: "a"}, {Manager: "b"}}, References: []engine.Reference{{Kind: "Shop", Name: "x", Controller: true}},
		Fields: []engine.OwnedField{{Path: ".one", Value: "v"}, {Path: ".two", Value: 2, Owners: []engine.Owner{{Manager: "a"}, {Manager: "b"}}}},
	}
	rules = []engine.RuleStatus{
		{Source: engine.RuleBuiltIn, Summary: "status", YAML: "- built in\n"},
		{Source: engine.RuleFromRecord, Summary: "replicas", YAML: "- kind: Deployment\n", Hint: "Check the group."},
	}
)

func TestListings(t *testing.T) {
	owners := lines("Deployment/store/web", "  belongs to Shop/x, its controller", "  managers: a, b", "", "FIELD  VALUE  OWNERS")
	const shared = ".two   2      shared: a, b"
	log := engine.LogLine{Pod: "web-1", Time: time.Date(2027, 1, 5, 3, 0, 0, 0, time.UTC), Text: "a\tb\x1b[2J"}
	checkText(t, map[string]textCase{
		"tree": {func(p *Printer) {
			Tree(p, &engine.Node{ID: engine.ObjectID{Name: "shop"}, Health: engine.Healthy, Children: []*engine.Node{pod}})
		}, lines("OBJECT       HEALTH    AGE  DETAIL", "shop         Healthy", "  Pod/web-1  Degraded  1m   OOMKilled; 2 restarts")},
		"events": {func(p *Printer) { Events(p, []engine.Event{backOff}) },
			lines("LAST    TYPE     REASON   OBJECT     COUNT  MESSAGE", "1m ago  Warning  BackOff  Pod/web-1  3      restarting")},
		"a watched event":         {func(p *Printer) { Event(p, backOff) }, lines("02:59:00  Warning  BackOff  Pod/web-1  restarting")},
		"a log keeps its tabs":    {func(p *Printer) { LogLine(p, log, LogPrefix{}) }, lines("a\tb\\x1b[2J")},
		"a log with Pod and time": {func(p *Printer) { LogLine(p, log, LogPrefix{Pod: true, Time: true}) }, lines("web-1 2027-01-05T03:00:00Z a\tb\\x1b[2J")},
		"history": {func(p *Printer) {
			History(p, []engine.HistoryEntry{{Revision: revision, Time: now, By: "ci", Result: "Failed", Author: "ops", Message: "Grow", Detail: "quota"}})
		}, lines("REVISION  SYNCED  BY  RESULT  AUTHOR  MESSAGE", "3f2a91c   0s ago  ci  Failed  ops     Grow; quota")},
		"comparison": {func(p *Printer) {
			Comparison(p, []engine.Difference{{Object: webID, Action: engine.Update, Lines: lines("-a", "+b")}})
		},
			lines("Deployment/store/web  update", "-a", "+b")},
		"timeline": {func(p *Printer) {
			Timeline(p, &engine.Timeline{Moments: []engine.Moment{{Time: now, Kind: "heal", By: "ops", Object: webID, Text: "reverted"}}})
		}, lines("TIME                 WHAT  WHO  OBJECT          DETAIL", "2027-01-05 03:00:00  heal  ops  Deployment/web  reverted")},
		"owners":                  {func(p *Printer) { Owners(p, ownership, "") }, slices.Concat(owners, lines(`.one   "v"    unowned`, shared))},
		"one manager's fields":    {func(p *Printer) { Owners(p, ownership, "b") }, slices.Concat(owners, lines(shared))},
		"rules":                   {func(p *Printer) { Rules(p, rules, true) }, lines("status  (built-in)", "replicas  (record)", "  Matches nothing. Check the group.")},
		"rules for Git":           {func(p *Printer) { RulesYAML(p, rules) }, lines("ignoreDifferences:", "- kind: Deployment")},
		"no rules are valid YAML": {func(p *Printer) { RulesYAML(p, rules[:1]) }, lines("ignoreDifferences: []")},
		"manifests keep large numbers": {func(p *Printer) { _ = Manifests(p, [][]byte{[]byte(`{"a":9007199254740993}`), []byte(`{"b":"1"}`)}) },
			lines("a: 9007199254740993", "---", `b: "1"`)},
	})
}

func TestPrinter(t *testing.T) {
	checkText(t, map[string]textCase{
		"a line stays one line": {func(p *Printer) { p.Line("a\nb\x1b]0;x\a") }, lines(`a\nb\x1b]0;x\x07`)},
		"columns count cells, not bytes or colour": {func(p *Printer) {
			p.SetColour(true)
			p.table("A B", [][]span{{red.of("界界"), plain.of("x")}})
		}, lines("\x1b[1mA\x1b[0m     \x1b[1mB\x1b[0m", "\x1b[31m界界\x1b[0m  x")},
	})
}

func TestAFailedWriteIsRemembered(t *testing.T) {
	reader, writer := io.Pipe()
	reader.Close()
	p := NewPrinter(writer)
	if p.Used() || p.Err() != nil {
		t.Fatal("a new printer has written or failed")
	}
	p.Line("lost")
	if !p.Used() || !errors.Is(p.Err(), io.ErrClosedPipe) {
		t.Errorf("used is %t and the error is %v", p.Used(), p.Err())
	}
}
