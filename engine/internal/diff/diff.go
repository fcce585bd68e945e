// Package diff compares one desired object with the live one. It gives each differing field a Fate, and builds the
// apply that follows from the fates. The order of calls is Prepare, Compare, Write.
//
// It takes values and returns values. It must not call a cluster except through the DryRun that it is given, keep
// state between comparisons, or decide whether a sync happens.
package diff

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/ignore"
)

// Fate says what will happen to a differing field.
type Fate string

// The fates.
const (
	Change   Fate = "change"
	Revert   Fate = "revert"
	Conflict Fate = "conflict"
	Stay     Fate = "stay"
	Ignored  Fate = "ignored"
	Unknown  Fate = "unknown"
)

// OutOfSync reports whether a field with this fate makes its object out of sync.
func (f Fate) OutOfSync() bool { return f == Change || f == Revert || f == Conflict }

// Field is one field that differs. Its values are not masked, even for a Secret.
type Field struct {
	Path          fields.Path
	ID            fields.ID
	Live, Desired any
	Owners        fields.Claims
	Fate          Fate
	Autoscaled    bool
	// Caveat says why a field stays, where its owners do not.
	Caveat string
}

// Input is all that a comparison depends on.
type Input struct {
	Key  cluster.Key
	Type cluster.Type
	// Schema is the zero value where the cluster publishes none.
	Schema typed.ParseableType
	// Desired is the manifest. The comparison changes it, so pass a copy.
	Desired map[string]any
	// Live is nil for an object that does not exist.
	Live *cluster.Object
	// Content is Live.Content(), if the caller has parsed that already. The comparison changes it.
	Content map[string]any
	Manager string
	// Record is the value of the annotation that names the app.
	Record string
	// Replaced says that this source was applied before, and that someone has since replaced the object and so removed
	// our annotations. `kubectl replace` does that.
	Replaced bool
	// Revised says that the record has another manifest as the last one applied.
	Revised bool
	// Unstable says that the source renders the object differently each time, perhaps in another order.
	Unstable bool
	Rules    []*ignore.Compiled
	// Autoscaled says that an autoscaler targets the object. AutoscalersUnknown says that autoscalers cannot be
	// listed; the owners of spec.replicas then show whether there is one.
	Autoscaled, AutoscalersUnknown bool
	IncludeWebhooks                bool
	// Relabel must be copied from the Result whose fields are passed to Write.
	Relabel bool
	// ApplySemantics is set only when Manager is another controller, such as Argo CD.
	ApplySemantics *ApplySemantics
}

// Request is a dry run: an apply of Config, or Patch where that is not nil.
type Request struct {
	Config map[string]any
	Patch  Patch
}

// DryRun asks the server what a write would store.
type DryRun func(ctx context.Context, request Request) (map[string]any, error)

// Result is what Compare found.
type Result struct {
	Fields []Field
	// OwnershipOnly says that an apply is due even if no field differs: to adopt
	// the object, or to record a source that has changed without effect.
	OwnershipOnly bool
	// Relabel says that managedFields entries of an older API version make the server refuse the apply. Write then
	// moves them to the present version first.
	Relabel bool
	// Immutable is a differing field that no write can change, although the server accepts the write.
	Immutable fields.Path
}

// Comparison has the desired and the live version of one object, each split into fields.
type Comparison struct {
	Input
	shape   fields.Shape
	desired *fields.Tree
	live    *fields.Tree
	claims  fields.Claims
	source  sourceDigests
	last    applied
	// nulls are those of the manifest that are applied but not compared.
	nulls []fields.Path
	// deferredNulls are those that wait for the next change of the manifest.
	deferredNulls []fields.ID
	// owned has the fields that our manager owns. adopted has those that it takes over from client-side apply, or that
	// the controller removes whoever owns them.
	owned, adopted *fieldpath.Set
	// base is the manifest that a full sync applies: the desired object, with the live value in each field that no
	// sync may change. preserved has the IDs of those fields.
	base      map[string]any
	preserved map[fields.ID]bool
	// kept are the fields that base has from the live object: by a rule, or by a three-way merge.
	kept      []Field
	isIgnored func(*fields.Node) bool
}

// Prepare does all the work that needs no request.
func Prepare(in Input) (*Comparison, error) {
	c := &Comparison{Input: in, shape: fields.ShapeOf(in.Schema), preserved: map[fields.ID]bool{}}
	if in.ApplySemantics != nil && in.ApplySemantics.ClientSide {
		c.shape = c.shape.PruningNulls()
	}
	c.nulls = fields.DroppedNulls(in.Desired, c.shape)
	sentNulls := c.sentNulls()
	normalize(in.Desired, in.Key, in.Type, c.shape)
	c.desired = c.flatten(in.Desired)
	c.source = c.digests()
	c.base = runtime.DeepCopyJSON(in.Desired)
	if in.Live == nil {
		return c, nil
	}
	var err error
	if c.claims, err = fields.ParseClaims(in.Live.JSON); err != nil {
		return nil, err
	}
	live := in.Content
	if live == nil {
		live = in.Live.Content()
	}
	fields.Remove(live, managedFieldsPath)
	c.last = parseApplied(annotation(live, cluster.AnnotationApplied))
	c.deferNulls()
	c.live = c.flatten(live)
	c.owned = fieldpath.NewSet()
	for _, claim := range c.claims.Where(c.isOwnApply) {
		c.owned = c.owned.Union(claim.Fields)
	}
	c.readApplied()
	removals := c.removals(sentNulls)
	c.adopted = c.adoptable().Union(c.removedByController(removals))
	if err := c.preserveIgnored(); err != nil {
		return nil, err
	}
	c.kept = append(c.kept, c.mergeAtomicMaps(removals)...)
	c.preserveAutoscaledReplicas()
	c.keepLiveOrder()
	return c, nil
}

