package actions

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/departure"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
)

// Steered is an ability: the app's driver knows in which ways people have taken the app off its usual course.
type Steered interface {
	Steering(context.Context, Lister) departure.Steering
}

// Lister lists a kind in a namespace, once for all the apps that ask. A kind that is not served has no objects.
type Lister func(ctx context.Context, in *reconcile.Cluster, kind schema.GroupKind, namespace string) ([]*cluster.Object, error)
