package controllers

import (
	"context"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
)

// Outline reads an app's resource and its source, and none of the ConfigMaps and Secrets that it takes values from.
// That is enough to tell which files it renders.
func (x *Index) Outline(ctx context.Context, resource *cluster.Object) *foreign.App {
	lookup := x.lookup(ctx)
	return For(resource.Key).Read(resource, func(key cluster.Key) (*cluster.Object, error) {
		if !strings.HasPrefix(key.Group, "source.") {
			return nil, nil
		}
		return lookup(key)
	})
}
