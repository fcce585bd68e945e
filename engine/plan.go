package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/sources"
)

const (
	defaultSyncTimeout = 5 * time.Minute
	// localAbsence lets an editor or a checkout finish before a file's absence is believed.
	localAbsence = 2 * time.Second
	// remoteAbsence lets the other apps of a repository learn of the commit that may have moved an object to them.
	remoteAbsence = 200 * time.Millisecond
	// unreadPatience bounds how long a prune waits for other apps to be defined and read.
	unreadPatience = time.Minute
)

// intent is what a sync may do.
type intent struct {
	by        string
	automatic bool
	// changes, reverts and force say which fates it applies.
	changes, reverts, force bool
	// sparing holds for an automatic sync while self-heal is switched off, which no sync option overrules.
	sparing bool
	prune   bool
	only    []ObjectID
	// field, when set, is the only one to settle, in the way of fieldChoice.
	field       fields.ID
	fieldChoice diff.Choice
	confirmed   bool
	wait        bool
	timeout     time.Duration
}

// plan is the writes of one sync, in order.
type plan struct {
	intent
	basis
	steps []*step
	// conflicts are the verdicts with fields that this sync leaves to their managers.
	conflicts []*verdict
	// spared are the objects that the source no longer has and this sync does not delete.
	spared []*verdict
	// due holds when there is more to do than heal, or retry what a dry run has refused.
	due bool
	// installing holds on an app's first sync.
	installing bool
}

// step is one object's write.
type step struct {
	Step
	verdict *verdict
	hook    *manifest
	// question is what a person must confirm first.
	question string
	// replacing and recreating say that an attempt may have made the first of two writes, so that the next makes the second.
	replacing, recreating bool
}

func (i intent) choose(v *verdict, field diff.Field) diff.Choice {
	applies := false
	switch {
	case i.field != "":
		if field.ID == i.field {
			return i.fieldChoice
		}
	case field.Fate == diff.Change:
		applies = i.changes
	case field.Fate == diff.Revert:
		applies = i.reverts
	case field.Fate == diff.Conflict:
		forced := v.manifest.options.ForceConflicts || v.manifest.options.Replace
		// Forced by policy, a conflict is healed like any other hand edit.
		// A value that we still share is no hand edit.
		revised := i.changes && v.result.OwnershipOnly &&
			(!i.sparing || slices.ContainsFunc(field.Owners, func(owner *fields.Claim) bool { return owner.Manager == manager }))
		applies = !field.Autoscaled && (i.force || (forced && (i.reverts || revised)))
	}
	if applies {
		return diff.Apply
	}
	return diff.Leave
}

// applied lists the fields that a sync with this intent writes.
func (i intent) applied(v *verdict) []diff.Field {
	return slices.DeleteFunc(slices.Clone(v.result.Fields), func(field diff.Field) bool {
		return !field.Fate.OutOfSync() || i.choose(v, field) == diff.Leave
	})
}

func (i intent) leftInConflict(v *verdict) []diff.Field {
	return slices.DeleteFunc(slices.Clone(v.result.Fields), func(field diff.Field) bool {
		return field.Fate != diff.Conflict || i.choose(v, field) != diff.Leave
	})
}

// recreates reports whether writing an object means deleting it first. Settling one field never does.
func (i intent) recreates(v *verdict) bool { return v.recreate && i.field == "" }

// whole reports whether the sync stands for a revision: it runs hooks and enters the history.
func (i intent) whole() bool { return i.changes && i.only == nil }

// plan works out a sync from the verdicts in hand. The caller holds mu.
func (a *app) plan(b basis, in intent) *plan {
	verdicts := make([]*verdict, 0, len(a.unsettled))
	for key := range a.unsettled {
		if tracked := a.objects[key]; !in.automatic || a.mayTouch(b, tracked, in) {
			verdicts = append(verdicts, tracked.verdict)
		}
	}
	p := newPlan(b, in, verdicts)
	if needed := a.askBeforePruningUsed(p); in.automatic && len(needed) > 0 {
		p = newPlan(b, in, slices.DeleteFunc(verdicts, func(v *verdict) bool { return needed[v.key] }))
	}
	if len(b.desired.hooks) > 0 && in.whole() && (!in.automatic || b.record.Unfinished || p.changesObjects()) {
		p.installing = b.record.Installing || (b.record.LastAttempted == "" && !a.anyLive())
		p.addHooks()
	}
	p.sort()
	return p
}

// askBeforePruningUsed finds the prunes of objects that are still named by a field that the plan leaves as it is,
// as a paused Deployment names its last ConfigMap. The caller holds mu.
func (a *app) askBeforePruningUsed(p *plan) map[ObjectID]bool {
	if !slices.ContainsFunc(p.steps, func(s *step) bool { return s.Action == Prune }) {
		return nil
	}
	users, needed := a.namesLeftBy(p), map[ObjectID]bool{}
	for _, s := range p.steps {
		if s.Action != Prune {
			continue
		}
		user := users[ObjectID{Namespace: s.Object.Namespace, Name: s.Object.Name}]
		if tracked := a.objects[s.Object]; p.automatic && tracked.neededBy != user {
			tracked.neededBy, tracked.view = user, nil
			a.touch()
		}
		if user != "" {
			s.question, needed[s.Object] = fmt.Sprintf("Delete %s, which %s still names", s.Object, user), true
		}
	}
	return needed
}

