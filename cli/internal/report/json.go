package report

import (
	"time"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
)

// Scripts rely on these shapes: keys may be added, but not renamed or removed.

type appsJSON struct {
	Apps []appJSON `json:"apps"`
	// Errors belong to no app.
	Errors []*problemJSON `json:"errors,omitempty"`
}

type appJSON struct {
	Name                  string                    `json:"name"`
	Namespace             string                    `json:"namespace"`
	Context               string                    `json:"context"`
	Parent                string                    `json:"parent,omitempty"`
	Driver                engine.Driver             `json:"driver"`
	Source                string                    `json:"source"`
	Destination           string                    `json:"destination"`
	SourceStale           bool                      `json:"sourceStale,omitempty"`
	Sync                  engine.SyncStatus         `json:"sync"`
	NotCompared           *problemJSON              `json:"notCompared,omitempty"`
	Baseline              engine.Baseline           `json:"baseline"`
	Partial               bool                      `json:"partial"`
	Health                engine.Health             `json:"health"`
	Loop                  engine.Loop               `json:"loop"`
	AutoSync              bool                      `json:"autoSync"`
	SelfHeal              bool                      `json:"selfHeal"`
	Prune                 bool                      `json:"prune"`
	Pause                 *holdJSON                 `json:"pause"`
	SelfHealOff           *holdJSON                 `json:"selfHealOff"`
	SafeToResume          bool                      `json:"safeToResume,omitempty"`
	Waiting               string                    `json:"waiting,omitempty"`
	Holder                string                    `json:"holder,omitempty"`
	Orphaned              bool                      `json:"orphaned,omitempty"`
	UnmergedBranches      []branchJSON              `json:"unmergedBranches,omitempty"`
	Revision              string                    `json:"revision"`
	LastAttemptedRevision string                    `json:"lastAttemptedRevision"`
	LastAppliedRevision   string                    `json:"lastAppliedRevision"`
	Phases                map[fault.Phase]phaseJSON `json:"phases"`
	Warnings              []string                  `json:"warnings,omitempty"`
	Skipped               []string                  `json:"skipped,omitempty"`
	Resources             []resourceJSON            `json:"resources,omitzero"`
	Result                *resultJSON               `json:"result,omitempty"`
}

type holdJSON struct {
	By      string     `json:"by"`
	Reason  string     `json:"reason"`
	Since   *time.Time `json:"since"`
	Until   *time.Time `json:"until"`
	Overdue bool       `json:"overdue"`
}

type phaseJSON struct {
	OK bool `json:"ok"`
	*problemJSON
}

type problemJSON struct {
	Cause   fault.Cause `json:"cause"`
	Message string      `json:"message"`
	Remedy  string      `json:"remedy"`
	Object  string      `json:"object,omitempty"`
	File    string      `json:"file,omitempty"`
	Line    int         `json:"line,omitempty"`
}

type resourceJSON struct {
	engine.ObjectID
	Sync          engine.SyncStatus `json:"sync"`
	Action        engine.Change     `json:"action"`
	Method        engine.Method     `json:"method"`
	OwnershipOnly bool              `json:"ownershipOnly,omitempty"`
	Health        engine.Health     `json:"health"`
	HealthReason  string            `json:"healthReason,omitempty"`
	Note          string            `json:"note,omitempty"`
	Warnings      []string          `json:"warnings,omitempty"`
	Pause         *holdJSON         `json:"pause,omitempty"`
	Fight         *fightJSON        `json:"fight,omitempty"`
	File          string            `json:"file,omitempty"`
	Line          int               `json:"line,omitempty"`
	Error         *problemJSON      `json:"error"`
	Fields        []fieldJSON       `json:"fields"`
	Unknown       []string          `json:"unknown,omitempty"`
}

type fieldJSON struct {
	Path       string      `json:"path"`
	Live       any         `json:"live"`
	Desired    any         `json:"desired"`
	Owners     []string    `json:"owners"`
	Claims     []ownerJSON `json:"claims"`
	Fate       engine.Fate `json:"fate"`
	Autoscaler string      `json:"autoscaler,omitempty"`
	Caveat     string      `json:"caveat,omitempty"`
	Origin     *originJSON `json:"origin,omitempty"`
}

type ownerJSON struct {
	Manager     string        `json:"manager"`
	Operation   string        `json:"operation"`
	Subresource string        `json:"subresource"`
	Time        *time.Time    `json:"time"`
	Writer      engine.Writer `json:"writer,omitzero"`
}

type originJSON struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Commit string `json:"commit,omitempty"`
	Author string `json:"author,omitempty"`
}

type resultJSON struct {
	Summary string       `json:"summary"`
	Error   *problemJSON `json:"error"`
	Steps   []stepJSON   `json:"steps"`
}

