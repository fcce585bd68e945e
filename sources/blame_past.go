package sources

import (
	"context"
	"slices"
)

// TrailOf is Store.Trail for sources that have been fetched and rendered.
func TrailOf(s *Store, fetched *Fetched) *Trail { return s.Trail(fetched.request) }

// RenderChartVersion renders an app with another version of one source's chart, and all else as it is now. Like Trail.Render,
// it leaves alone what is cached and watched for the app.
func RenderChartVersion(ctx context.Context, t *Trail, index int, version string) (*Rendered, error) {
	request := t.request
	if index >= len(request.Sources) {
		return nil, noSource(request)
	}
	request.Pins = slices.Concat(request.Pins, make([]string, len(request.Sources)))[:len(request.Sources)]
	request.Pins[index] = version
	return t.render(ctx, request)
}
