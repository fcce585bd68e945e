package external

import (
	"fmt"
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
)

func TestAVerdictIsWeighedAgainstChangesByHand(t *testing.T) {
	edited := time.Unix(1000, 0)
	by := []api.Owner{{Manager: "kubectl-edit", Time: edited}}
	changed := api.Resource{Sync: api.OutOfSync, Action: api.Update, Fields: []api.Field{{Fate: api.FateRevert, Owners: by}}}
	removed := api.Resource{Sync: api.OutOfSync, Action: api.Update, Fields: []api.Field{{Fate: api.FateRevert}}}
	setBack := api.Resource{Sync: api.Synced, Action: api.None, Fields: []api.Field{{Fate: api.FateUnknown, Owners: by}}}
	uncompared := api.Resource{Sync: api.SyncUnknown, Action: api.ChangeUnknown, Fields: setBack.Fields}
	for name, c := range map[string]struct {
		ours   api.Resource
		status api.SyncStatus
		after  time.Duration
		want   string
	}{
		"the controller agrees":          {changed, api.OutOfSync, time.Minute, "OutOfSync update revert"},
		"it has not looked since":        {changed, api.Synced, time.Second, "OutOfSync update revert?"},
		"it has looked since":            {changed, api.Synced, time.Minute, "Synced none stay?"},
		"it says nothing":                {changed, "", time.Minute, "OutOfSync update revert?"},
		"a removal has no time":          {removed, api.Synced, time.Minute, "OutOfSync update revert?"},
		"the applied value, and synced":  {setBack, api.Synced, time.Minute, "Synced none"},
		"the applied value, and drifted": {setBack, api.OutOfSync, time.Minute, "OutOfSync none unknown"},
		"no baseline keeps its edits":    {uncompared, api.Synced, time.Minute, "Synced unknown unknown"},
	} {
		r := verdict{c.status, edited.Add(c.after), "Argo CD"}.on(c.ours)
		got := fmt.Sprint(r.Sync, " ", r.Action)
		for _, field := range r.Fields {
			if got += " " + string(field.Fate); field.Caveat != "" {
				got += "?"
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
