package engine

import "github.com/reconsole/reconsole/internal/worker"

// UseWorkers lets this program start copies of itself, in which charts, Jsonnet and ApplicationSets run under limits
// of memory, stack and time. Call it before anything else in main, or in TestMain: in such a copy it never returns.
//
// A program that does not call it is never started again. It renders everything in its own process, where a
// template without end can end that process.
func UseWorkers() { worker.Main() }
