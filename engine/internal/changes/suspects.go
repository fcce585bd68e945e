package changes

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	// SuspectsReach is how long before a fault a change of the very field at fault is still a suspect. A bad value may wait for the next restart.
	SuspectsReach = 24 * time.Hour
	// justBefore is how long before a fault any change that may cause it is one.
	justBefore = 30 * time.Minute
	// firstStart is how soon the fault of a new or restarted object shows, and firstPod how soon a Pod misses what it refers to.
	firstStart, firstPod = 2 * time.Minute, 30 * time.Second
	mostSuspects         = 3
)

// fit says how well a change explains a fault. A greater value is likelier.
type fit int

const (
	unfit fit = iota
	// created is the making of an object, which explains any fault of it as well as any other.
	created
	// exposes is a restart, which makes Pods meet a fault that was there before.
	exposes
	possible
	likely
)

// culprits say which changes can cause one kind of fault.
type culprits struct {
	// likely and possible match the paths of fields. Either may be nil.
	likely, possible *regexp.Regexp
	// kinds are those whose making, deletion or unknown change may cause it, besides the object at fault.
	kinds []string
}

func matches(pattern *regexp.Regexp, path string) bool {
	return pattern != nil && pattern.MatchString(path)
}

const (
	data      = `^\.(data|binaryData|stringData)\b`
	container = `ontainers\[[^\]]*\]$`
	podFields = `^\.spec\.(jobTemplate\.spec\.)?template\.|` + data
)

var (
	lastingKinds  = []string{"Deployment", "StatefulSet", "DaemonSet"}
	workloadKinds = append([]string{"CronJob", "Job"}, lastingKinds...)
	settingsKinds = append([]string{"ConfigMap", "Secret"}, workloadKinds...)

	culpritsByReason = map[api.Reason]culprits{
		api.ReasonNoEndpoints: {
			regexp.MustCompile(`^\.spec\.(selector|ports)\b|template\.metadata\.labels`), regexp.MustCompile(`\.ports\b`), workloadKinds,
		},
		api.ReasonRouteRejected: {
			regexp.MustCompile(`^\.spec\.(parentRefs|listeners|hostnames|rules|gatewayClassName)\b`), regexp.MustCompile(`^\.spec\b`), []string{"Gateway"},
		},
		api.ReasonCrashLoop: {
			regexp.MustCompile(`\.(image|command|args|env|envFrom|livenessProbe|startupProbe|securityContext|volumeMounts)\b|` + container + `|` + data),
			regexp.MustCompile(podFields), settingsKinds,
		},
		api.ReasonOutOfMemory: {regexp.MustCompile(`\.resources(\.limits(\.memory)?)?$`), regexp.MustCompile(podFields), settingsKinds},
		api.ReasonImagePull: {
			regexp.MustCompile(`\.(image|imagePullSecrets|imagePullPolicy|dockerconfigjson)\b|` + container), regexp.MustCompile(`\.serviceAccountName$`), workloadKinds,
		},
		api.ReasonUnschedulable: {
			regexp.MustCompile(`\.(resources|nodeSelector|affinity|tolerations|topologySpreadConstraints|nodeName|schedulerName|taints|unschedulable|storageClassName)\b`),
			regexp.MustCompile(`^\.spec\.replicas$|\.(volumes|priorityClassName)\b|` + container), append([]string{"PersistentVolumeClaim"}, workloadKinds...),
		},
		api.ReasonMissingReference: {
			regexp.MustCompile(`\.(env|envFrom|volumes|serviceAccountName|imagePullSecrets|storageClassName)\b|` + container), nil,
			append([]string{"PersistentVolumeClaim"}, workloadKinds...),
		},
		api.ReasonRolloutStalled: {
			regexp.MustCompile(`\.(image|command|args|env|envFrom|readinessProbe|startupProbe|resources)\b|^\.spec\.(paused|hard)\b`),
			regexp.MustCompile(podFields + `|^\.spec\.replicas$`), settingsKinds,
		},
		// No field takes a Node down. Its taints are an effect.
		api.ReasonNode:      {},
		api.ReasonFinalizer: {},
	}
	// ofWholeApps is for the faults of whole apps, which any field of an object on their path may cause.
	ofWholeApps = culprits{likely: regexp.MustCompile(`.`)}
	// ofBackends is for a route's absent Service, port or Gateway.
	ofBackends = culprits{likely: regexp.MustCompile(`^\.spec\.(rules|tls|defaultBackend|ports|parentRefs)\b`), kinds: []string{"Ingress", "HTTPRoute", "GRPCRoute"}}

	// runs matches what a container does, and remarks what only describes an object.
	runs    = regexp.MustCompile(`\.(image|command|args|env|envFrom)\b`)
	remarks = regexp.MustCompile(`\.metadata\.(annotations|labels)\b`)
	restart = regexp.MustCompile(`\.template\.metadata\.annotations\.kubectl\.kubernetes\.io/restartedAt$`)
	// conditionTaint matches those that Kubernetes puts on a Node which is in trouble already.
	conditionTaint = regexp.MustCompile(`node\.kubernetes\.io/(unreachable|not-ready|network-unavailable|\w+-pressure)`)
)