// Shape is the object's schema.
func (c *Comparison) Shape() fields.Shape { return c.shape }

func (c *Comparison) isOwnApply(claim *fields.Claim) bool {
	return claim.Manager == c.Manager && claim.Applied() && claim.Subresource == ""
}

// otherOwners returns the claims of other managers on a field.
func (c *Comparison) otherOwners(path fields.Path) fields.Claims {
	return c.claims.On(path).Where(func(claim *fields.Claim) bool { return !c.isOwnApply(claim) })
}

func (c *Comparison) isSecretKey(path fields.Path) bool {
	return c.Key.Is("", "Secret") && len(path) == 2 && fields.LastName(path[:1]) == "data"
}

// writers returns the claims on a field. For a key of a Secret's data it adds the claims on that key in stringData,
// because the server does not move ownership along with the value.
func (c *Comparison) writers(path fields.Path) fields.Claims {
	if !c.isSecretKey(path) {
		return c.claims.On(path)
	}
	plain := fields.Named("stringData", fields.LastName(path))
	return slices.Concat(c.claims.On(plain).Where(func(claim *fields.Claim) bool { return !claim.Fields.Has(path) }), c.claims.On(path))
}

func (c *Comparison) otherWriters(path fields.Path) fields.Claims {
	return c.writers(path).Where(func(claim *fields.Claim) bool { return !c.isOwnApply(claim) })
}

// stillOurs reports whether we applied the present source value of a leaf, and still own it.
func (c *Comparison) stillOurs(leaf *fields.Node) bool {
	return c.last.state(leaf.ID) == appliedExactly && c.owned.Has(leaf.Path)
}

// untouched reports whether neither the source nor anybody in the cluster has changed a leaf since we applied it.
// Whoever changes a value becomes its owner. So if we still own a leaf that differs, the server or a webhook rewrote
// it.
// A Secret's key is the exception: an apply of stringData changes its value and not its owner.
func (c *Comparison) untouched(leaf *fields.Node) bool {
	return c.stillOurs(leaf) && (!c.isSecretKey(leaf.Path) || fields.Alike(leaf.ID, c.desired, c.live))
}

// Compare finds the differing fields of an object that exists. It predicts the apply by dryRun, or by a local merge if
// that is nil. It skips the prediction when neither side has changed since the last apply, unless always is set.
func (c *Comparison) Compare(ctx context.Context, dryRun DryRun, always bool) (Result, error) {
	config := c.flatten(c.base)
	takeover, displaced := c.takeover(config)
	var differing []Field
	orders := c.reordered()
	reorders := slices.ContainsFunc(orders, func(order Field) bool { return order.Fate.OutOfSync() })
	if always || c.IncludeWebhooks || reorders || !c.provenUnchanged(config, takeover) {
		predicted, err := c.predict(ctx, dryRun, takeover)
		if c.blockedByOldClaims(err) {
			c.Relabel = true
			predicted, err = c.predict(ctx, dryRun, takeover)
		}
		if err != nil {
			return Result{}, err
		}
		p := prediction{c, config, c.flatten(predicted), takeover, dryRun == nil}
		differing, orders = p.differences(), slices.DeleteFunc(orders, p.undoneByWebhook)
		c.changeWholeUnits(differing)
		shareFates(differing, displaced)
	}
	differing = append(differing, orders...)
	// Where no orders are recorded, only Revised tells of a new one. The record must not move on before that is applied.
	unrecorded := !c.last.members[ordersMark] && slices.ContainsFunc(orders, func(order Field) bool {
		return order.Fate == Change && !orderMatters(c.desired.Node(fields.IDOf(order.Path)))
	})
	result := Result{Relabel: c.Relabel, OwnershipOnly: c.Record != "" && (c.Live.Record != c.Record || c.last.stale || unrecorded)}
	if c.dropsHeadless() {
		differing, result.Immutable = append(differing, c.field(c.live.Leaf(fields.IDOf(clusterIPPath)), Change)), clusterIPPath
	}
	result.Fields = c.forDisplay(slices.Concat(differing, c.kept, c.additions(differing)))
	return result, nil
}

// provenUnchanged reports whether managedFields and the annotation alone show that an apply of config would change
// nothing.
func (c *Comparison) provenUnchanged(config *fields.Tree, takeover *fieldpath.Set) bool {
	inDoubt := func(leaf *fields.Node) bool {
		if leaf.IsKey || c.preserved[leaf.ID] {
			return !fields.Alike(leaf.ID, config, c.live)
		}
		return !c.untouched(leaf)
	}
	dropped := func(path fields.Path) bool {
		return !fields.Has(config.Root, path) && !c.hidden(fields.IDOf(path)) && !slices.ContainsFunc(c.nulls, path.Equals)
	}
	return !c.last.stale && takeover.Empty() &&
		!slices.ContainsFunc(config.Leaves, inDoubt) && !slices.ContainsFunc(fields.Paths(c.owned.Leaves()), dropped)
}
