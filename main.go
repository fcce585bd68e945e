// Reconsole is a terminal console for Kubernetes with a GitOps engine inside.
package main

import (
	"os"

	"github.com/reconsole/reconsole/cli"
	"github.com/reconsole/reconsole/engine"
)

func main() {
	engine.UseWorkers()
	os.Exit(cli.Main())
}
