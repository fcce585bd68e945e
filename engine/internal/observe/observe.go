// Package observe is the observe phase: it gives one object's live state and health.
// It reads through the cluster cache. It must not write, or look at what the source wants.
package observe

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/backoff"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/internal/fault"
)

// Object is what is known of one live object.
type Object struct {
	// Type is zero if the cluster does not serve the kind.
	Type cluster.Type
	// Live is nil if the object does not exist or could not be read.
	Live   *cluster.Object
	Health health.Result
	// WorkloadProblem is a controller's failure to create Pods. A sync cannot fix that.
	WorkloadProblem *fault.Error
	// LacksPods marks a workload whose controller should have made a Pod and has not.
	LacksPods bool
}

// Read observes an object in one API version, or with "" in the preferred one.
// content is the parsed live object, which is too large to keep but costly to parse twice.
func Read(ctx context.Context, cache *clustercache.Cache, key cluster.Key, version string) (o Object, content map[string]any, err error) {
	o.Health.Status = health.Unknown
	kind := key.GroupKind().WithVersion(version)
	if o.Type, err = cache.Client.Type(ctx, kind); err != nil {
		return o, nil, err
	}
	if o.Type.Namespaced != (key.Namespace != "") {
		return o, nil, errors.New("its kind turned out to have another scope")
	}
	o.Live, err = cache.Observer.Get(ctx, o.Type, key)
	if apierrors.IsNotFound(err) {
		// The kind's CRD has gone, or has just come back.
		if _, gone := cache.Client.TypeSince(ctx, kind, time.Now().Add(-backoff.First)); gone != nil {
			return o, nil, gone
		}
		cache.Observer.Relist(o.Type, key.Namespace)
		o.Live, err = cache.Observer.Get(ctx, o.Type, key)
	}
	switch {
	case err != nil:
		return o, nil, err
	case o.Live == nil:
		o.Health.Status = health.Missing
		return o, nil, nil
	}
	content = o.Live.Content()
	o.Health, o.WorkloadProblem, o.LacksPods = health.Of(content), failedCreate(key, content), health.LacksPods(content)
	return o, content, nil
}

func failedCreate(key cluster.Key, live map[string]any) *fault.Error {
	found, _ := fields.Get(live, fields.Named("status", "conditions"))
	conditions, _ := found.([]any)
	for _, entry := range conditions {
		condition, _ := entry.(map[string]any)
		if message, _ := condition["message"].(string); condition["type"] == "ReplicaFailure" && condition["status"] == "True" {
			return diagnose.Message(message, key)
		}
	}
	return nil
}
