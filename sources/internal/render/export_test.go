package render

import (
	"context"

	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// RenderHere renders as a program without workers does.
func RenderHere(ctx context.Context, in Input) (*Output, error) {
	return rendering.here(toolkit.NewRun(ctx, in), target{})
}

// Request is what a worker gets.
type Request = request
