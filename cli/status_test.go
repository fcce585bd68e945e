package cli

import (
	"testing"

	"github.com/reconsole/reconsole/engine"
)

func TestTheExitStatusOfAComparison(t *testing.T) {
	synced, differs, problem := &engine.App{Sync: engine.Synced}, &engine.App{Sync: engine.OutOfSync}, &engine.Problem{Message: "no"}
	for name, c := range map[string]struct {
		snapshot engine.Snapshot
		want     error
	}{
		"no apps":                 {engine.Snapshot{}, nil},
		"all in sync":             {engine.Snapshot{Apps: []*engine.App{synced}}, nil},
		"one differs":             {engine.Snapshot{Apps: []*engine.App{synced, differs}}, exitDifferent},
		"one was not compared":    {engine.Snapshot{Apps: []*engine.App{differs, {Sync: engine.SyncUnknown}}}, exitFailed},
		"an object has a problem": {engine.Snapshot{Apps: []*engine.App{{Sync: engine.Synced, Resources: []*engine.Resource{{Problem: problem}}}}}, exitFailed},
		"a cluster is down":       {engine.Snapshot{Apps: []*engine.App{synced}, Clusters: []engine.Cluster{{Problem: problem}}}, exitFailed},
	} {
		equal(t, name, snapshotStatus(&c.snapshot), c.want)
	}
}
