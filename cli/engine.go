package cli

import (
	"context"
	"os"
	"runtime/debug"
	"time"

	"github.com/reconsole/reconsole/cli/internal/report"
	"github.com/reconsole/reconsole/engine"
)

func (f *flags) engineOptions(mode engine.Mode, targets []string) engine.Options {
	options := f.options
	options.Mode, options.Targets = mode, targets
	return options
}

// optionsForAll cover every app that a name may mean.
func (f *flags) optionsForAll() engine.Options {
	options := f.engineOptions(engine.Once, nil)
	options.All = true
	return options
}

// hintAtAll ends the message that no app was found.
func (f *flags) hintAtAll() string {
	if f.options.All {
		return ""
	}
	return " --all also shows Helm releases and the workloads of no app."
}

// gcPercent sets GOGC by mode. A runner lives long and mostly idles, so it saves memory.
// Somebody waits for a command, so it saves time.
var gcPercent = map[engine.Mode]int{engine.Headless: 65, engine.Once: 200}

// start runs an engine until it is closed. A signal does not stop it, so that Close can still give up its Lease.
func start(ctx context.Context, options engine.Options) *engine.Engine {
	if percent, tuned := gcPercent[options.Mode]; tuned && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
	e := engine.New(options)
	e.Start(context.WithoutCancel(ctx))
	return e
}

// withApps calls use once every app of targets has been compared.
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
// It does not wait for the comparison, so that an app can be paused while its source hangs.
func (s *session) withApp(ctx context.Context, target string, use func(*engine.Engine, *engine.App) error) error {
	return s.withTarget(ctx, target, func(e *engine.Engine, snapshot *engine.Snapshot) error { return s.withOnlyApp(e, snapshot, use) })
}

// withTarget calls use once it is known which apps a target gives.
func (s *session) withTarget(ctx context.Context, target string, use func(*engine.Engine, *engine.Snapshot) error) error {
	e := start(ctx, s.engineOptions(engine.Once, []string{target}))
	defer e.Close()
	snapshot, err := loaded(ctx, e)
	if err != nil {
		return err
	}
	return use(e, snapshot)
}

func (s *session) withOnlyApp(e *engine.Engine, snapshot *engine.Snapshot, use func(*engine.Engine, *engine.App) error) error {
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
	case s.printGeneralProblems(snapshot):
		return exitFailed
	case len(tops) == 0:
		return refuse("`reconsole status` lists the known apps.", "this target gives no app")
	}
	return refuse("Name one of them: "+report.Abridge(names), "this target gives %d apps", len(tops))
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

// snapshotGap is the least time between two snapshots. Taking one slows the engine's own work.
const snapshotGap = 25 * time.Millisecond

// follow calls see with each new snapshot, and once more when stop is called.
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
				report.Activity(s.messages, app)
			}
		}
	}
}