func culpritsOf(f api.Finding) culprits {
	switch {
	case IsOfWholeApp(f.Reason):
		return ofWholeApps
	case f.Reason == api.ReasonMissingReference && (f.Object.Kind == "Service" || f.Object.Kind == "Gateway"):
		return ofBackends
	// The Service selects the right Pods, and they are not ready.
	case f.Reason == api.ReasonNoEndpoints && f.Object.Kind != "Service":
		return culpritsByReason[api.ReasonRolloutStalled]
	}
	return culpritsByReason[f.Reason]
}

// Suspects picks the changes that may have caused a finding, the likeliest first. all are newest first. related are the objects
// off its path whose change may be the cause.
//
// A change of an object is a suspect only if that object is on the path or related, and the change can cause such a fault.
// Where an app fails as a whole, its own commits are too.
func Suspects(f api.Finding, related []cluster.Key, all []Change, now time.Time) (suspects []api.ChangeEntry) {
	type candidate struct {
		api.ChangeEntry
		fit fit
		// when is 2 for a change just before the fault, 1 for an earlier one, and 0 for one after the fault began.
		when int
	}
	var candidates []candidate
	onPath := slices.Concat(f.Path, related, []cluster.Key{f.Object})
	// An app that fails as a whole fails on what it has not applied yet, if there is anything.
	blocked := IsOfWholeApp(f.Reason) && slices.ContainsFunc(all, func(c Change) bool { return c.progress == Outstanding && isOwn(f, c) })
	for _, change := range all {
		c := candidate{when: 2}
		if blocked && change.progress == Done && isOwn(f, change) {
			continue
		}
		if c.ChangeEntry, c.fit = accuse(f, onPath, change); c.fit == unfit || change.Healed {
			continue
		}
		switch before := cmp.Or(f.Since, now).Sub(change.Time); {
		case change.Time.IsZero():
		// A commit is dated when it was made, which may be long before it was pushed.
		case blocked && change.progress == Outstanding && (before >= -lag || c.fit == likely):
		// Since may be too early, and a second bad value may have replaced the first.
		case before < -lag && c.fit == likely:
			c.when = 0
		case before > justBefore && before <= SuspectsReach && c.fit == likely:
			c.when = 1
		case before < -lag || before > justBefore:
			continue
		}
		if c.fit <= exposes {
			// What has worked for a while was not broken by its making or its restart.
			if c.when = -1; cmp.Or(f.Since, now).Sub(change.Time) > firstStart || c.fit == created && hasWorked(f, c.ChangeEntry, all, now) {
				continue
			}
		}
		candidates = append(candidates, c)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(cmp.Compare(b.when, a.when), cmp.Compare(b.fit, a.fit)) })
	for i, c := range candidates {
		// A value that a later change has replaced is no longer at work.
		replaced := slices.ContainsFunc(candidates, func(later candidate) bool {
			return later.Time.After(c.Time) && replaces(later.ChangeEntry, c.ChangeEntry)
		})
		if !replaced && len(suspects) < mostSuspects && (c.fit != created || i == 0) {
			suspects = append(suspects, c.ChangeEntry)
		}
	}
	return suspects
}

// hasWorked reports whether there is a sign that what a change made was sound at first.
func hasWorked(f api.Finding, making api.ChangeEntry, all []Change, now time.Time) bool {
	began := cmp.Or(f.Since, now)
	switch {
	case IsOfWholeApp(f.Reason):
		return false
	// Some of its Pods still do.
	case f.Harm == api.HarmReduced, f.Harm == api.HarmBlocked && slices.Contains(lastingKinds, making.Object.Kind):
		return true
	case f.Reason == api.ReasonMissingReference && began.Sub(making.Time) > firstPod:
		return true
	}
	// The fault came only with a later deletion or rollout.
	return slices.ContainsFunc(all, func(later Change) bool {
		return later.Context == f.Context && !later.unapplied && later.Time.After(making.Time) && !later.Time.After(began) && slices.ContainsFunc(later.Objects, func(o api.ChangedObject) bool {
			rolls := slices.ContainsFunc(o.Fields, func(field api.ChangedField) bool { return strings.HasPrefix(field.Path, ".spec.template.") })
			return o.ID == f.Object && o.Action == api.Prune || o.ID == making.Object && rolls
		})
	})
}

