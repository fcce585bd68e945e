package blockers

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/internal/fault"
)

var (
	now     = time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
	migrate = kinds.Key(kinds.Job, "prod", "migrate")
	web     = kinds.Key(kinds.Deployment, "prod", "web")
	repo    = api.ObjectID{Kind: "GitRepository", Namespace: "prod", Name: "repo"}
)

type trait func(*App)

func kustomization(name string) api.ObjectID {
	return api.ObjectID{Kind: "Kustomization", Namespace: "prod", Name: name}
}

// app is one that a controller applies, unless a trait says otherwise.
func app(name string, traits ...trait) App {
	a := App{
		App:      &api.App{ID: api.AppID{Context: "eu", Namespace: "prod", Name: name}, Destination: "eu", Loop: api.Running, Resources: []*api.Resource{{ID: web}}},
		Resource: kustomization(name), Repositories: []string{"https://git.example.com/shop.git"}, Supervised: true, Syncs: true, Refreshes: true, Resumes: true,
	}
	for _, trait := range traits {
		trait(&a)
	}
	return a
}

func ours(a *App)      { a.Supervised, a.Refreshes = false, false }
func automatic(a *App) { a.AutoSync = true }
func held(a *App)      { a.Holder = "a runner" }
func goesBack(a *App)  { a.Back = "v1" }

func failing(phase fault.Phase, cause fault.Cause, message string) trait {
	return func(a *App) {
		api.PhaseOf(&a.Phases, phase).Problem, a.Loop = fault.New(phase, cause, "Mend it.", "%s", message), api.Broken
	}
}

func source(state api.WaitState, age time.Duration) trait {
	return func(a *App) {
		failing(fault.Read, fault.NotFound, "no artifact")(a)
		a.Delivery.Source = &api.Wait{Chain: []api.ObjectID{repo}, State: state, Message: "refused", Since: now.Add(-age)}
	}
}

func awaiting(state api.WaitState, age time.Duration, names ...string) trait {
	return func(a *App) {
		a.Delivery.Dependency = &api.Wait{Chain: []api.ObjectID{a.Resource}, State: state, Message: "broke", Since: now.Add(-age)}
		for _, name := range names {
			a.Delivery.Dependency.Chain = append(a.Delivery.Dependency.Chain, kustomization(name))
		}
	}
}

func failedHook(stage string, remains Remains) trait {
	return func(a *App) {
		failing(fault.Apply, fault.Other, "a task failed")(a)
		a.Delivery.Hooks = []api.HookRun{{Object: migrate, Stage: stage, State: api.StepFailed, Message: "backoff limit", Failure: a.Phases.Apply.Problem}}
		a.Remains = map[api.ObjectID]Remains{migrate: remains}
	}
}

// runningHook is one of a sync that began a minute ago.
func runningHook(tree *api.Node, events ...api.Event) trait {
	return func(a *App) {
		a.Delivery.Hooks = []api.HookRun{{Object: migrate, Stage: "PreSync", State: api.StepWaiting, Time: now.Add(-time.Minute)}}
		a.Remains = map[api.ObjectID]Remains{migrate: {Tree: tree, Events: events}}
	}
}

// job has a Pod for each reason, oldest first. One without a reason is running.
func job(age time.Duration, reasons ...string) *api.Node {
	tree := &api.Node{ID: migrate, UID: "job", Health: api.Progressing, Created: now.Add(-age)}
	for i, reason := range reasons {
		pod := &api.Node{ID: kinds.Key(kinds.Pod, "prod", fmt.Sprint(i)), UID: fmt.Sprint(i), Health: api.Degraded, Reason: reason, Created: tree.Created.Add(time.Duration(i))}
		if reason == "" {
			pod.Health = api.Progressing
		}
		tree.Children = append(tree.Children, pod)
	}
	return tree
}

