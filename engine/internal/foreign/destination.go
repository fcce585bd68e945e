package foreign

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
)

// List reads the objects of a core kind that a selection picks.
type List func(kind string, selection Selection) ([]*cluster.Object, error)

// Locator is the part of a Driver that knows in which cluster an app's objects are.
type Locator interface {
	// Destination completes what the resource says with what the controller's Secrets say. It takes no login from them.
	Destination(resource *cluster.Object, list List) Destination
	// Marks reports whether a live object has the tracking metadata of this very app. lookup reads the hub.
	Marks(resource, live *cluster.Object, lookup Lookup) bool
	// KeepsInDestination reports whether an object that Read looks up is in the destination, and not on the hub.
	KeepsInDestination(key cluster.Key) bool
}

// Destination is the cluster that has an app's objects, as the hub knows it.
type Destination struct {
	// Local says that it is the hub itself.
	Local bool
	// Server is empty if it is unknown.
	Server string
	// Names are what the hub calls the cluster. The first is for people.
	Names []string
	// MayBeLocal says that the name may be one that the hub has given itself.
	MayBeLocal bool
	// Unread says which objects that describe the cluster cannot be read, if any.
	Unread string
}

// IsLocalServer reports whether an address is the one by which a Pod reaches its own cluster.
func IsLocalServer(server string) bool {
	return server != "" && definition.Destination{Server: server}.InCluster()
}

// String is the cluster's name in a sentence or a list.
func (d Destination) String() string {
	if len(d.Names) > 0 {
		return d.Names[0]
	}
	return cmp.Or(address(d.Server), "unknown")
}

// address spells a server in one way, and leaves out any login that its URL holds.
func address(server string) string {
	parsed, err := url.Parse(server)
	if err != nil || parsed.Host == "" {
		parsed, err = url.Parse("https://" + server)
	}
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(parsed.Host), ":443") + strings.TrimRight(parsed.Path, "/")
}

// SameServer reports whether two addresses are those of one API server.
func SameServer(a, b string) bool { return address(a) != "" && address(a) == address(b) }

// ByServer names the first context that has the destination's server, or gives "".
func (d Destination) ByServer(contexts []cluster.Context) string {
	return firstContext(contexts, func(c cluster.Context) bool { return SameServer(d.Server, c.Server) })
}

// ByName names the context that is called as the destination is, or gives "". A context's own name counts most, then
// its cluster's, and then the end of either, since tools put an account or a user in front.
func (d Destination) ByName(contexts []cluster.Context) string {
	named := func(name string) bool { return name != "" && slices.Contains(d.Names, name) }
	end := func(name string) string {
		return strings.TrimPrefix(name[strings.LastIndexAny(name, "/_@")+1:], "kind-")
	}
	return cmp.Or(
		firstContext(contexts, func(c cluster.Context) bool { return named(c.Name) }),
		firstContext(contexts, func(c cluster.Context) bool { return named(c.Cluster) }),
		firstContext(contexts, func(c cluster.Context) bool { return named(end(c.Name)) || named(end(c.Cluster)) }),
	)
}

func firstContext(contexts []cluster.Context, matches func(cluster.Context) bool) string {
	if i := slices.IndexFunc(contexts, matches); i >= 0 {
		return contexts[i].Name
	}
	return ""
}

// Witnesses picks the few of an app's objects that are read to learn whether a cluster is its destination. objects is
// as in App. It prefers those that are known to exist and that a developer may read, and never picks a Secret.
func Witnesses(objects map[cluster.Key]string) []cluster.Key {
	const most = 3
	rank := func(key cluster.Key) (rank int) {
		if key.Namespace == "" {
			rank += 2
		}
		if objects[key] != "Synced" {
			rank++
		}
		return rank
	}
	keys := slices.SortedFunc(maps.Keys(objects), func(a, b cluster.Key) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), a.Compare(b)) })
	keys = slices.DeleteFunc(keys, func(key cluster.Key) bool { return key.Is("", "Secret") })
	return keys[:min(len(keys), most)]
}
