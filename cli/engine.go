package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/text"
)

func (s *session) engineOptions(mode engine.Mode, targets []string) engine.Options {
	options := s.options
	options.Mode, options.Targets = mode, targets
	return options
}

// collectorPercent trades memory against time: a runner lives long and mostly idles, and somebody waits for a command.
var collectorPercent = map[engine.Mode]int{engine.Headless: 65, engine.Once: 200}

// start runs an engine until it is closed. A signal does not stop it, so that Close can still give up its Lease.
func start(ctx context.Context, options engine.Options) *engine.Engine {
	if percent, tuned := collectorPercent[options.Mode]; tuned && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
	e := engine.New(options)
	e.Start(context.WithoutCancel(ctx))
	return e
}

// withApps calls use once every app of targets has a verdict.
func (s *session) withApps(ctx context.Context, targets []string, use func(*engine.Engine, *engine.Snapshot) error) error {
	e := start(ctx, s.engineOptions(engine.Once, targets))
	defer e.Close()
	stop := follow(e, s.activityPrinter())
	snapshot, err := e.Settle(ctx)
	stop()
	if err != nil {
		return err
	}
	return use(e, snapshot)
}

// withApp calls use with the one app that target gives, not counting its children.
// It waits for no verdict, so that an app can be paused while its source hangs.
func (s *session) withApp(ctx context.Context, target string, use func(*engine.Engine, *engine.App) error) error {
	e := start(ctx, s.engineOptions(engine.Once, []string{target}))
	defer e.Close()
	snapshot, err := loaded(ctx, e)
	if err != nil {
		return err
	}
	var tops []*engine.App
	var names []string
	for _, app := range snapshot.Apps {
		if app.Parent == nil || snapshot.App(*app.Parent) == nil {
			tops, names = append(tops, app), append(names, app.ID.String())
		}
	}
	switch {
	case len(tops) == 1:
		return use(e, tops[0])
	case s.reportGeneral(snapshot):
		return exitFailed
	case len(tops) == 0:
		return refuse("`reconsole status` lists the known apps.", "this target gives no app")
	}
	return refuse("Name one of them: "+abridge(names), "this target gives %d apps", len(tops))
}

// loaded waits until the set of apps is known.
func loaded(ctx context.Context, e *engine.Engine) (*engine.Snapshot, error) {
	changed, stop := e.Subscribe()
	defer stop()
	for {
		if snapshot := e.Snapshot(); !snapshot.Loading {
			return snapshot, nil
		}
		select {
		case <-changed:
			time.Sleep(snapshotGap)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func abridge(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// snapshotGap coalesces a busy engine's changes, since each snapshot takes time from the work that it shows.
const snapshotGap = 25 * time.Millisecond

// follow shows see each new snapshot, and a last one when stop is called.
func follow(e *engine.Engine, see func(*engine.Snapshot)) (stop func()) {
	changed, unsubscribe := e.Subscribe()
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-changed:
				see(e.Snapshot())
			case <-stopping:
			}
			select {
			case <-time.After(snapshotGap):
			case <-stopping:
				see(e.Snapshot())
				return
			}
		}
	}()
	return func() {
		close(stopping)
		<-stopped
		unsubscribe()
	}
}

// activityPrinter tells a person what takes so long, such as a first clone.
func (s *session) activityPrinter() func(*engine.Snapshot) {
	last := map[engine.AppID]string{}
	return func(snapshot *engine.Snapshot) {
		for _, app := range snapshot.Apps {
			if s.interactive && app.Activity != "" && app.Activity != last[app.ID] {
				last[app.ID] = app.Activity
				s.messages.line(styled{faint, app.ID.Name + ": " + app.Activity})
			}
		}
	}
}

// generalProblems are those that belong to no app.
func generalProblems(snapshot *engine.Snapshot) []*engine.Problem {
	problems := slices.Clone(snapshot.Problems)
	for _, cluster := range snapshot.Clusters {
		problems = addProblem(problems, cluster.Problem)
	}
	return problems
}

func addProblem(problems []*engine.Problem, problem *engine.Problem) []*engine.Problem {
	if problem == nil || slices.ContainsFunc(problems, func(known *engine.Problem) bool { return known.Error() == problem.Error() }) {
		return problems
	}
	return append(problems, problem)
}

// reportGeneral prints the problems that belong to no app, and says whether there are any.
func (s *session) reportGeneral(snapshot *engine.Snapshot) bool {
	problems := generalProblems(snapshot)
	for _, problem := range problems {
		s.report("", problem)
	}
	return len(problems) > 0
}

// findObject looks among an app's resources for KIND/NAME or KIND/NAMESPACE/NAME.
// KIND is whatever kubectl takes. The result is nil if the app has no such object.
func findObject(ctx context.Context, e *engine.Engine, app *engine.App, reference string) (*engine.ObjectID, error) {
	parts := strings.Split(reference, "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return nil, refuse("Write KIND/NAME or KIND/NAMESPACE/NAME.", "%q names no object", reference)
	}
	kind, name := parts[0], parts[len(parts)-1]
	resolved, _ := e.Find(ctx, kind+"/"+name) // a kind whose CRD is yet to come is matched as written
	var found []engine.ObjectID
	var names []string
	for _, resource := range app.Resources {
		id := resource.ID
		sameKind := id.GroupKind() == resolved.GroupKind() || resolved.Kind == "" &&
			(strings.EqualFold(kind, id.Kind) || strings.EqualFold(kind, id.GroupKind().String()))
		if sameKind && id.Name == name && (len(parts) == 2 || id.Namespace == parts[1]) {
			found, names = append(found, id), append(names, id.String())
		}
	}
	switch len(found) {
	case 0:
		return nil, nil
	case 1:
		return &found[0], nil
	}
	return nil, refuse("Name one of them: "+abridge(names), "%s has %d objects that match %s", app.ID.Name, len(found), reference)
}

// needObject is findObject for an object that must be there.
func needObject(ctx context.Context, e *engine.Engine, app *engine.App, reference string) (*engine.ObjectID, error) {
	snapshot, err := e.Settle(ctx)
	if err != nil {
		return nil, err
	}
	app = cmp.Or(snapshot.App(app.ID), app)
	id, err := findObject(ctx, e, app, reference)
	if id != nil || err != nil {
		return id, err
	}
	if problems := appProblems(app); len(app.Resources) == 0 && len(problems) > 0 {
		return nil, problems[0]
	}
	return nil, noSuchObject(app.ID, reference, app.Resources)
}

func noSuchObject(app engine.AppID, reference string, known []*engine.Resource) error {
	var names []string
	for _, resource := range known {
		names = append(names, resource.ID.Kind+"/"+resource.ID.Name)
	}
	remedy := "It has " + abridge(names) + "."
	if near := text.Nearest(reference, names); near != "" {
		remedy = "Did you mean " + near + "?"
	}
	return refuse(remedy, "%s has no object %s", app.Name, reference)
}