// summary has each finding's reason, object, apps and offers, and then the causes of what is unchecked.
func summary(found api.Findings) string {
	var lines []string
	for _, finding := range found.Findings {
		words := []string{string(finding.Reason), finding.Object.Name}
		if finding.Harm == 0 {
			words[0] += "?"
		}
		var apps []string
		for _, id := range finding.Apps {
			apps = append(apps, id.Name)
		}
		words = append(words, fmt.Sprint(apps))
		for _, offer := range finding.Offers {
			words = append(words, strings.TrimPrefix(fmt.Sprintf("%T", offer.Action), "api."))
		}
		lines = append(lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	for _, problem := range found.Unchecked {
		lines = append(lines, "unchecked "+string(problem.Cause))
	}
	return strings.Join(lines, "; ")
}

type table map[string]struct {
	apps []App
	// want is the summary, and says is a part of the findings' texts.
	want, says string
}

func (cases table) run(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			found := Find(c.apps, now)
			if got := summary(found); got != c.want {
				t.Errorf("found %q, want %q", got, c.want)
			}
			if said := fmt.Sprint(found.Findings); !strings.Contains(said, c.says) {
				t.Errorf("%s lacks %q", said, c.says)
			}
		})
	}
}

func TestHooks(t *testing.T) {
	logged := Remains{Tree: job(0, "Error"), Log: []string{"starting", "no such table"}, LogOf: "0"}
	gone := Remains{Tree: &api.Node{ID: migrate, Gone: true}, Events: []api.Event{{Object: migrate, Warning: true, Reason: "DeadlineExceeded"}}}
	warning := func(object api.ObjectID, age time.Duration, reason, message string) api.Event {
		return api.Event{Object: object, Time: now.Add(-age), Warning: true, Reason: reason, Message: message}
	}
	pod := kinds.Key(kinds.Pod, "prod", "0")
	stopped := func(remains Remains) trait {
		return func(a *App) {
			failing(fault.Apply, fault.Other, "Operation terminated")(a)
			a.Delivery.Hooks = []api.HookRun{{Object: migrate, Stage: "PreSync", State: api.StepFailed, Time: now.Add(-time.Minute), Stopped: true}}
			remains.Tree = gone.Tree
			a.Remains = map[api.ObjectID]Remains{migrate: remains}
		}
	}
	gaveUp := func(age time.Duration) Remains {
		return Remains{Events: []api.Event{warning(migrate, age, "BackoffLimitExceeded", "backoff limit")}}
	}
	table{
		"a cancel leaves it to blame":       {[]App{app("a", goesBack, stopped(logged))}, "hook-failed migrate [a] Rollback Sync", "was cancelled: no such table"},
		"also by an earlier try's Event":    {[]App{app("a", stopped(gaveUp(0)))}, "hook-failed migrate [a] Sync", "was cancelled: backoff limit"},
		"but not by an earlier sync's":      {[]App{app("a", stopped(gaveUp(time.Hour)))}, "other [a] Sync", ""},
		"a volume that is absent":           {[]App{app("a", runningHook(job(0, ""), warning(pod, 0, "FailedMount", `secret "db" not found`)))}, "hook-failed migrate [a]", `waits for it: secret "db" not found`},
		"a volume that is slow":             {[]App{app("a", runningHook(job(0, ""), warning(pod, 0, "FailedMount", "failed to sync secret cache")))}, "", ""},
		"a Pod that is refused":             {[]App{app("a", runningHook(job(0), warning(migrate, 0, "FailedCreate", "over quota")))}, "hook-failed migrate [a]", "over quota"},
		"it was refused last time":          {[]App{app("a", runningHook(job(0), warning(migrate, time.Hour, "FailedCreate", "over quota")))}, "", ""},
		"it stands for the sync's failure":  {[]App{app("a", failedHook("PreSync", logged))}, "hook-failed migrate [a] Sync", "PreSync hook Job/migrate failed: no such table"},
		"it can be rolled back":             {[]App{app("a", goesBack, failedHook("PreSync", logged))}, "hook-failed migrate [a] Rollback Sync", "a task failed"},
		"a kill says more than the log":     {[]App{app("a", failedHook("PreSync", Remains{Tree: job(0, "OOMKilled"), Log: logged.Log}))}, "hook-failed migrate [a] Sync", "failed: OOMKilled"},
		"a deleted one leaves its Events":   {[]App{app("a", failedHook("PreSync", gone))}, "hook-failed migrate [a] Sync", "as a delete policy or a TTL does Event of Job/migrate: DeadlineExceeded"},
		"a log that may not be read":        {[]App{app("a", failedHook("PreSync", Remains{Tree: job(0, "Error"), NoLog: "forbidden"}))}, "hook-failed migrate [a] Sync", "its log cannot be read: forbidden"},
		"another failure stands beside it":  {[]App{app("a", failedHook("PreSync", logged), failing(fault.Diff, fault.Render, "bad"))}, "hook-failed migrate [a] Sync; render [a]", ""},
		"one that runs is no fault":         {[]App{app("a", runningHook(job(0, "")))}, "", ""},
		"nor one that has not started":      {[]App{app("a", runningHook(nil))}, "", ""},
		"nor the last sync's failed Job":    {[]App{app("a", runningHook(job(time.Hour, "Error")))}, "", ""},
		"nor a failed Pod that is replaced": {[]App{app("a", runningHook(job(0, "Error", "")))}, "", ""},
		"one that cannot start explains the stalled sync": {
			[]App{app("a", runningHook(job(0, "ImagePullBackOff")), failing(fault.Apply, fault.Timeout, "running since"))}, "hook-failed migrate [a]", "the sync waits for it: ImagePullBackOff",
		},
	}.run(t)
}

