package apitest

import (
	"github.com/reconsole/reconsole/cli"
)

// Functions and variables.
func _() {
	function[func() int](cli.Main)
}