// namesLeftBy maps what the differing fields that a plan leaves may refer to, without its kind, to one such field.
func (a *app) namesLeftBy(p *plan) map[ObjectID]string {
	written := map[ObjectID]bool{}
	for _, s := range p.steps {
		written[s.Object] = s.question == ""
	}
	users := map[ObjectID]string{}
	for _, m := range p.desired.order {
		tracked := a.objects[m.key]
		if tracked == nil || tracked.verdict == nil || tracked.verdict.manifest == nil {
			continue
		}
		for _, field := range tracked.verdict.result.Fields {
			if labelling(field.Path) || (written[m.key] && field.Fate.OutOfSync() && p.choose(tracked.verdict, field) == diff.Apply) {
				continue
			}
			user := m.key.String() + " " + field.Path.String()
			for _, name := range textsIn(field.Live) {
				users[ObjectID{Namespace: m.key.Namespace, Name: name}], users[ObjectID{Name: name}] = user, user
			}
		}
	}
	return users
}

// labelling reports whether a path leads into labels or the like, whose values often equal a name and refer to nothing.
func labelling(path fields.Path) bool {
	return slices.ContainsFunc(fields.Segments(path), func(name string) bool { return name == "labels" || name == "annotations" || name == "selector" })
}

func textsIn(content any) (texts []string) {
	switch content := content.(type) {
	case string:
		return []string{content}
	case map[string]any:
		return textsIn(slices.Collect(maps.Values(content)))
	case []any:
		for _, item := range content {
			texts = append(texts, textsIn(item)...)
		}
	}
	return texts
}

func (a *app) anyLive() bool {
	for key, tracked := range a.objects {
		if v := tracked.verdict; v != nil && v.live != nil && !holdsObjects(key) {
			return true
		}
	}
	return false
}

// mayTouch keeps an automatic sync from what is paused, backing off or not yet surely absent.
func (a *app) mayTouch(b basis, tracked *object, in intent) bool {
	v := tracked.verdict
	var notBefore time.Time
	switch {
	case b.record.ObjectPause(v.key) != nil, v.manifest != b.desired.byKey[v.key]:
		return false
	case v.action == Prune:
		notBefore = tracked.absentSince.Add(remoteAbsence)
		if slices.ContainsFunc(b.def.Sources, sources.IsLocal) {
			notBefore = tracked.absentSince.Add(localAbsence)
		}
		if (a.site.defining.Load() > 0 || a.site.unread.Load() > 0) && time.Since(tracked.absentSince) < unreadPatience {
			notBefore = time.Now().Add(remoteAbsence)
		}
	case !in.changes && tracked.rewrite.next.After(tracked.fight.delay.next):
		notBefore = tracked.rewrite.next
	case !v.result.OwnershipOnly && (!v.has(diff.Change) || tracked.fight.futile):
		notBefore = tracked.fight.delay.next
	}
	if time.Now().Before(notBefore) {
		a.wakeAt(notBefore)
		return false
	}
	return true
}

func newPlan(b basis, in intent, verdicts []*verdict) *plan {
	in.timeout, in.sparing = cmp.Or(in.timeout, defaultSyncTimeout), in.automatic && b.record.SelfHealOff != nil
	p := &plan{intent: in, basis: b, due: in.whole() && (b.supersedesFailure() || b.record.Unfinished && len(b.desired.hooks) > 0)}
	slices.SortFunc(verdicts, func(a, b *verdict) int { return a.key.Compare(b.key) })
	for _, v := range verdicts {
		switch {
		case in.only != nil && !slices.Contains(in.only, v.key):
		case v.manifest == nil:
			p.addRemoval(v)
		default:
			p.addObject(v)
		}
	}
	return p
}

