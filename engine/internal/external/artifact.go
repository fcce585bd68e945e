package external

import (
	"context"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// artifactIn lets an artifact be read through the API server of the cluster whose controller holds it. It may be nil.
func artifactIn(home *cluster.Client, a *foreign.Artifact) *sources.Artifact {
	if a == nil {
		return nil
	}
	open := func(ctx context.Context) (io.ReadCloser, error) {
		service, file, ok := a.Address()
		if !ok {
			return nil, fault.New(fault.Read, fault.Other, "", "the artifact of %s has no plain http:// URL", a.Source)
		}
		body, err := home.GetFromService(ctx, service, file)
		if err == nil {
			return body, nil
		}
		cause, remedy := fault.Network, "Check that "+service.Name+" is running in "+service.Namespace+"."
		if apierrors.IsForbidden(err) {
			cause, remedy = fault.RBAC, "Ask for get on services/proxy in "+service.Namespace+", or for get and create on pods/portforward."
		}
		return nil, fault.New(fault.Read, cause, remedy, "the artifact of %s cannot be read: %v", a.Source, err)
	}
	return &sources.Artifact{Name: a.Source.String(), Revision: a.Revision, Digest: a.Digest, Chart: a.Chart, Only: a.Only, Open: open}
}
