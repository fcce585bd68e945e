package external

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/foreign"
)

// Places implements blame.Placed.
func (a resourceApp) Places(ctx context.Context) (foreign.Places, error) {
	placer, is := a.controller().(foreign.Placer)
	if !is {
		return nil, nil
	}
	resource, err := a.get(ctx, a.key)
	if err != nil {
		return nil, err
	}
	return placer.Places(resource, a.lookup(ctx)), nil
}
