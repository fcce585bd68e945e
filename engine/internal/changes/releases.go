package changes

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/policy"
)

const (
	// upgradeDelay is how long Flux may take to upgrade a release once its HelmRelease has changed.
	upgradeDelay = 10 * time.Minute
	// syncDelay is how long a controller may take to sync an app whose definition has changed.
	syncDelay = time.Minute
)

// upgrades puts one app's releases and syncs down to the amendments of its definition.
type upgrades struct {
	Definition
	app        api.AppID
	amendments []*amendment
	deliveries []Delivery
	// last is when the last release was made. If that or its rollback has failed, failing are the amendments that it had.
	last    time.Time
	failing []*amendment
}

// share is the part of a release or a sync that has one cause. Its amendment is nil for the part that none explains.
type share struct {
	*amendment
	part   Change
	traces []api.ChangedField
	// open says that it may have changed any field.
	open bool
}

// take is given the app's entries, oldest first. It returns what no amendment explains of one.
func (u *upgrades) take(change Change) (rest Change, remains bool) {
	release, isRelease := u.Releases[change.Summary]
	switch {
	case isRelease && change.Via == api.ViaHelm:
		defer func() { u.last = change.Time }()
		return u.takeRelease(change, release)
	case change.Via == api.ViaSync && len(u.Releases) == 0:
		return u.takeSync(change)
	}
	return change, true
}

func (u *upgrades) takeRelease(change Change, release Release) (rest Change, remains bool) {
	notes := slices.Concat([]string{"Flux has made " + change.Summary + "."}, change.Notes)
	// Flux's retries and its remediation are part of the change that has failed.
	retries := release.Compared && !release.NewChart && len(change.Values)+len(change.Objects) == 0
	if len(u.failing) > 0 && (retries || release.RollsBack) {
		for _, a := range u.failing {
			a.delivered.include(Change{ChangeEntry: api.ChangeEntry{Notes: notes}})
			a.spent = retries && !release.Failed
		}
		if !release.RollsBack {
			u.note(release, u.failing)
		}
		if retries && !release.Failed {
			u.failing = nil
		}
		return rest, false
	}
	if u.failing = nil; release.RollsBack {
		return change, true
	}

	var shares []*share
	shareOf := func(a *amendment) *share {
		if i := slices.IndexFunc(shares, func(s *share) bool { return s.amendment == a }); i >= 0 {
			return shares[i]
		}
		shares = append(shares, &share{amendment: a})
		return shares[len(shares)-1]
	}
	var opaque []*amendment
	delay := upgradeDelay
	if u.last.IsZero() && release.Number > 1 {
		// Releases that are not listed may have brought the earlier amendments.
		delay = syncDelay
	}
	for _, a := range u.amendments {
		timely := a.delivered == nil && a.precedes(change) && !a.Time.Before(u.last.Add(-lag)) && change.Time.Sub(a.Time) < delay
		pins := release.NewChart && !a.spent && a.precedes(change) && slices.ContainsFunc(a.traces, func(f api.ChangedField) bool {
			return f.Path == ".spec.chart.spec.version" && *f.After == release.ChartVersion
		})
		if pins || timely && (a.opaque || !release.Compared && len(a.values) > 0) {
			opaque, shareOf(a).open = append(opaque, a), true
		}
	}
	for _, value := range change.Values {
		givers := u.giversOf(value, change, opaque)
		if givers == nil {
			givers = []*amendment{nil}
		}
		for _, a := range givers {
			s := shareOf(a)
			s.part.Values, s.traces = append(s.part.Values, value), append(s.traces, tracesOf(value)...)
		}
	}
	if release.NewChart && !slices.ContainsFunc(opaque, (*amendment).changesChart) {
		shareOf(nil).open = true
	}
	rest, remains, brought := divide(change, shares, notes)
	for _, a := range brought {
		if a.spent = !release.Failed; release.Failed {
			u.failing = append(u.failing, a)
		}
	}
	u.note(release, brought)
	return rest, remains
}

// giversOf finds the newest amendment that has set a release's value. Failing that, it is the work of those whose values are not known.
func (u *upgrades) giversOf(value api.ChangedField, release Change, opaque []*amendment) (givers []*amendment) {
	for _, a := range slices.Backward(u.amendments) {
		if !a.spent && a.precedes(release) && slices.ContainsFunc(a.values, func(f api.ChangedField) bool { return gives(f, value) }) {
			return []*amendment{a}
		}
	}
	for _, a := range opaque {
		if slices.ContainsFunc(a.objects, func(o api.ChangedObject) bool { return o.ID != u.Resource || len(o.Fields) == 0 }) || a.sets(".spec.valuesFrom") {
			givers = append(givers, a)
		}
	}
	return givers
}

// gives goes by the path alone where the release's value is masked, or where its removal has uncovered one from another place.
func gives(changed, value api.ChangedField) bool {
	if changed.Path != value.Path || changed.After == nil || value.After == nil {
		return false
	}
	uncovers := *changed.After == "" && changed.Before != nil && value.Before != nil && *changed.Before == *value.Before
	return *changed.After == *value.After || uncovers || *value.After == mask.Desired || *value.After == mask.Live
}

