// Reconsole is a terminal console for Kubernetes with a GitOps engine inside.
package main

import (
	"os"

	"github.com/reconsole/reconsole/cli"
)

func main() {
	os.Exit(cli.Main())
}
