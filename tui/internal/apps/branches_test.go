package apps

import (
	"testing"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui/internal/fixture"
)

func TestARowSaysThatABranchAwaitsItsMerge(t *testing.T) {
	pushed, local := healthy("pushed"), healthy("local")
	pushed.Unmerged, local.Unmerged = []engine.Branch{{Name: "a"}}, []engine.Branch{{Name: "b", PushCommand: "git push"}}
	fixture.WantText(t, fixture.BoxText(pane(pushed, local).View(fixture.Frame(60, 10))), "local Synced unpushed", "pushed Synced unmerged")
}
