package flux

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/foreign"
)

const (
	operatorGroup = "fluxcd.controlplane.io"
	// OperatorManager is the field manager with which Flux Operator applies a ResourceSet's objects.
	OperatorManager = "flux-operator"
)

// SetOf names the ResourceSet that has made an object.
func SetOf(meta foreign.Metadata) (set cluster.Key, made bool) {
	const prefix = "resourceset." + operatorGroup
	set = cluster.Key{Group: operatorGroup, Kind: "ResourceSet", Namespace: meta.Labels[prefix+"/namespace"], Name: meta.Labels[prefix+"/name"]}
	return set, set.Namespace != "" && set.Name != ""
}

// IsSet reports whether a key is that of a ResourceSet.
func IsSet(key cluster.Key) bool { return key.Is(operatorGroup, "ResourceSet") }

// StopSet is the edit that keeps a ResourceSet from writing any of its objects. Flux Operator cannot skip one of them:
// it does not read this annotation on a live object, and deletes an object whose template has it.
func StopSet(set cluster.Key) foreign.Edit {
	return foreign.Set("disabled", "metadata", "annotations", operatorGroup+"/reconcile").On(set)
}

// SetUndoes reports whether a ResourceSet may undo a change at one of these pointers of an object that it has made.
// It does so for a field that its templates set, or that kubectl has set. set is nil if it cannot be read.
func SetUndoes(set, child *cluster.Object, pointers []string) bool {
	// The server has validated them.
	claims, _ := fields.ParseClaims(child.JSON)
	claims = claims.Where(func(claim *fields.Claim) bool {
		return claim.Manager == OperatorManager || claim.ByKubectl()
	})
	content := child.Content()
	return slices.ContainsFunc(pointers, func(pointer string) bool {
		path := fields.Named(foreign.PathOf(pointer)...)
		// The operator does not take a field back while it has the template's value, so its owner proves nothing.
		return fields.Has(content, path) && (len(claims.On(path)) > 0 || set == nil || mentions(set, fields.LastName(path)))
	})
}

// mentions reports whether a set's templates or inputs have a word. They are text, which only the operator can fill in.
func mentions(set *cluster.Object, word string) bool {
	var decoded struct{ Spec json.RawMessage }
	_ = set.Decode(&decoded)
	return regexp.MustCompile(`(\W|\\[nt])` + regexp.QuoteMeta(word) + `\W`).Match(decoded.Spec)
}

// SetIsApplying reports whether a ResourceSet is in a reconciliation, which no annotation ends.
func SetIsApplying(set *cluster.Object) bool {
	return decode(set.JSON).Status.condition("Ready").Status == "Unknown"
}
