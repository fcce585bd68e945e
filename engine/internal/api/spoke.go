package api

import "cmp"

// Spoke is a cluster to which an app deploys, and into which it is not followed.
type Spoke struct {
	// Name is what the hub calls it.
	Name string
	// Context is the kubeconfig context that matches it and is not open. It is empty if there is none.
	Context string
}

// Cluster names the cluster that has the app's objects: by its context if there is one, and else as the hub does.
func (a *App) Cluster() string {
	if a.Unfollowed != nil {
		return cmp.Or(a.Unfollowed.Context, a.Unfollowed.Name)
	}
	return cmp.Or(a.Destination, a.ID.Context)
}
