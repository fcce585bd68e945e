package api

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	// FieldManager is the field manager of everything that the engine applies.
	FieldManager = "reconsole"
	// PatchManager, with the person's name after it, is the field manager of an emergency patch.
	PatchManager = "reconsole-patch:"
	// longestManager is the server's limit, in bytes.
	longestManager = 128
)

// ManagerNamed cuts a field manager's name to the length that the server takes.
func ManagerNamed(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), longestManager)], "")
}

// RecordKey names the ConfigMap that holds an app's record.
func RecordKey(id AppID) ObjectID { return record.Key(id.Namespace, id.Name) }

// AppOfRecord is the inverse of RecordKey.
func AppOfRecord(kubeContext string, key ObjectID) AppID {
	return AppID{kubeContext, key.Namespace, strings.TrimPrefix(key.Name, record.Prefix)}
}

// TrackingID is the value of the annotation that marks an object as the app's.
func TrackingID(id AppID) string { return id.Namespace + "/" + RecordKey(id).Name }

// CompareIDs orders apps by context, namespace and name.
func CompareIDs(a, b AppID) int {
	return cmp.Or(cmp.Compare(a.Context, b.Context), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// SortedIDs returns a map's keys in the order of CompareIDs.
func SortedIDs[T any](apps map[AppID]T) []AppID {
	return slices.SortedFunc(maps.Keys(apps), CompareIDs)
}

// KindAndName names an object in a sentence, where its namespace is clear.
func KindAndName(key ObjectID) string { return key.Kind + "/" + key.Name }

// AllPhases lists the phases in the order in which they run.
var AllPhases = []fault.Phase{fault.Read, fault.Observe, fault.Diff, fault.Apply}

// PhaseOf picks one of the phases by its name.
func PhaseOf(p *Phases, phase fault.Phase) *Phase {
	switch phase {
	case fault.Read:
		return &p.Read
	case fault.Observe:
		return &p.Observe
	case fault.Diff:
		return &p.Diff
	}
	return &p.Apply
}

// HoldOf gives a stored hold as snapshots show it. It is nil for nil.
func HoldOf(hold *record.Hold, now time.Time) *Hold {
	if hold == nil {
		return nil
	}
	return &Hold{By: hold.By, Reason: hold.Reason, Since: hold.Since, Until: hold.Until, Overdue: hold.Expired(now)}
}