func TestSources(t *testing.T) {
	refused := failing(fault.Read, fault.Credentials, "authentication required")
	from := func(repositories ...string) trait { return func(a *App) { a.Repositories = repositories } }
	table{
		"one object for all its apps":   {[]App{app("a", source(api.WaitFailing, 0)), app("b", source(api.WaitFailing, 0)), app("c")}, "source repo [a b] Refresh", "GitRepository/repo is failing: refused"},
		"an absent one":                 {[]App{app("a", source(api.WaitAbsent, 0))}, "source repo [a]", "does not exist"},
		"one that is fetching":          {[]App{app("a", source(api.WaitBusy, time.Minute))}, "", ""},
		"one that never gets ready":     {[]App{app("a", source(api.WaitBusy, time.Hour))}, "source repo [a]", "source-controller"},
		"one that may not be read":      {[]App{app("a", source(api.WaitUnreadable, 0))}, "not-found [a] Refresh", ""},
		"one address, however spelt":    {[]App{app("a", refused), app("b", refused, from("https://git.example.com/shop/"))}, "source [a b] Refresh", "https://git.example.com/shop cannot be read"},
		"two addresses":                 {[]App{app("a", refused), app("b", refused, from("https://other"))}, "source [a] Refresh; source [b] Refresh", ""},
		"the source that is named":      {[]App{app("a", from("https://one", "https://two"), failing(fault.Read, fault.Network, "https://two: timeout"))}, "source [a] Refresh", " https://two cannot"},
		"an absent repository":          {[]App{app("a", failing(fault.Read, fault.NotFound, "repository not found"))}, "source [a] Refresh", "no such repository"},
		"an absent path is the app's":   {[]App{app("a", goesBack, failing(fault.Read, fault.NotFound, "app path does not exist"))}, "not-found [a] Rollback", ""},
		"our own app":                   {[]App{app("a", ours, refused)}, "source [a]", "this machine cannot read"},
		"one that a runner applies":     {[]App{app("a", ours, held, refused), app("b", ours, held, refused)}, "unchecked credentials", ""},
		"one that its controller reads": {[]App{app("a", func(a *App) { a.NotCompared = fault.New(fault.Read, fault.Credentials, "", "no login") })}, "", ""},
	}.run(t)
}

