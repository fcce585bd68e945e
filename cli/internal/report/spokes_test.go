package report

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine"
)

func TestStatusNamesClustersOnlyWhereAnAppIsOnASpoke(t *testing.T) {
	for want, change := range map[string]func(*engine.App){
		"REVISION NOTE": func(a *engine.App) { a.Destination = a.ID.Context },
		"3f2a91c eu":    func(a *engine.App) { a.Destination = "eu" },
		"3f2a91c us":    func(a *engine.App) { a.Unfollowed = &engine.Spoke{Name: "far", Context: "us"} },
		"3f2a91c far":   func(a *engine.App) { a.Unfollowed = &engine.Spoke{Name: "far"} },
	} {
		app := syncedApp("shop")
		change(app)
		table := printed(func(p *Printer) { Status(p, &engine.Snapshot{Apps: []*engine.App{app}}) })
		if !strings.Contains(strings.Join(strings.Fields(table), " "), want) {
			t.Errorf("printed\n%swant %q", table, want)
		}
	}
}