// IsMakingOf reports whether a suspect is one for having made any of some objects.
func IsMakingOf(suspect api.ChangeEntry, objects ...cluster.Key) bool {
	return slices.Contains(objects, suspect.Object) && slices.ContainsFunc(suspect.Objects, func(o api.ChangedObject) bool {
		return o.ID == suspect.Object && o.Action == api.Create
	})
}

// Broken is when the first suspect broke the app's render, or else zero. A controller may date that failure by its last try.
func Broken(f api.Finding, suspects []api.ChangeEntry, all []Change) time.Time {
	if f.Reason == api.Reason(fault.Render) && len(suspects) > 0 && slices.ContainsFunc(all, func(c Change) bool { return c.breaks && isOwn(f, c) && c.Commit == suspects[0].Commit }) {
		return suspects[0].Time
	}
	return time.Time{}
}

// Mends orders the offers of a finding that has its suspects. To try a failed sync again is no mend while the change that
// failed it stands. So the undo comes first, and a hook that cannot be changed back is not run again.
func Mends(f api.Finding) []api.Offer {
	retries := func(offer api.Offer) bool {
		_, is := offer.Action.(api.Sync)
		return is
	}
	switch {
	case !IsOfWholeApp(f.Reason) || len(f.Suspects) == 0 || !slices.ContainsFunc(f.Offers, retries):
	case len(f.Suspects[0].Undo) > 0:
		return slices.Concat(f.Suspects[0].Undo, f.Offers)
	case f.Reason == api.ReasonHookFailed && len(f.Suspects[0].Fields) > 0:
		return slices.DeleteFunc(slices.Clone(f.Offers), retries)
	}
	return f.Offers
}

func replaces(later, earlier api.ChangeEntry) bool {
	return later.Object == earlier.Object && len(earlier.Fields) > 0 && !slices.ContainsFunc(earlier.Fields, func(f api.ChangedField) bool {
		return !slices.ContainsFunc(later.Fields, func(other api.ChangedField) bool { return other.Path == f.Path })
	})
}

// accuse says how well a change explains a finding, and narrows its entry to the object by which it does.
func accuse(f api.Finding, onPath []cluster.Key, change Change) (entry api.ChangeEntry, best fit) {
	entry = change.ChangeEntry
	culprits, ofObjects := culpritsOf(f), !IsOfWholeApp(f.Reason)
	if ofObjects && (change.unapplied || change.Context != f.Context) {
		return entry, unfit
	}
	for i, object := range change.Objects {
		if fit := culprits.fit(f, object); fit > best && slices.Contains(onPath, object.ID) && (change.Context == f.Context || slices.Contains(f.Apps, change.App)) {
			best, entry.Object, entry.Fields = fit, object.ID, culprits.first(f, object)
			// The entry's line tells of its object's first field.
			entry.Objects = slices.Clone(change.Objects)
			if entry.Objects[i].Fields = entry.Fields; change.Summary == object.String() {
				entry.Summary = entry.Objects[i].String()
			}
		}
	}
	// Of a commit's patches only that of the suspected object mends the fault.
	entry.Undo = slices.DeleteFunc(slices.Clone(entry.Undo), func(offer api.Offer) bool {
		patch, patches := offer.Action.(api.Patch)
		return patches && best != unfit && patch.Object != entry.Object && slices.ContainsFunc(entry.Objects, func(o api.ChangedObject) bool { return o.ID == patch.Object })
	})
	if len(entry.Undo) == 0 && len(change.Undo) > 0 {
		entry.NoUndo = "This object cannot be patched back. Revert the commit in Git."
	}
	suspends := slices.ContainsFunc(entry.Fields, func(field api.ChangedField) bool { return field.Path == ".spec.suspend" })
	switch {
	case best == created && len(entry.Undo) == 0:
		entry.NoUndo = "It made new objects, so there is nothing to go back to. Correct " + api.KindAndName(entry.Object) + ", or add what it lacks."
	case best == exposes:
		entry.Notes = append(slices.Clip(entry.Notes), "A restart only brings a fault to light. Its cause came earlier, and may have left no trace.")
	// The evidence names who has paused it, and why.
	case suspends && change.By == api.FieldManager:
		return entry, unfit
	// The finding offers a resume where that is safe.
	case suspends && f.Reason == api.ReasonDependency && change.Via != api.ViaCommit:
		entry.Undo, entry.NoUndo = nil, "Resume the app, once its source has what should run."
	}
	if ofObjects || !isOwn(f, change) || change.Via != api.ViaCommit && change.Via != api.ViaHelm {
		return entry, best
	}
	switch {
	// The app has worked with this commit.
	case change.progress == Done && len(entry.Fields) == 0:
		return entry, unfit
	case change.progress == Done:
		return entry, best
	case change.breaks, best == created:
		return entry, likely
	// No commit makes a server unreachable, or a login invalid.
	case f.Reason == api.ReasonDependency, f.Reason == api.ReasonSource, slices.Contains(notOfCommits, fault.Cause(f.Reason)):
		return entry, best
	}
	return entry, max(best, possible)
}

