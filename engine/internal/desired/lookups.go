package desired

import (
	"context"
	"maps"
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
	// Answers has a digest of each answer on which the render may rest, by its question. It is fit for the record.
	Answers map[string]string
	// groups has the answer for every API group, also those that the chart does not name. It is nil if none was asked for.
	groups map[string]string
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
	objects []cluster.Key
	// answers and groups are as in Lookups.
	answers, groups map[string]string
}

// recordLookups wraps the request's Cluster in a recorder, and returns that recorder.
func recordLookups(request *sources.Request) *lookupRecorder {
	l := &lookupRecorder{cluster: request.Cluster, answers: map[string]string{}}
	if request.Cluster != nil {
		request.Cluster = l
	}
	return l
}

func (l *lookupRecorder) Capabilities(ctx context.Context) (string, []string, error) {
	version, apis, err := l.cluster.Capabilities(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answers[versionQuestion], l.groups = version, answersByGroup(apis)
	return version, apis, err
}

func (l *lookupRecorder) Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	found, err := l.cluster.Lookup(ctx, apiVersion, kind, namespace, name)
	key := kinds.Key(schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind(), namespace, name)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.objects, l.answers[lookupQuestion(key)] = append(l.objects, key), answerOfLookup(key, found)
	return found, err
}

// result is nil if nothing was asked. named are the API groups that the charts may have tested for.
func (l *lookupRecorder) result(named []string) *Lookups {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.answers) == 0 {
		return nil
	}
	result := &Lookups{At: time.Now(), Objects: slices.Clone(l.objects), Answers: maps.Clone(l.answers), groups: l.groups}
	for _, group := range named {
		if answer, known := result.answer(groupQuestion + group); known {
			result.Answers[groupQuestion+group] = answer
		}
	}
	return result
}
