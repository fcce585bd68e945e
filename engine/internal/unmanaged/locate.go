package unmanaged

import (
	"context"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// deepestOwner bounds the climb through ownerReferences, which can form a cycle.
const deepestOwner = 6

// AppNames lists the names that an object's app may have, the likeliest first. It goes by the marks of the object and
// of its owners, and ends with the app of its namespace if one of them is a workload. It does not check that those apps exist.
func AppNames(ctx context.Context, c *reconcile.Cluster, key cluster.Key) (names []string, err error) {
	_, live, err := c.Existing(ctx, key, "")
	if err != nil {
		return nil, err
	}
	var fallback []string
	for depth := 0; live != nil && depth < deepestOwner; depth++ {
		m := marksOf(live)
		if namespace, name, marked := strings.Cut(live.Record, "/"); marked {
			return append(names, namespace+"/"+strings.TrimPrefix(name, record.Prefix)), nil
		}
		if owner, found := c.Controllers.OwnerOf(ctx, live.Key, live); found {
			name := strings.TrimPrefix(owner.Key.Namespace+"/"+owner.Key.Name, "/")
			return append(names, name+"."+strings.ToLower(owner.Key.Kind), name), nil
		}
		if m.release.Name != "" {
			names = append(names, m.release.String()+"."+string(api.DriverHelm))
		}
		if isCandidate(live) {
			fallback = []string{key.Namespace + "/" + key.Namespace + "." + Suffix}
		}
		if live = nil; m.owner.Kind != "" {
			// An owner that cannot be read ends the climb.
			_, live, _ = c.Fresh(ctx, m.owner)
		}
	}
	return slices.Concat(names, fallback), nil
}
