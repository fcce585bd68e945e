package reconcile

import (
	"cmp"
	"slices"

	"github.com/reconsole/reconsole/internal/fault"
)

// condition is one way in which an app as a whole can be failing.
type condition int

// If two conditions are in the same phase, the earlier one is shown.
const (
	readHung condition = iota
	compareHung
	readFailed
	// recordUnusable is also set when the custom resource of another controller's app cannot be read.
	recordUnusable
	// resolveFailed says that the rendered objects could not be given their keys.
	resolveFailed
	// rulesInvalid says that an ignore rule does not compile. Without the rule, a sync could overwrite what it protects.
	rulesInvalid
	// claimFailed says that this process cannot become the app's holder.
	claimFailed
	// syncFailed is shown only while something is still wrong with the app's objects.
	syncFailed
	conditionCount
)

// conditions has the problem of each condition that is true, and nil for the others.
type conditions [conditionCount]*fault.Error

// blocking is the first condition under which nothing at all may be applied.
func (c *conditions) blocking() *fault.Error {
	return cmp.Or(c[readFailed], c[recordUnusable], c[resolveFailed], c[rulesInvalid])
}

// noDiff is the first condition under which the source cannot be compared.
func (c *conditions) noDiff() *fault.Error {
	return cmp.Or(c[readFailed], c[resolveFailed], c[rulesInvalid])
}

// standing lists the conditions that are shown whatever state the objects are in. Some are nil.
func (c *conditions) standing() []*fault.Error { return slices.Clone(c[:syncFailed]) }
