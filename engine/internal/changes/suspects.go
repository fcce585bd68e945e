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
	justBefore   = 30 * time.Minute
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

// culprits match the fields whose change causes a fault, and those whose change may. A ConfigMap's or a Secret's are data.
type culprits struct{ likely, possible *regexp.Regexp }

func culpritsOf(likely, possible string) culprits {
	return culprits{regexp.MustCompile(likely), regexp.MustCompile(possible)}
}

const (
	podFields = `^\.spec\.(jobTemplate\.spec\.)?template\.|^\.(data|binaryData|stringData)\b`
	noField   = `^$`
)

var culpritsByReason = map[api.Reason]culprits{
	api.ReasonNoEndpoints:   culpritsOf(`^\.spec\.(selector|ports)\b|template\.metadata\.labels|^\.metadata\.labels`, `^\.spec\.replicas$|\.(ports|readinessProbe|readinessGates)\b|^\.spec\.(rules|defaultBackend)`),
	api.ReasonRouteRejected: culpritsOf(`^\.spec\.(parentRefs|listeners|hostnames|rules|gatewayClassName|ingressClassName|ports)\b`, `^\.spec\b`),
	api.ReasonCrashLoop:     culpritsOf(`\.(image|command|args|env|envFrom|livenessProbe|startupProbe|securityContext|volumeMounts)\b|ontainers\[[^\]]*\]$|^\.(data|binaryData|stringData)\b`, podFields),
	api.ReasonOutOfMemory:   culpritsOf(`\.resources(\.limits(\.memory)?)?$`, podFields),
	api.ReasonImagePull:     culpritsOf(`\.(image|imagePullSecrets|imagePullPolicy)\b|ontainers\[[^\]]*\]$|\.dockerconfigjson$`, `\.serviceAccountName$`),
	api.ReasonUnschedulable: culpritsOf(`\.(resources|nodeSelector|affinity|tolerations|topologySpreadConstraints|nodeName|schedulerName|taints|unschedulable|storageClassName|persistentVolumeClaim)\b`,
		`^\.spec\.(replicas|minReplicas)$|\.(volumes|priorityClassName)\b|ontainers\[[^\]]*\]$|^\.metadata\.labels`),
	api.ReasonMissingReference: culpritsOf(`\.(env|envFrom|volumes|serviceAccountName|serviceAccount|imagePullSecrets)\b|ontainers\[[^\]]*\]$|^\.spec\.(rules|tls|defaultBackend)\b`, `^\.(data|binaryData|stringData)\b`),
	api.ReasonNode:             culpritsOf(`^\.spec\.(taints|unschedulable)\b`, noField),
	api.ReasonRolloutStalled:   culpritsOf(`\.(image|command|args|env|envFrom|readinessProbe|startupProbe|resources)\b|^\.spec\.(paused|hard)\b`, podFields+`|^\.spec\b`),
	api.ReasonFinalizer:        culpritsOf(noField, noField),
}

// anyField is for the faults of whole apps, which any field of the object at fault may cause.
var anyField = culpritsOf(`.`, `.`)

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
	for _, change := range all {
		c := candidate{when: 2}
		if c.ChangeEntry, c.fit = accuse(f, onPath, change); c.fit == unfit || change.Healed {
			continue
		}
		switch before := cmp.Or(f.Since, now).Sub(change.Time); {
		case change.Time.IsZero():
		// Since may be too early, and a second bad value may have replaced the first.
		case before < -lag && c.fit == likely:
			c.when = 0
		case before > justBefore && before <= SuspectsReach && c.fit == likely:
			c.when = 1
		case before < -lag || before > justBefore:
			continue
		}
		if c.fit == created {
			c.when = -1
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
	culprits, ofObjects := culpritsByReason[f.Reason]
	if !ofObjects {
		culprits = anyField
	}
	if ofObjects && change.unapplied || f.Context != "" && change.Context != f.Context && change.Via != api.ViaCommit {
		return entry, unfit
	}
	for _, object := range change.Objects {
		if fit := culprits.fit(f, object); fit > best && slices.Contains(onPath, object.ID) && (!ofObjects || f.Context == "" || change.Context == f.Context) {
			best, entry.Object, entry.Fields = fit, object.ID, culprits.first(object.Fields)
			// The entry's line tells of its object's first field.
			entry.Objects = slices.Clone(change.Objects)
			entry.Objects[slices.IndexFunc(entry.Objects, func(o api.ChangedObject) bool { return o.ID == object.ID })].Fields = entry.Fields
		}
	}
	if ofObjects || len(f.Apps) == 0 || change.App != f.Apps[0] || change.Via != api.ViaCommit && change.Via != api.ViaHelm {
		return entry, best
	}
	switch {
	case change.breaks:
		return entry, likely
	// No commit makes a server unreachable, or a login invalid.
	case f.Reason == api.ReasonDependency, f.Reason == api.ReasonSource, slices.Contains(notOfCommits, fault.Cause(f.Reason)):
		return entry, best
	}
	return entry, max(best, possible)
}

var notOfCommits = []fault.Cause{fault.Network, fault.Unreachable, fault.Credentials}

func (c culprits) fit(f api.Finding, object api.ChangedObject) (best fit) {
	switch {
	case object.Action == api.Prune && (f.Reason != api.ReasonFinalizer || object.ID == f.Object):
		return likely
	case f.Reason == api.ReasonFinalizer:
		return unfit
	case object.Action == api.Create && c == anyField:
		return likely
	case object.Action == api.Create:
		return created
	case len(object.Fields) == 0:
		return possible
	}
	for _, field := range object.Fields {
		// A key that is taken out of a ConfigMap is a missing reference.
		lostKey := f.Reason == api.ReasonMissingReference && field.After != nil && *field.After == "" && c.possible.MatchString(field.Path)
		if c.likely.MatchString(field.Path) || lostKey {
			return likely
		} else if c.possible.MatchString(field.Path) {
			best = possible
		}
	}
	return best
}

// first puts the likeliest fields first.
func (c culprits) first(changed []api.ChangedField) []api.ChangedField {
	var likely, others []api.ChangedField
	for _, field := range changed {
		if c.likely.MatchString(field.Path) {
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
