package blockers

import (
	"testing"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
)

func TestOnlyASourceThatIsStillFetchingIsUndecided(t *testing.T) {
	at := time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)
	chain := []api.ObjectID{{Kind: "GitRepository", Namespace: "flux-system", Name: "fleet"}}
	for name, c := range map[string]struct {
		source *api.Wait
		want   int
	}{
		"ready":                   {nil, 0},
		"fetching":                {&api.Wait{Chain: chain, State: api.WaitBusy, Since: at.Add(-time.Second)}, 1},
		"late, and so a finding":  {&api.Wait{Chain: chain, State: api.WaitBusy, Since: at.Add(-time.Hour)}, 0},
		"failing, also a finding": {&api.Wait{Chain: chain, State: api.WaitFailing, Since: at}, 0},
	} {
		if got := Undecided([]App{{App: &api.App{Delivery: api.Delivery{Source: c.source}}}}, at); len(got) != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}
