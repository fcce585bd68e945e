package inspect

import (
	"context"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// NoApp is the subject for looking at any object of a cluster, whichever app has it.
func NoApp(cache *clustercache.Cache) Subject {
	return Subject{Cache: cache, Home: cache, Objects: noObjects{}, Changes: &await.Signal{}, Record: func(context.Context) (*record.Record, error) {
		return nil, api.Refusal("Name an app.", "only an app has a timeline")
	}}
}

type noObjects struct{}

func (noObjects) View() *api.App                     { return &api.App{} }
func (noObjects) Result(cluster.Key) *compare.Result { return nil }
func (noObjects) Results() []*compare.Result         { return nil }
