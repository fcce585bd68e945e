package helm

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/departure"
)

// Steering implements actions.Steered.
func (c controls) Steering(context.Context, actions.Lister) (s departure.Steering) {
	if now := c.link.status.Load(); now.release != nil {
		s.Rollback = departure.HelmRollback(now.release.Description, now.newest.Writer, now.release.Deployed)
	}
	return s
}
