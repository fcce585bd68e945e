package argocd

import (
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
)

// Destination looks a name's server, or a server's name, up in Argo CD's cluster Secrets.
func (Driver) Destination(resource *cluster.Object, list foreign.List) foreign.Destination {
	a := decode(resource.JSON)
	to := a.Spec.Destination
	if a.inCluster() {
		return foreign.Destination{Local: true}
	}
	d := foreign.Destination{Server: to.Server, MayBeLocal: to.Name != ""}
	if to.Name != "" {
		d.Names = []string{to.Name}
	}
	selection := foreign.Selection{Namespace: a.home(resource.Key)}
	selection.Labels = prefix + "secret-type=cluster"
	secrets, err := list("Secret", selection)
	if err != nil {
		d.Unread = "Argo CD's cluster Secrets"
	}
	var servers []string
	for _, secret := range secrets {
		var registered struct{ Data struct{ Name, Server []byte } }
		// The server has validated the Secret.
		_ = secret.Decode(&registered)
		switch name, server := string(registered.Data.Name), string(registered.Data.Server); {
		case name == "":
		case name == to.Name:
			servers = append(servers, server)
		case to.Name == "" && foreign.SameServer(server, to.Server):
			d.Names = append(d.Names, name)
		}
	}
	// Argo CD refuses a name that two servers have.
	if servers = slices.Compact(servers); len(servers) == 1 && d.Server == "" {
		d.Server, d.Local = servers[0], foreign.IsLocalServer(servers[0])
	}
	return d
}

// Marks goes by the app's name, and by the id of the installation if argocd-cm can be read.
func (d Driver) Marks(resource, live *cluster.Object, lookup foreign.Lookup) bool {
	home, meta := decode(resource.JSON).home(resource.Key), foreign.MetadataOf(live)
	owner, marked := d.TrackedBy(live.Key, meta)
	return marked && instanceOf(owner, "") == instanceOf(resource.Key, home) && !readSettings(home, lookup).isAnothers(meta)
}

// KeepsInDestination is false, since Argo CD keeps all its state on the hub.
func (Driver) KeepsInDestination(cluster.Key) bool { return false }

// InCluster looks for the objects of an app whose destination is given by name.
func (d Driver) InCluster(resource *cluster.Object, lookup foreign.Lookup) bool {
	a := decode(resource.JSON)
	return a.inCluster() || a.Spec.Destination.Name != "" && slices.ContainsFunc(foreign.Witnesses(a.objects()), func(key cluster.Key) bool {
		live, _ := lookup(key)
		return live != nil && d.Marks(resource, live, lookup)
	})
}
