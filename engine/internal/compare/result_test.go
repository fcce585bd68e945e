package compare_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fixture"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/record"
)

var in, dropped = fixture.InSource, fixture.Dropped

func compared(t *testing.T, object fixture.Object) (r *compare.Result, stored *record.Record) {
	t.Helper()
	inputs, results := fixture.Compared(t, definition.App{}, record.Record{}, object)
	for only := range results.All() {
		r = only
	}
	return r, inputs.Record
}

func TestHowAResultIsShown(t *testing.T) {
	const expiring, gone = "Job/a {spec: {ttlSecondsAfterFinished: 0}}", "was deleted; the source still has it"
	for name, c := range map[string]struct {
		object        fixture.Object
		sync          api.SyncStatus
		action        api.Change
		note          string
		deletedByHand bool
	}{
		"in sync":                   {in("ConfigMap/a"), api.Synced, api.None, "", false},
		"ownership alone is synced": {in("ConfigMap/a", fixture.OwnershipOnly), api.Synced, api.None, "", false},
		"edited":                    {in("ConfigMap/a", fixture.Edited), api.OutOfSync, api.Update, "", false},
		"unreadable is not synced":  {in("ConfigMap/a", fixture.Unreadable), api.SyncUnknown, api.ChangeUnknown, "", false},
		"new":                       {in("ConfigMap/a", fixture.New), api.OutOfSync, api.Create, "", false},
		"deleted by hand":           {in("ConfigMap/a", fixture.Deleted), api.OutOfSync, api.Create, gone, true},
		"back in the source":        {in("ConfigMap/a", fixture.Changed, fixture.Deleted, fixture.Retired), api.OutOfSync, api.Create, "", false},
		"a deleted Job":             {in("Job/a", fixture.Deleted), api.OutOfSync, api.Create, gone, false},
		"an expired Job is synced":  {in(expiring, fixture.Deleted), api.Synced, api.None, "has run and expired", false},
		"unless it has changed":     {in(expiring, fixture.Changed, fixture.Deleted), api.OutOfSync, api.Create, "", false},
		"being deleted":             {in("ConfigMap/a {metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}}"), api.OutOfSync, api.Create, "is being deleted; the source still has it", false},
		"never pruned":              {dropped("ConfigMap/a sync-options=Prune=false"), api.OutOfSync, api.Prune, "is never pruned (Prune=false)", false},
		"extraneous is synced":      {dropped("ConfigMap/a compare-options=IgnoreExtraneous"), api.Synced, api.Prune, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			r, stored := compared(t, c.object)
			if got := r.Resource(stored); got.Sync != c.sync || got.Action != c.action || got.Note != c.note || r.DeletedByHand(stored) != c.deletedByHand {
				t.Errorf("got %+v; deleted by hand is %t", got, r.DeletedByHand(stored))
			}
		})
	}
}

func TestASecretsValuesAreNeverShown(t *testing.T) {
	for spec, want := range map[string][2]any{"Secret/a": {mask.Live, mask.Desired}, "ConfigMap/a": {"live", "desired"}} {
		r, stored := compared(t, in(spec, fixture.Edited))
		for _, view := range []*api.Resource{r.Resource(stored), r.ResourceWith(stored, r.Diff.Fields)} {
			if field := view.Fields[0]; [2]any{field.Live, field.Desired} != want || field.Owners[0].Manager != "kubectl-edit" {
				t.Errorf("%s: got %+v", spec, field)
			}
		}
	}
}

func TestReplaceLeavesWhatControllersNeed(t *testing.T) {
	added := func(path string) fixture.Trait { return fixture.Differs(fixture.Field(diff.Stay, path)) }
	scaled := fixture.Field(diff.Stay, "spec.replicas")
	scaled.Autoscaled = true
	outlived := fixture.Field(diff.Stay, "spec.policyTypes")
	outlived.Caveat = "stays: the default is now [Ingress]"
	r, _ := compared(t, in("Deployment/a", fixture.Edited, fixture.Differs(outlived), added("spec.paused"), added("metadata.finalizers"), added("metadata.ownerReferences.uid"), fixture.Differs(scaled)))
	if got := compare.ListPaths(r.Replaceable()); got != ".spec.paused" {
		t.Errorf("got %s", got)
	}
}

func TestConflictProblem(t *testing.T) {
	held := func(managers ...string) diff.Field { return fixture.Field(diff.Conflict, "spec.a", managers...) }
	scaled := held("kube-controller-manager")
	scaled.Autoscaled = true
	for want, conflicts := range map[string][]diff.Field{
		".spec.a is held by a and b. Take it":                       {held("a", api.FieldManager, "b")},
		".spec.a is held by a (and 1 more in conflict). Take it":    {held("a"), held("b")},
		".spec.a is held by helm. If helm no longer deploys it":     {held("helm")},
		".spec.a is scaled by the autoscaler scaler. Drop replicas": {scaled},
	} {
		r := &compare.Result{Fingerprint: compare.Fingerprint{Autoscaler: "scaler"}}
		if got := r.ConflictProblem(conflicts); !strings.HasPrefix(got.Message+". "+got.Remedy, want) {
			t.Errorf("got %+v, want %q", *got, want)
		}
	}
}

func TestFindPath(t *testing.T) {
	r, _ := compared(t, in(`ConfigMap/a {metadata: {managedFields: [{manager: owner, fieldsV1: {"f:data": {"f:same": {}}}}]}}`, fixture.Edited))
	for spelt, want := range map[string]string{".data.edited": ".data.edited 1", ".data.same": ".data.same 1", ".data": ".data 0", ".data.absent": " 0"} {
		if path, owners := r.FindPath(spelt); fmt.Sprintf("%s %d", path, len(owners)) != want {
			t.Errorf("%s: got %s with %d owners", spelt, path, len(owners))
		}
	}
}
