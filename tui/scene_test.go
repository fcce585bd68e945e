package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
)

// scene stands in for the engine where a test needs a fixed picture or an exact moment.
type scene struct {
	mu        sync.Mutex
	snapshot  *engine.Snapshot
	changed   chan struct{}
	opened    []engine.Options
	committed []string
	// preview and commit, when set, replace the plain answers.
	preview func(*engine.Preview)
	commit  func(*engine.Preview) (*engine.Outcome, error)
}

var sceneTime = time.Date(2027, 1, 5, 3, 0, 0, 0, time.UTC)

func ago(d time.Duration) time.Time { return sceneTime.Add(-d) }

func newScene(apps ...*engine.App) *scene {
	s := &scene{changed: make(chan struct{}, 1)}
	s.show(apps...)
	return s
}

func (s *scene) show(apps ...*engine.App) {
	s.publish(&engine.Snapshot{Apps: apps, Clusters: []engine.Cluster{{Context: "prod-eu", Connected: true}}})
}

func (s *scene) publish(snapshot *engine.Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.snapshot = snapshot
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *scene) open(options engine.Options) backend {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opened = append(s.opened, options)
	return s
}

func (s *scene) engines() []engine.Options {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.opened)
}

func (s *scene) commits() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.committed)
}

func (s *scene) Start(context.Context)                {}
func (s *scene) Close()                               {}
func (s *scene) Refresh(engine.AppID)                 {}
func (s *scene) Subscribe() (<-chan struct{}, func()) { return s.changed, func() {} }

func (s *scene) Snapshot() *engine.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.snapshot
}

func (s *scene) Preview(_ context.Context, action engine.Action) (*engine.Preview, error) {
	preview := &engine.Preview{Action: action}
	switch action := action.(type) {
	case engine.Sync:
		preview.App, preview.Title = action.App, "Sync "+action.App.Name
		for _, resource := range s.Snapshot().App(action.App).Resources {
			if resource.Action != engine.None && (action.Objects == nil || slices.Contains(action.Objects, resource.ID)) {
				preview.Resources = append(preview.Resources, resource)
			}
		}
	case engine.Keep:
		preview.App, preview.Title = action.App, "Keep "+action.App.Name
	case engine.Pause:
		preview.App, preview.Title = action.App, fmt.Sprintf("Pause %s for %s: %s", action.App.Name, action.For, action.Reason)
	default:
		return nil, errors.New("the scene has no such action")
	}
	if s.preview != nil {
		s.preview(preview)
	}
	return preview, nil
}

func (s *scene) Commit(_ context.Context, preview *engine.Preview, confirmed bool) (*engine.Outcome, error) {
	s.mu.Lock()
	s.committed = append(s.committed, fmt.Sprintf("%s, confirmed %t", preview.Title, confirmed))
	s.mu.Unlock()
	if s.commit != nil {
		return s.commit(preview)
	}
	return &engine.Outcome{Summary: "Done: " + preview.Title}, nil
}

func (s *scene) FieldOffers(engine.AppID, engine.ObjectID, string) []engine.Offer  { return nil }
func (s *scene) IgnoreOffers(engine.AppID, engine.ObjectID, string) []engine.Offer { return nil }
func (s *scene) Rules(context.Context, engine.AppID) ([]engine.RuleStatus, error)  { return nil, nil }

func (s *scene) Patchable(context.Context, engine.AppID, engine.ObjectID) (*engine.Patchable, error) {
	return &engine.Patchable{}, nil
}

func (s *scene) History(context.Context, engine.AppID) ([]engine.HistoryEntry, error) {
	return nil, nil
}

func (s *scene) Origin(_ context.Context, app engine.AppID, object engine.ObjectID, path string) (engine.Origin, error) {
	commit := &engine.Commit{Hash: revision, Author: "platform-team", Subject: "Lower the memory limit", Time: ago(50 * time.Hour)}
	return engine.Origin{File: s.Snapshot().App(app).Resource(object).File, Line: 1 + len(path), Commit: commit}, nil
}

func (s *scene) Manifest(_ context.Context, _ engine.AppID, object engine.ObjectID, live bool) (string, error) {
	return fmt.Sprintf("kind: %s\nmetadata:\n  name: %s\nlive: %t\n", object.Kind, object.Name, live), nil
}

func (s *scene) Owners(_ context.Context, _ string, object engine.ObjectID) (*engine.Ownership, error) {
	ours := engine.Owner{Manager: "reconsole", Operation: "Apply", Time: ago(50 * time.Hour)}
	controller := engine.Owner{Manager: "kube-controller-manager", Operation: "Update", Subresource: "status", Time: ago(time.Minute)}
	ownership := &engine.Ownership{Object: object, Managers: []engine.Owner{ours, controller}}
	add := func(f engine.Field) {
		ownership.Fields = append(ownership.Fields, engine.OwnedField{Path: f.Path, Segments: f.Segments, Value: f.Live, Owners: f.Owners})
	}
	add(field("metadata name", object.Name, nil, ""))
	add(field("spec serviceName", object.Name, nil, "", ours))
	for _, app := range s.Snapshot().Apps {
		if resource := app.Resource(object); resource != nil {
			for _, f := range resource.Fields {
				add(f)
				ownership.Managers = append(ownership.Managers, f.Owners...)
			}
		}
	}
	add(field("status readyReplicas", 2, nil, "", controller))
	return ownership, nil
}

