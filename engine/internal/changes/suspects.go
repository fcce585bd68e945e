package changes

import (
	"cmp"
	"regexp"
	"slices"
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
	// firstStart is how soon the fault of a new object shows.
	firstStart   = 2 * time.Minute
	mostSuspects = 3
)

// fit says how well a change explains a fault. A greater value is likelier.
type fit int

const (
	unfit fit = iota
	// created is the making of an object, which explains any fault of it as well as any other.
	created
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
	workloadKinds = []string{"Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job"}
	settingsKinds = append([]string{"ConfigMap", "Secret"}, workloadKinds...)

	culpritsByReason = map[api.Reason]culprits{
		api.ReasonNoEndpoints: {
			regexp.MustCompile(`^\.spec\.(selector|ports)\b|template\.metadata\.labels`), regexp.MustCompile(`^\.spec\.replicas$|\.ports\b`), workloadKinds,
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
			regexp.MustCompile(`\.(env|envFrom|volumes|serviceAccountName|imagePullSecrets)\b|^\.spec\.(rules|tls|defaultBackend|ports)\b|` + container), nil,
			append([]string{"Ingress", "HTTPRoute"}, workloadKinds...),
		},
		api.ReasonRolloutStalled: {
			regexp.MustCompile(`\.(image|command|args|env|envFrom|readinessProbe|startupProbe|resources)\b|^\.spec\.(paused|hard)\b`),
			regexp.MustCompile(podFields + `|^\.spec\.replicas$`), settingsKinds,
		},
		api.ReasonNode:      {likely: regexp.MustCompile(`^\.spec\.(taints|unschedulable)\b`)},
		api.ReasonFinalizer: {},
	}
	// ofWholeApps is for the faults of whole apps, which any field of an object on their path may cause.
	ofWholeApps = culprits{likely: regexp.MustCompile(`.`)}
)

func culpritsOf(f api.Finding) culprits {
	switch {
	case IsOfWholeApp(f.Reason):
		return ofWholeApps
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
		if c.fit == created {
			// An object that has worked for a while was not broken by its making.
			if c.when = -1; cmp.Or(f.Since, now).Sub(change.Time) > firstStart {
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
	for _, object := range change.Objects {
		if fit := culprits.fit(f, object); fit > best && slices.Contains(onPath, object.ID) && (change.Context == f.Context || slices.Contains(f.Apps, change.App)) {
			best, entry.Object, entry.Fields = fit, object.ID, culprits.first(object.Fields)
			// The entry's line tells of its object's first field.
			entry.Objects = slices.Clone(change.Objects)
			entry.Objects[slices.IndexFunc(entry.Objects, func(o api.ChangedObject) bool { return o.ID == object.ID })].Fields = entry.Fields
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
	if ofObjects || !isOwn(f, change) || change.Via != api.ViaCommit && change.Via != api.ViaHelm {
		return entry, best
	}
	switch {
	// The app has worked with this commit.
	case change.progress == Done && len(entry.Fields) == 0:
		return entry, unfit
	case change.progress == Done:
		return entry, best
	case change.breaks:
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
		lostKey := f.Reason == api.ReasonMissingReference && object.ID == f.Object && field.After != nil && *field.After == ""
		if matches(c.likely, field.Path) || lostKey {
			return likely
		} else if matches(c.possible, field.Path) {
			best = possible
		}
	}
	return best
}

// first puts the likeliest fields first.
func (c culprits) first(changed []api.ChangedField) []api.ChangedField {
	var likely, others []api.ChangedField
	for _, field := range changed {
		if matches(c.likely, field.Path) {
			likely = append(likely, field)
		} else {
			others = append(others, field)
		}
	}
	return append(likely, others...)
}

// IsOfWholeApp reports whether a reason is that of an app which fails as a whole. Its definition may then be at fault.
func IsOfWholeApp(reason api.Reason) bool {
	_, ofObjects := culpritsByReason[reason]
	return !ofObjects
}
