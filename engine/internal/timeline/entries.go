package timeline

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// Entry is one line of a timeline.
type Entry struct {
	record.Moment
	// Event is the type of the Kubernetes Event that announces it, Normal or Warning. It is empty if the entry is worth none.
	Event string
}

// OfCommit is the entry for a commit.
func OfCommit(commit *sources.Commit) record.Moment {
	return record.Moment{Time: commit.Time, Kind: record.Commit, By: commit.Author, Text: text.Revision(commit.Hash) + " " + commit.Subject}
}

// OfHeal describes a heal, given the object as it was before. newFight is set if this heal has made a fight of it.
func OfHeal(by string, before *compare.Result, newFight *api.Fight, now time.Time) []Entry {
	moment := record.Moment{Time: now, Kind: record.Heal, By: by, Object: before.Key, Text: "created again after a deletion"}
	if reverts := before.WithFate(diff.Revert); len(reverts) > 0 {
		moment.Text = "reverted " + compare.ListPaths(reverts)
		if owner := lastWriter(reverts); owner.Manager != "" {
			moment.Text += ", changed by " + owner.Manager
		}
	} else if before.Live != nil {
		return nil
	}
	entries := []Entry{{moment, corev1.EventTypeNormal}}
	if newFight != nil {
		moment.Kind, moment.By, moment.Text = record.Fight, newFight.Opponent, strings.TrimSpace(newFight.Path+" is changed back as often as it is healed, so healing backs off")
		entries = append(entries, Entry{moment, corev1.EventTypeWarning})
	}
	return entries
}

// OfDrift describes what has been changed by hand between two results. previous may be nil.
// Drift needs no Event: any process reads it from the object, and a heal says what it undid.
func OfDrift(previous, r *compare.Result, syncing bool, now time.Time) []Entry {
	moment := record.Moment{Time: now, Kind: record.Drift, Object: r.Key}
	if previous != nil && previous.Live != nil && r.Health.Status == health.Missing && !syncing {
		moment.Text = "was deleted"
		return []Entry{{Moment: moment}}
	}
	drifted := slices.DeleteFunc(r.WithFate(diff.Revert), func(field diff.Field) bool {
		return previous != nil && slices.ContainsFunc(previous.Diff.Fields, func(known diff.Field) bool { return known.ID == field.ID && known.Fate == diff.Revert })
	})
	owner := lastWriter(drifted)
	if previous == nil {
		// It happened before this process looked, so only managedFields can say when.
		moment.Time = owner.Time
	}
	if len(drifted) == 0 || moment.Time.IsZero() {
		return nil
	}
	moment.By, moment.Text = owner.Manager, "changed "+compare.ListPaths(drifted)
	return []Entry{{Moment: moment}}
}

// OfHealth describes a change of health between two results of a live object.
// unhealthy says that a loss of health has been announced and its return has not. The new value of that is returned.
func OfHealth(previous, r *compare.Result, unhealthy bool, now time.Time) (_ []Entry, stillUnhealthy bool) {
	if previous.Health.Status == r.Health.Status {
		return nil, unhealthy
	}
	moment := record.Moment{Time: now, Kind: record.Health, Object: r.Key, Text: fmt.Sprintf("%s, was %s", r.Health.Status, previous.Health.Status)}
	if r.Health.Reason != "" {
		moment.Text += ": " + r.Health.Reason
	}
	// A rollout is not worth an Event. A workload that loses a Pod without any change to it is.
	lostPod := r.Key.Group == "apps" && previous.Health.Status == health.Healthy && previous.Fingerprint.Content == r.Fingerprint.Content
	switch {
	case lostPod, r.Health.Status == health.Degraded && r.Key.GroupKind() != kinds.Autoscaler:
		return []Entry{{moment, corev1.EventTypeWarning}}, true
	case unhealthy && r.Health.Status == health.Healthy:
		return []Entry{{moment, corev1.EventTypeNormal}}, false
	}
	return []Entry{{Moment: moment}}, unhealthy
}

func lastWriter(changed []diff.Field) (last api.Owner) {
	for _, field := range changed {
		for _, owner := range compare.Owners(field.Owners) {
			if owner.Manager != api.FieldManager && !owner.Time.Before(last.Time) {
				last = owner
			}
		}
	}
	return last
}