func TestDependencies(t *testing.T) {
	chain := func(state api.WaitState, age time.Duration, others ...App) []App {
		return append([]App{app("api", awaiting(state, age, "db")), app("web", awaiting(state, age, "api", "db"))}, others...)
	}
	paused := func(a *App) { a.Pause = &api.Hold{By: "ana", Reason: "restoring"} }
	being := func(status api.SyncStatus) trait { return func(a *App) { a.Sync = status } }
	table{
		"a resume would undo a mend":     {chain(api.WaitSuspended, 0, app("db", paused, being(api.OutOfSync))), "dependency db [db web api]", "Mend the source of db first"},
		"they join the root's own cause": {chain(api.WaitFailing, 0, app("db", failing(fault.Diff, fault.Render, "bad"))), "render [db web api]", "dependsOn: web → api → db"},
		"also if that is its source":     {chain(api.WaitFailing, 0, app("db", source(api.WaitFailing, 0))), "source repo [db web api] Refresh", ""},
		"a root that is not shown":       {chain(api.WaitFailing, 0), "dependency db [web api]", "is failing: broke"},
		"an absent root":                 {chain(api.WaitAbsent, 0), "dependency db [web api]", "does not exist"},
		"a suspended root":               {chain(api.WaitSuspended, 0, app("db", paused, being(api.Synced))), "dependency db [db web api] Resume", "paused by ana: restoring"},
		"a busy root may have a finding": {chain(api.WaitBusy, time.Minute, app("db")), "dependency? [db web api]", ""},
		"a busy root that is not shown":  {chain(api.WaitBusy, time.Minute), "", ""},
		"a root that stays busy":         {chain(api.WaitBusy, time.Hour, app("db")), "dependency [db web api]", "has not become ready"},
		"a root that may not be read":    {chain(api.WaitUnreadable, 0)[:1], "unchecked rbac", ""},
		"a circle, wherever it is entered": {
			[]App{app("b", awaiting(api.WaitCircular, 0, "a", "b")), app("a", awaiting(api.WaitCircular, 0, "b", "a")), app("c", awaiting(api.WaitCircular, 0, "b", "a", "b"))},
			"dependency a [c b a]", "circle: a → b → a",
		},
	}.run(t)
}

func TestPhases(t *testing.T) {
	lacking := func(message string) trait { return failing(fault.Observe, fault.MissingCRD, message) }
	down, forbidden := failing(fault.Observe, fault.Unreachable, "refused"), failing(fault.Observe, fault.RBAC, "forbidden")
	silent := func(a *App) {
		failing(fault.Observe, fault.Timeout, "not looked at "+a.ID.Name)(a)
		a.Loop = api.Stuck
	}
	conflict := func(a *App) {
		failing(fault.Apply, fault.Conflict, "held")(a)
		a.Phases.Apply.Problem.Object, a.Resources[0].Fields = web.String(), []api.Field{{Fate: api.FateConflict}}
	}
	templates := func(a *App) {
		a.Resources = []*api.Resource{{ID: api.ObjectID{Group: "apps", Kind: "StatefulSet", Namespace: "prod", Name: "db"}, Fields: []api.Field{{Path: ".spec.volumeClaimTemplates"}}}}
		failing(fault.Apply, fault.Immutable, "StatefulSet/prod/db dry-run failed")(a)
	}
	table{
		"healthy apps": {[]App{app("a"), app("b", ours)}, "", ""},
		"one CRD in anyone's words": {
			[]App{app("a", lacking(`no matches for kind "Gadget" in version "v1"`)), app("b", ours, lacking("the cluster has no kind Gadget in x/v1")), app("c", lacking(`no matches for kind "Other"`))},
			"missing-crd [a b]; missing-crd [c]", "",
		},
		"one cluster":                 {[]App{app("a", down), app("b", down), app("c", down, func(a *App) { a.Destination = "us" })}, "unreachable [a b]; unreachable [c]", ""},
		"one silent controller":       {[]App{app("a", silent), app("b", silent)}, "timeout [a b]", ""},
		"the object that is named":    {[]App{app("a", failing(fault.Apply, fault.Timeout, "waiting for Deployment/prod/web."))}, "timeout web [a] Sync", ""},
		"a bad revision":              {[]App{app("a", goesBack, failing(fault.Diff, fault.Render, "bad"))}, "render [a] Rollback", ""},
		"no sync is offered in vain":  {[]App{app("a", ours, failing(fault.Apply, fault.Other, "sealed"))}, "other [a]", ""},
		"claim templates":             {[]App{app("a", goesBack, templates)}, "immutable db [a] ReplaceTemplates", ""},
		"a conflict is a decision":    {[]App{app("a", ours, conflict)}, "", ""},
		"the controller's rights":     {[]App{app("a", forbidden)}, "rbac [a]", ""},
		"ours, where we apply":        {[]App{app("a", ours, automatic, forbidden)}, "rbac [a]", ""},
		"ours, where we only look":    {[]App{app("a", ours, forbidden)}, "unchecked rbac", ""},
		"ours, to the app's resource": {[]App{app("a", forbidden, func(a *App) { a.NotCompared = a.Phases.Observe.Problem })}, "unchecked rbac", ""},
	}.run(t)
}

