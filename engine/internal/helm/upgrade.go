package helm

import (
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/helmstore"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// method is how the next `helm upgrade` writes an object.
type method int

const (
	// threeWay patches what differs between the live object and the new manifest.
	threeWay method = iota
	// twoWay patches only what differs between the old manifest and the new one.
	twoWay
	// serverSide is a server-side apply that is not forced.
	serverSide
)

// methodOf follows the release's own method, as Helm 4 does. Client-side, Helm has a three-way merge only for the kinds that it has Go types for.
func methodOf(release *helmstore.Release, served cluster.Type) method {
	switch {
	case release.ServerSide:
		return serverSide
	case scheme.Scheme.IsGroupRegistered(served.Group) || served.GroupKind() == kinds.CRD:
		return threeWay
	}
	return twoWay
}

// outlook is what the next `helm upgrade` does to a field that differs from the release, if the chart still says the same of it.
type outlook struct {
	fate diff.Fate
	// caveat is short enough to stand beside the field.
	caveat string
}

const (
	conflicts = "helm upgrade fails without --force-conflicts"
	reverts   = "the next helm upgrade reverts it"
	overlooks = "helm upgrade leaves it, until the chart changes it"
	applies   = "not applied yet; helm upgrade sets it"
)

// outlookOf judges a field by its owners. applied says that Helm has applied the release to its end.
func outlookOf(m method, owners fields.Claims, applied bool) outlook {
	others := slices.ContainsFunc(owners, func(claim *fields.Claim) bool { return !helmstore.IsHelms(claim) })
	switch {
	case m == serverSide && others:
		return outlook{diff.Conflict, conflicts}
	case !applied && !others:
		return outlook{diff.Change, applies}
	case m == twoWay:
		return outlook{diff.Revert, overlooks}
	}
	return outlook{diff.Revert, reverts}
}

// explain is an outlook at length, for the preview of a patch of these paths.
func (o outlook) explain(paths []string) string {
	these := strings.Join(paths, ", ")
	switch o.caveat {
	case conflicts:
		return "The next `helm upgrade` fails with a conflict on " + these + ", since Helm 4 applies this release server-side. " +
			"It succeeds if its values say the same. With --force-conflicts it reverts this. So does Helm 3, except in a custom resource."
	case overlooks:
		return "The next `helm upgrade` leaves " + these + " as it is, unless the chart changes that field or a list that holds it. " +
			"Client-side, Helm does not look at a live custom resource."
	}
	return "The next `helm upgrade` reverts " + these + ", in Helm 3 and in Helm 4, unless its values say the same."
}