func (p *plan) addObject(v *verdict) {
	s := &step{Step: Step{Object: v.key, Stage: stageSync, Wave: v.manifest.wave, Action: v.action, State: StepPending}, verdict: v}
	applied := p.applied(v)
	if len(p.leftInConflict(v)) > 0 {
		p.conflicts = append(p.conflicts, v)
	}
	item := p.record.Inventory[v.key]
	news := item.Digest != v.manifest.digest
	switch {
	case v.problem != nil && !p.changes:
		return
	case v.owner != "" && !p.automatic:
		s.question = fmt.Sprintf("Take %s over from the app %s", v.key, v.owner)
	case v.problem != nil || v.action == ChangeUnknown:
		// It is judged again at its turn, and holds back the waves after it.
	case v.action == Create:
		// A Job that has run and gone is not run again unasked, nor at all if it was meant to expire.
		ranBefore := !news && v.key.Is("batch", "Job")
		if (ranBefore && (p.automatic || expires(v.manifest) && p.only == nil)) || (news && !p.changes) || (!news && !p.reverts) {
			return
		}
		p.due = p.due || news
	case p.automatic && v.manifest.Unstable && (!p.changes || p.record.LastApplied == p.desired.revision || v.key.Is("", "Secret")):
		// It would be rewritten without end; and a new revision is no reason for a new password.
		return
	case v.recreate && p.automatic && (!p.changes || !v.has(diff.Change) || (!p.reverts && v.has(diff.Revert))):
		return
	case len(applied) > 0:
		p.due = p.due || v.has(diff.Change) || v.result.OwnershipOnly
	case v.result.OwnershipOnly && p.changes:
		s.Action, p.due = None, true
	default:
		return
	}
	if p.recreates(v) && len(applied) > 0 && v.holdsData() {
		s.question = fmt.Sprintf("Delete %s, with all that it holds, to create it again", v.key)
		if v.owner != "" {
			s.question += ", and take it over from the app " + v.owner
		}
	}
	if s.question == "" || !p.automatic {
		p.steps = append(p.steps, s)
	}
}

var jobLifetime = fields.Named("spec", "ttlSecondsAfterFinished")

func expires(job *manifest) bool { return fields.Has(job.content(), jobLifetime) }

func (p *plan) addRemoval(v *verdict) {
	if !p.changes {
		return
	}
	// Saying that the source has let go of it is what allows another app to take it over.
	p.due = p.due || (v.problem == nil && !v.gone && !p.record.Inventory[v.key].Retired)
	if v.action != Prune {
		return
	}
	s := &step{Step: Step{Object: v.key, Stage: stageSync, Wave: v.pruneWave, Action: Prune, State: StepPending}, verdict: v}
	everything := len(p.desired.order) == 0 && !p.def.AllowEmpty
	switch {
	case v.confirm:
		s.question = "Delete " + v.key.String()
	case everything:
		s.question = "Delete every object of the app, since its source is empty"
	}
	if v.keep || !p.prune || (p.automatic && s.question != "") {
		p.spared = append(p.spared, v)
		return
	}
	p.steps, p.due = append(p.steps, s), true
}

// changesObjects does not count a prune that follows its revision's sync, whose hooks have run.
func (p *plan) changesObjects() bool {
	return p.due && slices.ContainsFunc(p.steps, func(s *step) bool {
		return s.Action != None && s.verdict.problem == nil && (s.Action != Prune || !p.record.Inventory[s.Object].Retired)
	})
}

// group is a step's place among those that must be done, and healthy, before the next.
type group struct {
	stage int
	prune bool
	last  bool
	wave  int
}

func (s *step) group() group {
	g := group{stage: slices.Index(stages, s.Stage), wave: s.Wave}
	if s.Action == Prune {
		// Prunes follow the applies, so that a renamed object exists before the old one goes, and in reverse.
		g.prune, g.last, g.wave = true, s.verdict.options.PruneLast, -s.Wave
	}
	return g
}

func (s *step) rank() int {
	if s.Action == Prune {
		return -kindRank(s.Object)
	}
	return kindRank(s.Object)
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

func (p *plan) sort() {
	slices.SortStableFunc(p.steps, func(x, y *step) int {
		a, b := x.group(), y.group()
		return cmp.Or(cmp.Compare(a.stage, b.stage), compareBools(a.prune, b.prune), compareBools(a.last, b.last),
			cmp.Compare(a.wave, b.wave), cmp.Compare(x.rank(), y.rank()), x.Object.Compare(y.Object))
	})
}

// effect identifies what the plan writes. Without values it may be stored in the record.
func (p *plan) effect(values bool) string {
	parts := [][]byte{[]byte(p.desired.revision)}
	for _, s := range p.steps {
		parts = append(parts, []byte(s.Stage+s.question), s.effect(p.intent, values))
	}
	return shortDigest(parts...)
}

func (s *step) effect(in intent, values bool) []byte {
	effect := fmt.Appendf(nil, "%v %s", s.Object, s.Action)
	if s.verdict == nil {
		return effect
	}
	if s.verdict.live != nil {
		effect = append(effect, s.verdict.live.UID...)
	}
	for _, field := range in.applied(s.verdict) {
		effect = append(effect, field.ID...)
		if values {
			// What a webhook makes of the desired value may differ each time; the revision covers that side.
			encoded, _ := json.Marshal(field.Live)
			effect = append(effect, encoded...)
		}
	}
	return effect
}

// questions lists what needs a yes, each once.
func (p *plan) questions() []string {
	asked := map[string]bool{}
	for _, s := range p.steps {
		if s.question != "" {
			asked[s.question] = true
		}
	}
	return slices.Sorted(maps.Keys(asked))
}
