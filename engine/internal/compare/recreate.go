package compare

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/internal/fault"
)

// reviewForRecreation decides whether a new object would be accepted where its update is refused. The cause of the
// problem that it returns is Immutable only then. refusal is the server's answer to the dry run, if that gave the problem.
//
// A CustomResourceDefinition words its own rules, so the message cannot tell one that forbids a change from one that
// forbids a value. A dry run of the creation can.
func (c *Comparer) reviewForRecreation(ctx context.Context, in Inputs, r *Result, comparison *diff.Comparison, problem *fault.Error, refusal error) *fault.Error {
	byOwnRule := problem.Cause == fault.Validation && apierrors.IsInvalid(refusal) && comparison.Shape().Custom()
	if problem.Cause != fault.Immutable && !byOwnRule {
		return problem
	}
	// The server checks last that the name is free, so that error means success here.
	_, err := c.Cache.Client.Create(ctx, r.Type, r.Key.Namespace, comparison.Creation(), cluster.WriteOptions{Manager: c.Semantics.Manager(), DryRun: true})
	if err == nil || apierrors.IsAlreadyExists(err) {
		immutable := *problem
		immutable.Cause = fault.Immutable
		return &immutable
	}
	refused := c.Explain(ctx, in, r, err, fault.Diff)
	switch refused.Cause {
	case fault.RBAC:
		// Whoever syncs may have more rights, and tries the creation again before deleting.
		return problem
	case fault.Immutable:
		// A rule that refuses a new object is about the value, whatever it says.
		refused.Cause, refused.Remedy = fault.Validation, "Correct what the message names in the source."
	}
	return refused
}
