package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// askAgainAfter is after how many intervals a render that asked the cluster is repeated.
const askAgainAfter = 10

// chartCluster answers a chart's questions.
type chartCluster struct{ client *cluster.Client }

func (c chartCluster) Capabilities(ctx context.Context) (string, []string, error) {
	version, err := c.client.Version(ctx)
	if err != nil {
		return "", nil, diagnose.API(err, fault.Observe, ObjectID{}, "")
	}
	versions, err := c.client.APIVersions(ctx)
	return version, versions, err
}

func (c chartCluster) Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	served, err := c.client.Type(ctx, schema.FromAPIVersionAndKind(apiVersion, kind))
	if unknown := new(cluster.UnknownKindError); errors.As(err, &unknown) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if name != "" {
		found, err := c.client.Get(ctx, served, served.Key(namespace, name))
		if found == nil {
			return nil, err
		}
		return found.Content(), nil
	}
	found, err := c.client.List(ctx, served, namespace, cluster.ListOptions{})
	items := make([]any, len(found))
	for i, object := range found {
		items[i] = object.Content()
	}
	return map[string]any{"apiVersion": apiVersion, "kind": kind + "List", "items": items}, err
}

// questions notes what one render asks of the cluster, since no source's watch reports a new answer.
type questions struct {
	sources.Cluster
	// renewAt is when they count as old. The app's mu guards it.
	renewAt time.Time

	mu           sync.Mutex
	capabilities bool
	// lookups lack the name for a list, and the namespace too for a list of all.
	lookups []ObjectID
}

// noteQuestions has the request's renders ask through the result.
func noteQuestions(request *sources.Request) *questions {
	q := &questions{Cluster: request.Cluster}
	request.Cluster = q
	return q
}

func (q *questions) Capabilities(ctx context.Context) (string, []string, error) {
	q.mu.Lock()
	q.capabilities = true
	q.mu.Unlock()
	return q.Cluster.Capabilities(ctx)
}

func (q *questions) Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
	q.mu.Lock()
	q.lookups = append(q.lookups, ObjectID{Group: schema.FromAPIVersionAndKind(apiVersion, kind).Group, Kind: kind, Namespace: namespace, Name: name})
	q.mu.Unlock()
	return q.Cluster.Lookup(ctx, apiVersion, kind, namespace, name)
}

func (q *questions) asked() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.capabilities || len(q.lookups) > 0
}

func (q *questions) lookedUp(key ObjectID) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.ContainsFunc(q.lookups, func(lookup ObjectID) bool {
		return lookup.GroupKind() == key.GroupKind() && (lookup.Name == "" || lookup.Name == key.Name) &&
			(lookup.Namespace == "" || key.Namespace == "" || lookup.Namespace == key.Namespace)
	})
}

// askAgain has a chart rendered again when its answers are old, and at once when an object that it looked up
// differs: it may mean to keep that change, as with a rotated password. It reports whether it did.
func (a *app) askAgain() (renewing bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.settled || a.unusable() != nil || a.desired.questions == nil {
		return false
	}
	q := a.desired.questions
	if q.renewAt.IsZero() {
		q.renewAt = time.Now().Add(askAgainAfter * a.engine.options.Interval)
	}
	if time.Now().Before(q.renewAt) {
		a.wakeAt(q.renewAt)
	} else {
		// A Job with a random name would run again each time.
		renewing = !slices.ContainsFunc(a.desired.order, func(m *manifest) bool { return m.Unstable })
	}
	for key := range a.unsettled {
		tracked := a.objects[key]
		if v := tracked.verdict; v.action == Update && tracked.renderedSince != v.inputs.content && q.lookedUp(key) {
			tracked.renderedSince, renewing = v.inputs.content, true
		}
	}
	if renewing {
		a.requestReadLocked()
	}
	return renewing
}
