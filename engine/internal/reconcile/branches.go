package reconcile

import (
	"slices"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// RequestOf asks for an app's sources as its reads do. The problem is set if they may not be read here.
func RequestOf(a *App) (sources.Request, *fault.Error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	request := a.reader.sourceRequest()
	return request, a.withheld(request)
}

// ShowUnmerged puts the branches that await their merge into an app's view.
func ShowUnmerged(a *App, branches []api.Branch) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !slices.Equal(a.unmerged, branches) {
		a.unmerged = branches
		a.publish()
	}
}
