package policy

import (
	"iter"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// This file has the words in which the tables describe an app.

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

const interval = time.Minute

// given lists how an app differs from one at rest, in order.
type given []func(*State)

// state starts from an app that this process holds. It has auto-sync, self-heal and prune,
// and its ConfigMaps a and b are in sync at the revision r1.
func (g given) state() State {
	def := &definition.App{Name: "shop", Sources: []sources.Source{{RepoURL: "https://git.example/shop"}}, AutoSync: true, SelfHeal: true, Prune: true}
	s := State{
		Inputs: compare.Inputs{
			Definition: def,
			Desired:    &desired.State{Render: &desired.Render{Definition: def, Revision: "r1", Rendered: &sources.Rendered{}}, ByKey: map[cluster.Key]*desired.Manifest{}},
			Record:     &record.Record{LastAttempted: "r1", LastApplied: "r1", Inventory: map[cluster.Key]record.Item{}},
		},
		Gate: Gate{AutoSync: true}, Interval: interval, Settled: true, Held: true,
	}
	for _, name := range []string{"a", "b"} {
		m := &desired.Manifest{Object: &sources.Object{}, Key: key(name), Digest: "first"}
		s.Desired.ByKey[m.Key], s.Desired.Objects = m, append(s.Desired.Objects, m)
		s.Record.Inventory[m.Key] = record.Item{Digest: m.Digest}
	}
	for _, change := range g {
		change(&s)
	}
	s.Results = results(s.Objects)
	return s
}

type results []Object

func (all results) Of(key cluster.Key) *compare.Result {
	if i := slices.IndexFunc(all, func(o Object) bool { return o.Result.Key == key }); i >= 0 {
		return all[i].Result
	}
	return nil
}

func (all results) All() iter.Seq[*compare.Result] {
	return func(yield func(*compare.Result) bool) {
		for _, o := range all {
			if !yield(o.Result) {
				return
			}
		}
	}
}

func key(name string) cluster.Key { return kinds.ConfigMap.Key("shop", name) }

func field(name string, fate diff.Fate, managers ...string) diff.Field {
	path := fields.Named("data", name)
	f := diff.Field{Path: path, ID: fields.IDOf(path), Fate: fate}
	for _, manager := range managers {
		f.Owners = append(f.Owners, &fields.Claim{Manager: manager})
	}
	return f
}

func differing(differences ...diff.Field) *compare.Result {
	r := &compare.Result{Key: key("a"), Manifest: &desired.Manifest{Object: &sources.Object{}}}
	r.Live, r.Action, r.Diff.Fields = &cluster.Object{Key: r.Key}, api.Update, differences
	return r
}

// The app and its process.

func manual(s *State)        { s.Gate.AutoSync, s.Definition.AutoSync = false, false }
func noSelfHeal(s *State)    { s.Definition.SelfHeal = false }
func noPrune(s *State)       { s.Definition.Prune = false }
func fromFolder(s *State)    { s.Definition.Sources[0].RepoURL = "/srv/shop" }
func gone(s *State)          { s.Gone = true }
func unsettled(s *State)     { s.Settled = false }
func unusable(s *State)      { s.Unusable = true }
func neverRead(s *State)     { s.Unusable, s.Desired = true, nil }
func dirty(s *State)         { s.Dirty = true }
func othersUnread(s *State)  { s.OthersUnread = true }
func unheld(s *State)        { s.Held = false }
func heldElsewhere(s *State) { s.Held, s.HeldElsewhere = false, true }
func handedOver(s *State)    { s.HandedOver = true }
func redefined(s *State)     { s.DefinitionUnstored = true }
func headless(s *State)      { s.Gate.FirstSyncAllowed = true }
func newRevision(s *State)   { s.Desired.Revision = "r2" }

func running(kind Running) func(*State) { return func(s *State) { s.Running = kind } }

func withHook(s *State) {
	s.Desired.Hooks = []*desired.Manifest{{Object: &sources.Object{}, Key: key("migrate"), Hook: &desired.Hook{Events: []string{desired.PreSync}}}}
}

func retryLimit(limit int) func(*State) {
	return func(s *State) { s.Definition.Retry = &definition.Retry{Limit: limit} }
}

// failed says that the present revision's sync has failed so many times, and may be tried again after a while.
func failed(times int, after time.Duration) func(*State) {
	return func(s *State) {
		s.Record.LastAttempted, s.Retry = s.Desired.Revision, backoff.Backoff{Failures: times, Next: now.Add(after)}
	}
}

// lookedUp says that the app's chart has asked the cluster for some ConfigMaps.
func lookedUp(ago time.Duration, names ...string) func(*State) {
	return func(s *State) {
		s.Desired.Lookups = &desired.Lookups{At: now.Add(-ago)}
		for _, name := range names {
			s.Desired.Lookups.Objects = append(s.Desired.Lookups.Objects, key(name))
		}
	}
}

// The record.

func noRecord(s *State)   { s.Record, s.Held = record.None, false }
func instructed(s *State) { s.Record.Serial++ }
func cancelled(s *State)  { s.Record.Serial++; s.Record.Cancelled = s.Record.Serial }
func borrowed(s *State)   { s.Record.Borrower = &record.Holder{Lease: "other"} }
func requested(s *State)  { s.Record.Request = &record.Request{ID: "1"} }
func answered(s *State)   { s.Record.Request = &record.Request{ID: "1", Done: true} }
func unfinished(s *State) { s.Record.Unfinished = true }

func attempted(revision string) func(*State) {
	return func(s *State) { s.Record.LastAttempted = revision }
}

func yielding(lasting time.Duration) func(*State) {
	return func(s *State) { s.Record.YieldUntil = now.Add(lasting) }
}

var (
	pause       = record.Scope{}
	selfHealOff = record.Scope{SelfHealOnly: true}
)

func pauseOf(name string) record.Scope {
	object := key(name)
	return record.Scope{Object: &object}
}

const (
	forever = time.Duration(0)
	expired = -time.Second
)

func hold(scope record.Scope, left time.Duration) func(*State) {
	return func(s *State) {
		h := &record.Hold{By: "ana"}
		if left != forever {
			h.Until = now.Add(left)
		}
		s.Record.SetHold(scope, h)
	}
}

func failedToEnd(scope record.Scope) func(*State) {
	return func(s *State) { s.KeepHolds = append(s.KeepHolds, scope) }
}

// The objects. Each of these adds one that is not in sync, and the options say more about it.

type option func(*Object)

func add(s *State, name string, r *compare.Result, options []option) {
	r.Key, r.Manifest = key(name), s.Desired.ByKey[key(name)]
	r.Fingerprint.Content[0] = 1
	o := Object{Result: r}
	for _, option := range options {
		option(&o)
	}
	s.Objects = append(s.Objects, o)
}

func editedByHand(name string, options ...option) func(*State) {
	return func(s *State) { add(s, name, differing(field("k", diff.Revert, "kubectl")), options) }
}

func deletedByHand(name string, options ...option) func(*State) {
	return func(s *State) { add(s, name, &compare.Result{Finding: compare.Finding{Action: api.Create}}, options) }
}

func changedInSource(name string, options ...option) func(*State) {
	return func(s *State) {
		newRevision(s)
		s.Desired.ByKey[key(name)].Digest = "second"
		add(s, name, differing(field("k", diff.Change)), options)
	}
}

// dropped is an object that the source has been without for some time. The record has retired it already.
func dropped(name string, ago time.Duration, options ...option) func(*State) {
	return func(s *State) {
		s.Record.Inventory[key(name)] = record.Item{Digest: "first", Retired: true}
		r := &compare.Result{Finding: compare.Finding{Action: api.Prune}, Prune: prune.Decision{Answer: prune.Delete}}
		r.Live = &cluster.Object{Key: key(name)}
		add(s, name, r, append([]option{func(o *Object) { o.AbsentSince = now.Add(-ago) }}, options...))
	}
}

// pruned is an object that no longer exists, and that the inventory still lists.
func pruned(name string, options ...option) func(*State) {
	return func(s *State) {
		s.Record.Inventory[key(name)] = record.Item{Digest: "first", Retired: true}
		add(s, name, &compare.Result{Finding: compare.Finding{Action: api.None}, Prune: prune.Decision{Answer: prune.Forget}}, options)
	}
}

func rewriteIn(delay time.Duration) option {
	return func(o *Object) { o.Rewrite.Next = now.Add(delay) }
}

func foughtFor(delay time.Duration) option {
	return func(o *Object) { o.Fight.delay.Next = now.Add(delay) }
}

func naming(name string) option { return func(o *Object) { o.Result.Diff.Fields[0].Live = name } }

func neverHolds(o *Object)     { o.Fight.futile = true }
func needsAYes(o *Object)      { o.Result.Prune.Answer = prune.Confirm }
func renderedFor(o *Object)    { o.RenderedFor = o.Result.Fingerprint.Content }
func ofOldManifest(o *Object)  { o.Result.Manifest = &desired.Manifest{Object: &sources.Object{}} }
func rendersRandomly(s *State) { s.Desired.Objects[0].Unstable = true }

func toAdopt(o *Object) { o.Result.Action, o.Result.Diff = api.None, diff.Result{OwnershipOnly: true} }

func unreadable(o *Object) {
	o.Result.Action, o.Result.Problem = api.ChangeUnknown, fault.New(fault.Observe, fault.RBAC, "", "forbidden")
}

// generatesASecret adds a Secret whose live password is that of an earlier render. The named object or hook has the new one too.
func generatesASecret(sharer string) func(*State) {
	return func(s *State) {
		secret := &desired.Manifest{Object: &sources.Object{}, Key: cluster.Key{Kind: "Secret", Namespace: "shop", Name: "login"}}
		s.Desired.ByKey[secret.Key], s.Desired.Objects = secret, append(s.Desired.Objects, secret)
		r := differing(newPassword())
		r.Key, r.Manifest = secret.Key, secret
		s.Objects = append(s.Objects, Object{Result: r})
		for _, m := range slices.Concat(s.Desired.Objects, s.Desired.Hooks) {
			if m == secret || m.Key.Name == sharer {
				m.Unstable, m.Variation.Generated, m.Variation.Sharers = true, []string{"generated"}, []string{"login", sharer}
			}
		}
	}
}

func newPassword() diff.Field {
	f := field("password", diff.Change)
	f.Desired = "generated"
	return f
}
