package changelog

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/changes"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/triage"
	"github.com/reconsole/reconsole/internal/crash"
)

// Suspects is triage.Service's. It reads nothing while there is no finding. Given changed, it works in the background, so that
// a finding is never shown later for the sake of its suspects.
func (s *Service) Suspects(ctx context.Context, changed func()) triage.Accuser {
	if changed == nil {
		return func(ctx context.Context, found []api.Finding) {
			if len(found) > 0 {
				s.begin(ctx, func() {}).accuse(found).fillIn(found)
			}
		}
	}
	var running *inquiry
	return func(_ context.Context, found []api.Finding) {
		switch {
		case len(found) == 0 && running != nil:
			running.stop()
			running = nil
		case len(found) > 0:
			if running == nil {
				running = s.inquire(ctx, changed)
			}
			running.take(found).fillIn(found)
		}
	}
}

// accusations are the suspects of findings, by nameOf.
type accusations map[string]accusation

type accusation struct {
	suspects []api.ChangeEntry
	// since is zero unless the suspects date the fault.
	since time.Time
}

func nameOf(f api.Finding) string {
	return fmt.Sprint(f.Reason, f.Context, f.Object, f.Apps[:min(1, len(f.Apps))])
}

func (a accusations) fillIn(found []api.Finding) {
	for i := range found {
		f, known := &found[i], a[nameOf(found[i])]
		if f.Suspects = known.suspects; !known.since.IsZero() && (f.Since.IsZero() || known.since.Before(f.Since)) {
			f.Since = known.since
		}
		f.Offers = changes.Mends(*f)
	}
}

// inquiry keeps the suspects of the present findings current.
type inquiry struct {
	stop func()
	due  await.Signal

	mu       sync.Mutex
	findings []api.Finding
	latest   accusations
}

func (s *Service) inquire(ctx context.Context, changed func()) *inquiry {
	in := &inquiry{}
	ctx, in.stop = context.WithCancel(cluster.Urgent(ctx))
	due, _ := in.due.Subscribe()
	session := s.begin(ctx, in.due.Notify)
	go func() {
		defer crash.Guard()
		await.Each(ctx, due, passGap, func() {
			in.mu.Lock()
			findings, known := in.findings, in.latest
			in.mu.Unlock()
			if latest := session.accuse(findings); ctx.Err() == nil && !reflect.DeepEqual(latest, known) {
				in.mu.Lock()
				in.latest = latest
				in.mu.Unlock()
				changed()
			}
		})
	}()
	return in
}

// take has the suspects of these findings looked for, and returns those that are known so far.
func (in *inquiry) take(found []api.Finding) accusations {
	defer in.due.Notify()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.findings = slices.Clone(found)
	return in.latest
}

func (s *session) accuse(found []api.Finding) accusations {
	now := time.Now()
	asked, related := scope{since: now, outstanding: true}, make([][]cluster.Key, len(found))
	for i, f := range found {
		if began := cmp.Or(f.Since, now); began.Before(asked.since) {
			asked.since = began
		}
		related[i] = slices.Clone(f.Related)
		// The first app is the one at fault. The others, which may be all that there are, only suffer.
		for _, id := range f.Apps[:min(1, len(f.Apps))] {
			if app := s.Loop.Apps.Get(id); app != nil {
				related[i] = append(related[i], referredToBy(f, app)...)
				if !slices.Contains(asked.apps, app) {
					asked.apps = append(asked.apps, app)
				}
			}
		}
		for _, key := range slices.Concat(f.Path, related[i], []cluster.Key{f.Object}) {
			if at := (located{f.Context, key}); key.Name != "" && f.Context != "" && !slices.Contains(asked.objects, at) {
				asked.objects = append(asked.objects, at)
			}
		}
	}
	asked.since = asked.since.Add(-changes.SuspectsReach)
	all, _ := s.pass(asked)
	accused := accusations{}
	for i, f := range found {
		sound := s.soundAtFirst(f)
		suspects := slices.DeleteFunc(changes.Suspects(f, related[i], all, now), func(suspect api.ChangeEntry) bool { return changes.IsMakingOf(suspect, sound...) })
		accused[nameOf(f)] = accusation{suspects, changes.Broken(f, suspects, all)}
	}
	return accused
}

// soundAtFirst lists the objects whose making cannot be why an app fails as a whole, since the app has been applied with them.
func (s *session) soundAtFirst(f api.Finding) []cluster.Key {
	if len(f.Apps) == 0 || !changes.IsOfWholeApp(f.Reason) {
		return nil
	}
	switch app := s.Loop.Apps.Get(f.Apps[0]); {
	case app == nil || app.View().LastAppliedRevision == "":
		return nil
	case f.Reason == api.ReasonSource:
		return f.Path
	default:
		return []cluster.Key{app.Subject().Resource}
	}
}

// referredToBy lists what the objects on a finding's path need, such as ConfigMaps. An app that fails as a whole needs its definition.
func referredToBy(f api.Finding, app *reconcile.App) (keys []cluster.Key) {
	if definition := app.Subject().Resource; controllers.For(definition) != nil && changes.IsOfWholeApp(f.Reason) {
		return []cluster.Key{definition}
	}
	for _, key := range f.Path {
		if r := app.Result(key); r != nil && r.Live != nil && !changes.IsOfWholeApp(f.Reason) {
			keys = append(keys, desired.Needs(key, r.Live.JSON)...)
		}
	}
	return keys
}
