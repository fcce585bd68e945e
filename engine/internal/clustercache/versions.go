package clustercache

import (
	"bytes"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

const (
	// versionBytes bounds the JSON that the Versions of one cluster hold on to.
	versionBytes = 24 << 20
	// versionsOfOne keeps an object that is written all the time from pushing out the others.
	versionsOfOne = 40
)

// churning are the kinds that controllers write as a matter of course.
var churning = []schema.GroupKind{
	kinds.Pod, kinds.Job, kinds.ReplicaSet, kinds.Event.GroupKind(), leaseType.GroupKind(), {Group: "apps", Kind: "ControllerRevision"},
	{Kind: "Endpoints"}, {Group: "discovery.k8s.io", Kind: "EndpointSlice"},
}

// Version is an edit or a deletion that a watch has seen. It is never changed.
type Version struct {
	Time time.Time
	// App followed the object at that time. It is zero if none did.
	App api.AppID
	// After is nil for a deletion. Before may then have nothing but its metadata.
	Before, After *cluster.Object
}

func (v *Version) size() int {
	if v.After == nil {
		return len(v.Before.JSON)
	}
	return len(v.Before.JSON) + len(v.After.JSON)
}

func (v *Version) repeats(other *Version) bool {
	if v.After == nil || other.After == nil {
		return v.After == other.After && v.Before.UID == other.Before.UID
	}
	return v.After.ResourceVersion == other.After.ResourceVersion || v.Before.ResourceVersion == other.Before.ResourceVersion
}

// Versions keeps in memory the latest edits and deletions in one cluster, so that one which is healed at once is not lost.
type Versions struct {
	added func()

	mu sync.Mutex
	// all are oldest first, and so are the lists of byKey.
	all   []*Version
	byKey map[cluster.Key][]*Version
	bytes int
	since time.Time
}

// NewVersions makes an empty Versions. added is called after each addition, and must not block.
func NewVersions(added func()) *Versions {
	return &Versions{added: added, byKey: map[cluster.Key][]*Version{}, since: time.Now()}
}

// All lists the versions, oldest first. Those before since were never seen, or have been dropped for lack of room.
func (vs *Versions) All() (all []*Version, since time.Time) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	return slices.Clone(vs.all), vs.since
}

func (vs *Versions) add(v *Version) {
	defer vs.added()
	vs.mu.Lock()
	defer vs.mu.Unlock()
	key := v.Before.Key
	if slices.ContainsFunc(vs.byKey[key], v.repeats) {
		return
	}
	vs.all, vs.byKey[key], vs.bytes = append(vs.all, v), append(vs.byKey[key], v), vs.bytes+v.size()
	if len(vs.byKey[key]) > versionsOfOne {
		vs.dropOldestOf(key)
	}
	for vs.bytes > versionBytes {
		vs.since = vs.all[0].Time
		vs.dropOldestOf(vs.all[0].Before.Key)
	}
}

func (vs *Versions) dropOldestOf(key cluster.Key) {
	oldest := vs.byKey[key][0]
	if vs.byKey[key] = slices.Delete(vs.byKey[key], 0, 1); len(vs.byKey[key]) == 0 {
		delete(vs.byKey, key)
	}
	at := slices.Index(vs.all, oldest)
	vs.all, vs.bytes = slices.Delete(vs.all, at, at+1), vs.bytes-oldest.size()
}

// noteVersions is the Replaced of an observer with these options.
func (c *Cache) noteVersions(options cluster.ObserverOptions) func(before, after *cluster.Object) {
	return func(before, after *cluster.Object) {
		kind := before.Key.GroupKind()
		only, own := options.OnlyOf[kind]
		if !own {
			only = options.Only
		}
		if after != nil && after.UID != before.UID {
			after = nil
		}
		switch {
		case before.IsRecord || slices.Contains(churning, kind):
		// An object that leaves a selection by labels looks as if it had been deleted.
		case after == nil && only.Labels != "":
		case after != nil && (only.MetadataOnly || !edited(before, after)):
		default:
			v := &Version{Time: time.Now(), Before: before, After: after}
			if following := c.subscriptionsOf(before.Key); len(following) > 0 {
				v.App = following[0].app.ID()
			}
			c.Versions.add(v)
		}
	}
}

// edited reports whether two versions differ in more than their status. Most do not, so it builds no maps below the top.
func edited(before, after *cluster.Object) bool {
	was, now := editableParts(before), editableParts(after)
	for name, part := range was {
		if !bytes.Equal(part, now[name]) {
			return true
		}
	}
	return len(was) != len(now)
}

func editableParts(object *cluster.Object) (parts map[string]json.RawMessage) {
	var metadata struct{ Labels, Annotations json.RawMessage }
	// The informer has parsed this JSON before.
	_ = json.Unmarshal(object.JSON, &parts)
	_ = json.Unmarshal(parts["metadata"], &metadata)
	// Each sync of Argo CD sets and clears its Application's operation.
	for _, name := range []string{"apiVersion", "kind", "metadata", "status", "operation"} {
		delete(parts, name)
	}
	parts["metadata.labels"], parts["metadata.annotations"] = metadata.Labels, metadata.Annotations
	return parts
}