func TestAFailureStandsWhileItIsRetried(t *testing.T) {
	last := app("a", failedHook("PreSync", Remains{})).App
	syncing := func(a *App) { a.Phases.Apply.Running = true }
	retried := app("a", syncing).WhileRetried(last)
	table{
		"the same revision": {[]App{retried}, "hook-failed migrate [a]", ""},
		"a round later":     {[]App{app("a", syncing).WhileRetried(retried.App)}, "hook-failed migrate [a]", ""},
		"a new revision":    {[]App{app("a", syncing, func(a *App) { a.LastAttemptedRevision = "v2" }).WhileRetried(last)}, "", ""},
		"it has succeeded":  {[]App{app("a").WhileRetried(retried.App)}, "", ""},
	}.run(t)
}

func TestARetryDoesNotRestartTheAge(t *testing.T) {
	try := func(age time.Duration, revision, message string) App {
		return app("a", failing(fault.Diff, fault.Render, message), func(a *App) { a.Phases.Diff.FailingSince, a.LastAttemptedRevision = now.Add(-age), revision })
	}
	first := try(time.Hour, "v1", "bad").App
	for name, c := range map[string]struct {
		App
		want time.Duration
	}{
		"the same revision": {try(0, "v1", "bad in /tmp/2"), time.Hour},
		"the same failure":  {try(0, "v2", "bad"), time.Hour},
		"another of both":   {try(0, "v2", "worse"), 0},
	} {
		if got := now.Sub(Find([]App{c.SinceFirstTry(first)}, now).Findings[0].Since); got != c.want || c.Phases.Diff.FailingSince != now {
			t.Errorf("%s: the age is %s, want %s, and the app's own view unchanged", name, got, c.want)
		}
	}
}

func TestALongMessageIsNeverCutInsideAWord(t *testing.T) {
	finding := Find([]App{app("a", failing(fault.Diff, fault.Render, strings.Repeat("a-password\n", 100)))}, now).Findings[0]
	if !strings.HasSuffix(finding.Message, "a-password;…") || len(finding.Evidence) != 13 {
		t.Errorf("%+v", finding)
	}
}

func TestWhatIsOnlyASymptom(t *testing.T) {
	for message, want := range map[string]bool{
		"health check failed after 30s: timeout waiting for: [Deployment/prod/web status: 'InProgress']": true,
		"resource Deployment/prod/web not ready. status: InProgress":                                     true,
		"Deployment/prod/web dry-run failed":                                                             false,
	} {
		if got := IsSymptom(Find([]App{app("a", failing(fault.Observe, fault.Other, message))}, now).Findings[0]); got != want {
			t.Errorf("%s: %t", message, got)
		}
	}
}
