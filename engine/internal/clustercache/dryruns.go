package clustercache

import (
	"context"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
)

// DryRuns remembers where RBAC allows dry runs, so that a view-only user is not refused once for each object.
type DryRuns struct {
	client *cluster.Client
	// retryAfter is how long a refusal is believed.
	retryAfter time.Duration

	mu sync.Mutex
	// Both maps have a kind and a namespace as their key, and no name.
	refused map[cluster.Key]time.Time
	allowed map[cluster.Key]bool
}

func newDryRuns(client *cluster.Client, retryAfter time.Duration) *DryRuns {
	return &DryRuns{client: client, retryAfter: retryAfter, refused: map[cluster.Key]time.Time{}, allowed: map[cluster.Key]bool{}}
}

// Access says whether dry runs of an object's kind are known to be allowed or refused in its namespace. Both are false until one has been tried.
func (d *DryRuns) Access(ctx context.Context, key cluster.Key) (allowed, refused bool) {
	key.Name = ""
	d.mu.Lock()
	allowed, refused = d.allowed[key], time.Since(d.refused[key]) < d.retryAfter
	d.mu.Unlock()
	return !refused && (allowed || d.client.MayPatchEverything(ctx)), refused
}

// Note learns from a dry run's answer, and reports whether RBAC refused it.
func (d *DryRuns) Note(key cluster.Key, err error) (refused bool) {
	refused = apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot ") && strings.Contains(err.Error(), " resource ")
	key.Name = ""
	d.mu.Lock()
	defer d.mu.Unlock()
	if refused {
		d.refused[key] = time.Now()
	} else if err == nil {
		d.allowed[key] = true
	}
	return refused
}
