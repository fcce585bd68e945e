package compare

import (
	"crypto/sha256"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/diff"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/managers"
	"github.com/reconsole/reconsole/engine/internal/observe"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// Inputs are all that results and plans rest on, taken at one moment. Nothing that they point to is ever changed.
type Inputs struct {
	Definition *definition.App
	// Desired is nil until the source has been read.
	Desired *desired.State
	// NoSource says that Desired is nil because the source cannot be had, and not because it is still being read.
	NoSource bool
	// Record is record.None if the app has none.
	Record *record.Record
	Rules  []*ignore.Compiled
	// Creating says that an automatic sync is about to create whatever is absent. A dry run of that would be wasted.
	Creating bool
}

// SupersedesFailure reports whether the source has moved on from a revision that was attempted and never applied.
func (in Inputs) SupersedesFailure() bool {
	return in.Record.LastAttempted != in.Record.LastApplied && !in.Desired.Is(in.Record.LastAttempted)
}

// SyncPolicy is the definition that automatic writes follow. If another process may make them, it is the one in the record.
func (in Inputs) SyncPolicy(byAnotherProcess bool) *definition.App {
	if byAnotherProcess && in.Record.Definition != nil {
		return in.Record.Definition
	}
	return in.Definition
}

// IgnoreRules are the definition's rules and the record's.
func (in Inputs) IgnoreRules() []ignore.Rule {
	return slices.Concat(in.Definition.Ignore, in.Record.Rules)
}

// Result is what the observe and diff phases have found for one object. It is never changed once it is stored.
type Result struct {
	Key cluster.Key
	// Manifest is nil for an object that only the inventory has.
	Manifest *desired.Manifest
	observe.Object
	Finding
	Fingerprint Fingerprint
	// Autoscaler is the one that targets the object, and Fight its fight with the controller that applies the app.
	Autoscaler managers.Autoscaler
	Fight      *api.Fight
	// Owner is another app that holds the object. Only a person may take the object from it.
	Owner string
	// Caveats say what another controller does with a fate, where the fate alone would mislead.
	Caveats map[diff.Fate]string
	// Kept says why the loop may keep a field that its fate would have it write. That is so for generated values.
	Kept map[fields.ID]string
	// Warnings are the server's, from its last answer about the object.
	Warnings []string
	// Prune is set for an object that only the inventory has.
	Prune prune.Decision
}

// Finding is the diff's part of a Result. It is reused for as long as the Fingerprint stays the same.
type Finding struct {
	Action  api.Change
	Method  api.Method
	Diff    diff.Result
	Problem *fault.Error
	Note    string
	// Unknown has the paths of the values that could not be compared.
	Unknown []string
	// Recreate says that an immutable field differs, and that the source allows deleting the object.
	Recreate bool
}

// Fingerprint identifies everything that a Finding depends on.
type Fingerprint struct {
	// Content is a hash of the live object without its status.
	Content [sha256.Size]byte
	// Autoscaler names the HorizontalPodAutoscaler that scales the object.
	Autoscaler string

	source [sha256.Size]byte
	// rules is the first of the compiled rules. One pointer identifies them all, since any change compiles them all anew.
	rules                 *ignore.Compiled
	autoscalersUnknown    bool
	webhooks, mayRecreate bool
	creating, replaced    bool
}

// Expired returns a copy whose Finding will not be reused.
func (r *Result) Expired() *Result {
	expired := *r
	expired.Fingerprint = Fingerprint{}
	return &expired
}

// InSync reports whether no sync has anything to do with the object.
func (r *Result) InSync() bool {
	return r.Action == api.None && r.Problem == nil && !r.Diff.OwnershipOnly && r.Manifest != nil && !r.Terminating()
}

// Terminating reports whether the object has been deleted, and is not gone yet.
func (r *Result) Terminating() bool { return r.Live != nil && r.Live.Terminating }

// Gone reports whether the object has left the app, and only the inventory still lists it.
func (r *Result) Gone() bool { return r.Prune.Answer == prune.Forget }

// Has reports whether any field has this fate.
func (r *Result) Has(fate diff.Fate) bool {
	return slices.ContainsFunc(r.Diff.Fields, func(field diff.Field) bool { return field.Fate == fate })
}

// WithFate lists the fields that have this fate.
func (r *Result) WithFate(fate diff.Fate) []diff.Field {
	return slices.DeleteFunc(slices.Clone(r.Diff.Fields), func(field diff.Field) bool { return field.Fate != fate })
}

// Field finds a differing field by its spelt path.
func (r *Result) Field(path string) (diff.Field, error) {
	for _, field := range r.Diff.Fields {
		if field.Path.String() == path {
			return field, nil
		}
	}
	return diff.Field{}, api.Refusal("`reconsole diff` lists the fields that do.", "%s does not differ in %s", r.Key, path)
}

// FindPath turns a spelt path back into a path, with the field's owners. It looks among
// the differing fields, and then among all that any manager owns. The path is nil if neither has it, or r is nil.
func (r *Result) FindPath(spelt string) (fields.Path, fields.Claims) {
	if r == nil {
		return nil, nil
	}
	if field, err := r.Field(spelt); err == nil {
		return field.Path, field.Owners
	}
	if r.Live == nil {
		return nil, nil
	}
	claims, _ := fields.ParseClaims(r.Live.JSON)
	for _, claim := range claims {
		for _, path := range fields.Paths(claim.Fields) {
			for depth := len(path); depth > 0; depth-- {
				if path[:depth].String() == spelt {
					return path[:depth].Copy(), claims.On(path[:depth])
				}
			}
		}
	}
	return nil, nil
}

// DeletedByHand reports whether the object has been applied, is still in the source, and is gone.
func (r *Result) DeletedByHand(stored *record.Record) bool {
	item := stored.Inventory[r.Key]
	return r.Action == api.Create && item.Digest != "" && !item.Retired && r.Key.GroupKind() != kinds.Job
}

// Replaceable lists the added fields that Replace=true removes.
// Finalizers and owner references stay, since controllers clean up by those. So do autoscaled replicas,
// and a field with a caveat, which nobody is known to have added.
func (r *Result) Replaceable() []diff.Field {
	return slices.DeleteFunc(r.WithFate(diff.Stay), func(field diff.Field) bool {
		return field.Autoscaled || field.Caveat != "" || field.ID.Under(fields.IDOf(fields.Named("metadata", "finalizers"))) || field.ID.Under(fields.IDOf(fields.Named("metadata", "ownerReferences")))
	})
}

func (r *Result) fail(problem *fault.Error) *Result {
	r.Action, r.Problem = api.ChangeUnknown, problem
	return r
}
