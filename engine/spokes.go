package engine

import "github.com/reconsole/reconsole/engine/internal/api"

// Spoke is a cluster to which an app deploys, and into which it is not followed.
type Spoke = api.Spoke

// OpenSpoke follows the apps that deploy to a context's cluster into it. Later engines in Console mode on the connected
// cluster do so too. Unlike Options.Contexts, it shows no further app, and gives no generator a cluster.
func (e *Engine) OpenSpoke(kubeContext string) error { return e.loop.Clusters.OpenSpoke(kubeContext) }

// ForgetSpoke undoes OpenSpoke for later engines.
func (e *Engine) ForgetSpoke(kubeContext string) error {
	return e.loop.Clusters.ForgetSpoke(kubeContext)
}

// Spokes lists the contexts that are open through OpenSpoke.
func (e *Engine) Spokes() []string { return e.loop.Clusters.Spokes() }
