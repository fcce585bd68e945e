package main

import "github.com/reconsole/reconsole/engine"

// This runs after the imports have initialised and before main. In a worker it never returns.
func init() { engine.UseWorkers() }
