package helm

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

func TestWhatAnUpgradeDoesToAField(t *testing.T) {
	byHand, byHelm := fields.Claims{{Manager: "kubectl-edit"}}, fields.Claims{{Manager: "helm"}}
	for name, c := range map[string]struct {
		group              string
		serverSide, failed bool
		owners             fields.Claims
		want               outlook
	}{
		"client-side":                         {group: "apps", owners: byHand, want: outlook{diff.Revert, reverts}},
		"client-side, in a custom resource":   {group: "cert-manager.io", owners: byHand, want: outlook{diff.Revert, overlooks}},
		"client-side, in the Gateway API":     {group: "gateway.networking.k8s.io", owners: byHand, want: outlook{diff.Revert, overlooks}},
		"server-side":                         {group: "cert-manager.io", serverSide: true, owners: byHand, want: outlook{diff.Conflict, conflicts}},
		"server-side, removed by hand":        {serverSide: true, want: outlook{diff.Revert, reverts}},
		"not reached by a failed upgrade":     {serverSide: true, failed: true, owners: byHelm, want: outlook{diff.Change, applies}},
		"changed by hand in a failed release": {failed: true, owners: byHand, want: outlook{diff.Revert, reverts}},
	} {
		m := methodOf(&helmstore.Release{ServerSide: c.serverSide}, cluster.Type{GroupVersionKind: schema.GroupVersionKind{Group: c.group, Version: "v1"}})
		if got := outlookOf(m, c.owners, !c.failed); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestHowAReleasesStatusIsShown(t *testing.T) {
	for _, c := range []struct {
		status helmstore.Status
		age    time.Duration
		loop   api.Loop
		says   string
	}{
		{helmstore.Deployed, time.Hour, api.Running, ""},
		{helmstore.Failed, time.Minute, api.Broken, "timeout: release 3 has the status failed: timed out"},
		{"pending-upgrade", time.Minute, api.Running, "a helm upgrade is under way"},
		{"pending-install", time.Hour, api.Stuck, "release 3 is still pending-install"},
		{helmstore.Uninstalling, time.Hour, api.Running, "a helm uninstall is under way"},
	} {
		view := &api.App{Loop: api.Running}
		(&status{release: &helmstore.Release{Number: 3, Status: c.status, Deployed: time.Now().Add(-c.age)}, message: "timed out"}).Report(view, reconcile.Comparison{})
		said := strings.Join(view.Warnings, " ")
		if problem := view.Phases.Apply.Problem; problem != nil {
			said = string(problem.Cause) + ": " + problem.Message
		}
		if view.Loop != c.loop || !strings.Contains(said, c.says) || (said == "") != (c.says == "") {
			t.Errorf("%s: the loop is %s, and it says %q", c.status, view.Loop, said)
		}
	}
}