func (u *upgrades) takeSync(change Change) (rest Change, remains bool) {
	var shares []*share
	for _, a := range u.amendments {
		shows := slices.ContainsFunc(change.Objects, func(o api.ChangedObject) bool {
			return slices.ContainsFunc(o.Fields, func(f api.ChangedField) bool { return bestLikeness(a.traces, o.ID, f) > 1 })
		})
		if len(change.Objects) > 0 && len(a.traces) > 0 && a.delivered == nil && a.precedes(change) && (shows || change.Time.Sub(a.Time).Abs() < syncDelay) {
			shares = append(shares, &share{amendment: a, traces: a.traces})
		}
	}
	rest, remains, _ = divide(change, shares, nil)
	// A person's sync, and one that has failed, are news by themselves.
	automatic := change.By == policy.ByAutoSync || authorNamed(change.By).applies()
	return rest, remains || !automatic || strings.HasPrefix(change.Summary, (&Sync{Failed: true}).summary())
}

// precedes reports whether the amendment may have been in force at a change. When a commit was applied is often known only roughly.
func (a *amendment) precedes(change Change) bool {
	return !a.commit.Pending && !cmp.Or(a.commit.Time, a.Time).After(change.Time.Add(lag))
}

func (a *amendment) changesChart() bool { return a.sets(".spec.chart") }

func (a *amendment) sets(prefix string) bool {
	return slices.ContainsFunc(a.traces, func(f api.ChangedField) bool { return strings.HasPrefix(f.Path, prefix) })
}

func (u *upgrades) note(release Release, brought []*amendment) {
	delivery := Delivery{App: u.app, Release: release.Number}
	for _, a := range slices.Backward(u.amendments) {
		if a.commit.Commit != "" && slices.Contains(brought, a) {
			delivery.Commits = append(delivery.Commits, a.commit)
		}
	}
	u.deliveries = append(u.deliveries, delivery)
}

// divide gives each share the fields in which its values show. The other fields go to all the shares that may have caused them.
func divide(whole Change, shares []*share, notes []string) (rest Change, remains bool, brought []*amendment) {
	if !slices.ContainsFunc(shares, func(s *share) bool { return s.amendment != nil }) {
		return whole, true, nil
	}
	var untraced []api.ChangedObject
	shown := map[string]bool{}
	for _, piece := range piecesOf(whole.Objects) {
		var f api.ChangedField
		if len(piece.Fields) > 0 {
			f = piece.Fields[0]
		}
		best := 0
		for _, s := range shares {
			best = max(best, bestLikeness(s.traces, piece.ID, f))
		}
		if best == 0 {
			untraced = append(untraced, piece)
			continue
		}
		for _, s := range shares {
			for _, trace := range s.traces {
				if likeness(trace, piece.ID, f) == best {
					shown[trace.Path] = true
					s.part.include(Change{ChangeEntry: api.ChangeEntry{Objects: []api.ChangedObject{piece}}})
				}
			}
		}
	}
	open := slices.DeleteFunc(slices.Clone(shares), func(s *share) bool {
		return !s.open && !slices.ContainsFunc(s.traces, func(trace api.ChangedField) bool { return !shown[trace.Path] })
	})
	if len(open) == 0 {
		open = shares
	}
	for _, s := range open {
		guess := Change{ChangeEntry: api.ChangeEntry{Objects: untraced}}
		if len(open) > 1 && len(untraced) > 0 {
			guess.Notes = []string{"It was applied together with other changes, which may have caused some of these fields."}
		}
		s.part.include(guess)
	}

	rest = whole
	rest.setObjects(nil)
	rest.Values = nil
	for _, s := range shares {
		if s.amendment == nil {
			rest.include(s.part)
			remains = len(rest.Objects)+len(rest.Values) > 0
			continue
		}
		if s.delivered == nil {
			s.delivered = &Change{ChangeEntry: api.ChangeEntry{Context: whole.Context, By: s.By, Via: s.Via, Commit: s.Commit, Summary: s.Summary, Healed: s.Healed}}
		}
		s.part.Notes = slices.Concat(notes, s.part.Notes)
		s.delivered.include(s.part)
		s.delivered.Time, brought = whole.Time, append(brought, s.amendment)
	}
	return rest, remains, brought
}

// piecesOf gives an object for each field.
func piecesOf(objects []api.ChangedObject) (pieces []api.ChangedObject) {
	for _, object := range objects {
		if len(object.Fields) == 0 {
			pieces = append(pieces, object)
		}
		for _, f := range object.Fields {
			pieces = append(pieces, api.ChangedObject{ID: object.ID, Action: object.Action, Fields: []api.ChangedField{f}})
		}
	}
	return pieces
}

func bestLikeness(traces []api.ChangedField, object cluster.Key, f api.ChangedField) (best int) {
	for _, trace := range traces {
		best = max(best, likeness(trace, object, f))
	}
	return best
}

// rollsOutOnly reports whether a write is a rollout of unknown authorship that has changed nothing but some fields of a release
// whose values are masked. Those cannot be compared.
func (w *write) rollsOutOnly(object api.ChangedObject) bool {
	return w.author.unknown() && w.witness == revision && len(w.fields) > 0 && !slices.ContainsFunc(w.fields, func(ours field) bool {
		return !slices.ContainsFunc(object.Fields, func(theirs api.ChangedField) bool {
			return overlap(ours.path, theirs.Path) && theirs.After != nil && (strings.Contains(*theirs.After, mask.Desired) || strings.Contains(*theirs.After, mask.Live))
		})
	})
}
