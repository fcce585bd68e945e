package desired

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/sources"
)

// Lookups is what one render asked of the cluster, as with Helm's lookup function.
// The answers can change while the source does not, so such a render must be repeated from time to time.
type Lookups struct {
	// At is when the render ended.
	At time.Time
	// Objects lack the name for a list, and the namespace too for a list across namespaces.
	Objects []cluster.Key
}

// Include reports whether the render asked for an object, by its name or in a list. It is false for nil.
func (l *Lookups) Include(key cluster.Key) bool {
	return l != nil && slices.ContainsFunc(l.Objects, func(lookup cluster.Key) bool {
		return lookup.GroupKind() == key.GroupKind() && (lookup.Name == "" || lookup.Name == key.Name) &&
			(lookup.Namespace == "" || key.Namespace == "" || lookup.Namespace == key.Namespace)
	})
}

// lookupRecorder passes a render's questions on to the cluster, and notes them.
type lookupRecorder struct {
	cluster sources.Cluster

	mu      sync.Mutex
	asked   bool
	objects []cluster.Key
}

// recordLookups wraps the request's Cluster in a recorder, and returns that recorder.
func recordLookups(request *sources.Request) *lookupRecorder {
	l := &lookupRecorder{cluster: request.Cluster}
	if request.Cluster != nil {
		request.Cluster = l
	}
	return l
}

func (l *lookupRecorder) Capabilities(ctx context.Context) (string, []string, error) {
	l.note()
	return l.cluster.Capabilities(ctx)
}

func (l *lookupRecorder) Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	l.note(kinds.Key(schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind(), namespace, name))
	return l.cluster.Lookup(ctx, apiVersion, kind, namespace, name)
}

func (l *lookupRecorder) note(objects ...cluster.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.asked, l.objects = true, append(l.objects, objects...)
}

// result is nil if nothing was asked.
func (l *lookupRecorder) result() *Lookups {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.asked {
		return nil
	}
	return &Lookups{At: time.Now(), Objects: slices.Clone(l.objects)}
}
