package apitest

import (
	"context"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/tui"
)

// Functions and variables.
func _() {
	function[func(context.Context, tui.Options) error](tui.Run)
}

func _(v tui.Options) {
	is[engine.Options](&v.Engine)
	is[[]string](&v.Welcome)
}