func isOwn(f api.Finding, c Change) bool { return len(f.Apps) > 0 && c.App == f.Apps[0] }

var notOfCommits = []fault.Cause{fault.Network, fault.Unreachable, fault.Credentials}

func (c culprits) fit(f api.Finding, object api.ChangedObject) (best fit) {
	switch {
	case len(object.Fields) > 0:
	// An app's definition cannot make a source fail, or a dependency.
	case object.Action == api.Create && object.ID != f.Object && (f.Reason == api.ReasonSource || f.Reason == api.ReasonDependency):
		return unfit
	case IsOfWholeApp(f.Reason) && object.Action == api.Create:
		return created
	case IsOfWholeApp(f.Reason):
		return likely
	case object.ID != f.Object && !slices.Contains(c.kinds, object.ID.Kind):
		return unfit
	case object.Action == api.Prune:
		return likely
	// A Node that goes down and a finalizer that stays are not the work of whoever made or last wrote the object.
	case c.kinds == nil:
		return unfit
	case object.Action == api.Create:
		return created
	default:
		return possible
	}
	for _, field := range object.Fields {
		best = max(best, c.fitOfField(f, object.ID, field))
	}
	return best
}

func (c culprits) fitOfField(f api.Finding, object cluster.Key, field api.ChangedField) fit {
	switch {
	case restart.MatchString(field.Path) && slices.Contains(c.kinds, object.Kind) && f.Object.Kind != "Service":
		return exposes
	case object.Kind == "Node" && conditionTaint.MatchString(*cmp.Or(field.After, new(""))), scalesDown(field):
		return unfit
	case matches(c.likely, field.Path), f.Reason == api.ReasonMissingReference && object == f.Object && isRemoved(field):
		return likely
	case matches(c.possible, field.Path):
		return possible
	}
	return unfit
}

func isRemoved(field api.ChangedField) bool { return field.After != nil && *field.After == "" }

func scalesDown(field api.ChangedField) bool {
	if field.Path != replicasPath.String() || field.Before == nil || field.After == nil {
		return false
	}
	before, _ := strconv.Atoi(*field.Before)
	after, err := strconv.Atoi(*field.After)
	return err == nil && after < before
}

// first puts the likeliest fields first. Among equals, that is what a container runs and what was removed, and annotations come last.
func (c culprits) first(f api.Finding, object api.ChangedObject) []api.ChangedField {
	weight := func(field api.ChangedField) int {
		switch {
		case remarks.MatchString(field.Path):
			return 0
		case isRemoved(field) && strings.HasSuffix(f.Message, " "+strings.TrimPrefix(field.Path, ".data.")):
			return 4
		case runs.MatchString(field.Path):
			return 3
		case isRemoved(field):
			return 2
		}
		return 1
	}
	sorted := slices.Clone(object.Fields)
	slices.SortStableFunc(sorted, func(a, b api.ChangedField) int {
		return cmp.Or(cmp.Compare(c.fitOfField(f, object.ID, b), c.fitOfField(f, object.ID, a)), cmp.Compare(weight(b), weight(a)))
	})
	return sorted
}

// IsOfWholeApp reports whether a reason is that of an app which fails as a whole. Its definition may then be at fault.
func IsOfWholeApp(reason api.Reason) bool {
	_, ofObjects := culpritsByReason[reason]
	return !ofObjects
}
