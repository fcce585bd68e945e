package desired

import (
	"fmt"

	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/sources"
)

// OfRelease makes a render of the manifest that Helm has stored.
func OfRelease(def *definition.App, release *helmstore.Release) (*Render, error) {
	objects, err := release.Objects()
	if err != nil {
		return nil, err
	}
	rendered := &sources.Rendered{}
	rendered.Objects, rendered.Warnings = LastOfEach(objects, release.Namespace)
	return &Render{
		Definition: def, Fetched: &sources.Fetched{}, Rendered: rendered, Revision: release.ChartVersion,
		Applied: fmt.Sprintf("Helm's release %d", release.Number), Namespace: release.Namespace, NoChildren: true, NoHooks: true,
	}, nil
}
