package reconcile

import "github.com/reconsole/reconsole/engine/internal/clustercache"

// Through is the same cluster, seen through another cache. It suits only as the destination of an app that is never synced.
func (c *Cluster) Through(cache *clustercache.Cache) *Cluster {
	seen := &Cluster{Cache: cache, Controllers: c.Controllers, leases: c.leases, records: c.records, limits: c.limits}
	seen.firstSync.Store(c.firstSync.Load())
	return seen
}