const revision = "3f2a91c0d4e5f60718293a4b5c6d7e8f90123456"

// field takes its path's segments separated by spaces.
func field(path string, live, desired any, fate engine.Fate, owners ...engine.Owner) engine.Field {
	segments := strings.Fields(path)
	return engine.Field{Path: "." + strings.Join(segments, "."), Segments: segments, Live: live, Desired: desired, Fate: fate, Owners: owners}
}

func updatedBy(manager string, age time.Duration) engine.Owner {
	return engine.Owner{Manager: manager, Operation: "Update", Time: ago(age)}
}

func object(kind, name string, fields ...engine.Field) *engine.Resource {
	resource := &engine.Resource{
		ID: engine.ObjectID{Kind: kind, Namespace: "shop", Name: name}, UID: fmt.Sprintf("%.8x-0001", name), ResourceVersion: "1",
		Sync: engine.Synced, Action: engine.None, Health: engine.Healthy, Fields: fields, File: "base/" + strings.ToLower(kind) + ".yaml", Line: 1,
	}
	if len(fields) > 0 {
		resource.Sync, resource.Action = engine.OutOfSync, engine.Update
	}
	return resource
}

func app(name string, resources ...*engine.Resource) *engine.App {
	phase := engine.Phase{Took: 14 * time.Millisecond, LastSuccess: ago(3 * time.Second), Recent: slices.Repeat([]bool{true}, 12)}
	a := &engine.App{
		ID: engine.AppID{Context: "prod-eu", Namespace: "shop", Name: name}, Driver: engine.DriverReconsole, Source: "https://git.example.com/deploy//" + name,
		Settled: true, Sync: engine.Synced, Health: engine.Healthy, Loop: engine.Running, AutoSync: true, SelfHeal: true,
		Revision: revision, LastAttemptedRevision: revision, LastAppliedRevision: revision, Resources: resources,
		Phases: engine.Phases{Read: phase, Observe: phase, Diff: phase, Apply: phase},
	}
	if slices.ContainsFunc(resources, func(r *engine.Resource) bool { return r.Sync == engine.OutOfSync }) {
		a.Sync = engine.OutOfSync
	}
	return a
}

func drifted(name string) *engine.App {
	return app(name, object("Deployment", name, field("spec replicas", 5, 2, engine.FateRevert, updatedBy("kubectl-scale", time.Minute))))
}

// incident is a night with one app of each kind of trouble.
func incident() *scene {
	const container = `spec template spec containers[name="store"] `
	billing := app("billing")
	billing.Sync, billing.Health, billing.Loop = engine.SyncUnknown, engine.HealthUnknown, engine.Broken
	billing.Phases.Diff.Recent = append(slices.Repeat([]bool{true}, 9), false, false, false)
	billing.Phases.Diff.LastSuccess = ago(7 * time.Minute)
	billing.Phases.Diff.Problem = fault.New(fault.Diff, fault.Render, "Correct the file; nothing is applied or pruned until then.",
		"did not find expected key").At("overlays/prod/deployment.yaml", 14)

	replicas := field("spec replicas", 8, 3, engine.FateConflict, updatedBy("kube-controller-manager", 40*time.Second))
	replicas.Autoscaler = "payments"
	payments := app("payments", object("Deployment", "payments", replicas), object("Service", "payments"))
	payments.Labels = map[string]string{"team": "money"}

	const settings = "server:\n  port: 8080\n  timeout: 30s\n  retries: 3\n  backoff: 2s\nlog:\n  format: json\n  level: %s\n  sample: 100\n"
	store := object("StatefulSet", "storegateway",
		field(container+"resources limits memory", "4Gi", "2Gi", engine.FateRevert, updatedBy("kubectl-patch", 3*time.Minute)),
		field(container+`env[name="TRACE"] value`, "1", nil, engine.FateStay, updatedBy("kubectl-edit", 9*time.Minute)))
	store.Health, store.HealthReason = engine.Progressing, "2 of 3 Pods are ready"
	metrics := app("metrics", store, object("Service", "storegateway"), object("ConfigMap", "settings",
		field("data config.yaml", fmt.Sprintf(settings, "info"), fmt.Sprintf(settings, "warn"), engine.FateChange, updatedBy("reconsole", 50*time.Hour))))
	metrics.Health = engine.Progressing
	metrics.Pause = &engine.Hold{By: "oncall", Reason: "out of memory", Since: ago(18 * time.Minute), Until: ago(-42 * time.Minute)}

	return newScene(billing, metrics, payments, app("shop", object("Deployment", "cart"), object("Service", "cart")))
}