type stepJSON struct {
	engine.ObjectID
	Stage    string           `json:"stage"`
	Wave     int              `json:"wave"`
	Hook     bool             `json:"hook"`
	Action   engine.Change    `json:"action"`
	State    engine.StepState `json:"state"`
	Message  string           `json:"message"`
	Warnings []string         `json:"warnings,omitempty"`
	Error    *problemJSON     `json:"error"`
}

// mapped never returns nil, so that an empty list is [] in JSON.
func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// instant gives a time in UTC to the second, or null for the zero time.
func instant(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Truncate(time.Second))
}

func newApps(snapshot *engine.Snapshot, withResources bool) appsJSON {
	document := appsJSON{Apps: mapped(snapshot.Apps, newApp), Errors: mapped(GeneralProblems(snapshot), newProblem)}
	for i, app := range snapshot.Apps {
		if withResources {
			document.Apps[i].Resources = mapped(app.Resources, newResource)
		}
	}
	return document
}

func newApp(app *engine.App) appJSON {
	phase := func(p engine.Phase) phaseJSON { return phaseJSON{p.Problem == nil, newProblem(p.Problem)} }
	converted := appJSON{
		Name: app.ID.Name, Namespace: app.ID.Namespace, Context: app.ID.Context, Driver: app.Driver,
		Source: app.Source, SourceStale: app.SourceStale, Sync: app.Sync, NotCompared: newProblem(app.NotCompared), Health: app.Health, Loop: app.Loop,
		Destination: app.Destination, Baseline: app.Baseline, Partial: app.Partial(),
		AutoSync: app.AutoSync, SelfHeal: app.SelfHeal, Prune: app.Prune,
		Pause: newHold(app.Pause), SelfHealOff: newHold(app.SelfHealOff),
		SafeToResume: app.SafeToResume(), Waiting: app.Waiting, Holder: app.Holder, Orphaned: app.Orphaned,
		Revision: app.Revision, LastAttemptedRevision: app.LastAttemptedRevision, LastAppliedRevision: app.LastAppliedRevision,
		Phases: map[fault.Phase]phaseJSON{
			fault.Read: phase(app.Phases.Read), fault.Observe: phase(app.Phases.Observe),
			fault.Diff: phase(app.Phases.Diff), fault.Apply: phase(app.Phases.Apply),
		},
		Warnings: app.Warnings, Skipped: app.Skipped, UnmergedBranches: mapped(app.Unmerged, newBranch),
	}
	if app.Parent != nil {
		converted.Parent = app.Parent.String()
	}
	return converted
}

func newHold(hold *engine.Hold) *holdJSON {
	if hold == nil {
		return nil
	}
	return &holdJSON{hold.By, hold.Reason, instant(hold.Since), instant(hold.Until), hold.Overdue}
}

func newProblem(p *engine.Problem) *problemJSON {
	if p == nil {
		return nil
	}
	return &problemJSON{Cause: p.Cause, Message: p.Error(), Remedy: p.Remedy, Object: p.Object, File: p.File, Line: p.Line}
}

func newResource(r *engine.Resource) resourceJSON {
	return resourceJSON{
		ObjectID: r.ID, Sync: r.Sync, Action: r.Action, Method: r.Method, OwnershipOnly: r.OwnershipOnly,
		Health: r.Health, HealthReason: r.HealthReason, Note: r.Note, Warnings: r.Warnings, Pause: newHold(r.Pause), File: r.File, Line: r.Line,
		Fight: newFight(r.Fight), Error: newProblem(r.Problem), Fields: mapped(r.Fields, newField), Unknown: r.Unknown,
	}
}

func newField(f engine.Field) fieldJSON {
	return fieldJSON{
		Path: f.Path, Live: f.Live, Desired: f.Desired, Fate: f.Fate, Autoscaler: f.Autoscaler, Caveat: f.Caveat,
		Owners: mapped(f.Owners, func(o engine.Owner) string { return o.Manager }), Claims: mapped(f.Owners, newOwner),
	}
}

func newOwner(o engine.Owner) ownerJSON {
	return ownerJSON{o.Manager, o.Operation, o.Subresource, instant(o.Time), o.Writer}
}

func newOrigin(origin engine.Origin) *originJSON {
	if origin.File == "" {
		return nil
	}
	converted := &originJSON{File: origin.File, Line: origin.Line}
	if origin.Commit != nil {
		converted.Commit, converted.Author = origin.Commit.Hash, origin.Commit.Author
	}
	return converted
}

func newResult(app *engine.App, outcome *engine.Outcome, err error) *resultJSON {
	result := &resultJSON{Error: newProblem(fault.From(err, "")), Steps: []stepJSON{}}
	if outcome == nil {
		return result
	}
	warnings := warningsByObject(app)
	if result.Summary = outcome.Summary; outcome.Operation != nil {
		result.Steps = mapped(outcome.Operation.Steps, func(s engine.Step) stepJSON {
			return stepJSON{s.Object, s.Stage, s.Wave, s.Hook, s.Action, s.State, s.Message, warnings[s.Object], newProblem(s.Problem)}
		})
	}
	return result
}
