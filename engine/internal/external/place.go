package external

import (
	"cmp"
	"context"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/controllers"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// place is the context in which an app's objects are looked for.
type place struct {
	foreign.Destination
	// context is an open one. It is empty if none matches.
	context string
	// certain says that the context has the destination's server. A name proves nothing until the app's objects are found there.
	certain bool
	// offer is a context that matches and is not open.
	offer string
}

// choose matches a destination with the kubeconfig's contexts. It never picks one that the user has not opened.
func choose(d foreign.Destination, hub string, open, closed []cluster.Context) place {
	p := place{Destination: d, context: hub, certain: true}
	if d.Local {
		return p
	}
	own := slices.DeleteFunc(slices.Clone(open), func(c cluster.Context) bool { return c.Name != hub })
	if p.context = cmp.Or(d.ByServer(own), d.ByServer(open)); p.context != "" {
		return p
	}
	elsewhere := d.ByServer(closed)
	p.context, p.certain, p.offer = d.ByName(open), false, cmp.Or(elsewhere, d.ByName(closed))
	// An app that has moved may have left its objects on the hub, so they count only if nothing speaks for another cluster.
	if p.context == "" && d.MayBeLocal && elsewhere == "" {
		p.context = hub
	}
	return p
}

// place asks only the hub. It reads no Secret if the resource says enough.
func (a *clusterApps) place(ctx context.Context, resource *cluster.Object) place {
	driver := controllers.For(resource.Key)
	d := driver.Destination(resource, func(string, foreign.Selection) ([]*cluster.Object, error) { return nil, nil })
	if d.Local {
		return choose(d, a.cluster.Name, nil, nil)
	}
	open, closed := a.loop.Clusters.Contexts()
	if d.ByServer(open) == "" {
		d = driver.Destination(resource, func(kind string, selection foreign.Selection) ([]*cluster.Object, error) {
			return a.lookups.list(ctx, kind, selection)
		})
	}
	return choose(d, a.cluster.Name, open, closed)
}

// whyUnfollowed explains that no open context has the app's objects. tried is a context that only has the right name, or "".
func (p place) whyUnfollowed(tried string, mode api.Mode) *fault.Error {
	message := "its objects are in the cluster " + p.String()
	if tried != "" {
		message += "; the context " + tried + " has that name, but not its server, and none of the app's objects is found there"
	}
	var remedy string
	switch {
	case p.offer != "" && mode == api.Console:
		remedy = "Open the context " + p.offer + " to follow it there."
	case p.offer != "":
		remedy = "Add `" + text.ShellLine("--contexts", p.offer) + "` to follow it there."
	case p.Unread != "":
		remedy = "No context is known to match, and " + p.Unread + " cannot be read. Give that cluster's context its name or its server, and open it with --contexts."
	default:
		remedy = "Add a context with that cluster's name or server to your kubeconfig, and open it with --contexts."
	}
	return fault.New(fault.Observe, fault.Unreachable, remedy, "%s", message)
}
