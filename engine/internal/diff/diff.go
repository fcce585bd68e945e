// Package diff compares one desired object with its live twin, gives each
// differing field a fate, and builds the apply that follows from them.
package diff

import (
	"context"
	"encoding/json"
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
)

// OutOfSync reports whether a field with this fate makes its object out of sync.
func (f Fate) OutOfSync() bool { return f == Change || f == Revert || f == Conflict }

// Field is one difference. Its values are in the clear.
type Field struct {
	Path          fields.Path
	ID            fields.ID
	Live, Desired any
	Owners        fields.Claims
	Fate          Fate
	Autoscaled    bool
}

// Input is all that a comparison depends on.
type Input struct {
	Key  cluster.Key
	Type cluster.Type
	// Schema is the zero value where the cluster publishes none.
	Schema typed.ParseableType
	// Desired is the manifest; the comparison takes it over.
	Desired map[string]any
	// Live is nil for an object that does not exist.
	Live *cluster.Object
	// Content, when set, is Live's, which the comparison takes over instead of parsing it again.
	Content map[string]any
	Manager string
	// Record is the value of the annotation that names the app.
	Record string
	// Replaced says that this very source was applied, and someone has since replaced the object, annotations and all.
	Replaced bool
	Rules    []*ignore.Compiled
	// Autoscaled says that an autoscaler targets the object. With
	// AutoscalersUnknown that is told from who owns the replicas.
	Autoscaled, AutoscalersUnknown bool
	IncludeWebhooks                bool
	// Relabel repeats that of the Result on which a Write rests.
	Relabel bool
	// Habits is set where Manager is another controller.
	Habits *Habits
}

// Request is a dry run: an apply of Config, or the merge patch MergePatch where that is set.
type Request struct {
	Config     map[string]any
	MergePatch json.RawMessage
}

// DryRun asks the server what a write would store.
type DryRun func(ctx context.Context, request Request) (map[string]any, error)

// Result is a comparison's verdict.
type Result struct {
	Fields []Field
	// OwnershipOnly says that an apply is due even if no field differs: to adopt
	// the object, or to record a source that has changed without effect.
	OwnershipOnly bool
	// Relabel says that claims made in another API version block an apply, and must first be moved to the present one.
	Relabel bool
}

// Comparison is one object taken apart on both sides.
type Comparison struct {
	Input
	shape   fields.Shape
	desired *fields.Tree
	live    *fields.Tree
	claims  fields.Claims
	source  sourceDigests
	last    applied
	// mine is what our manager owns, and adopted what it takes over from client-side apply.
	mine, adopted *fieldpath.Set
	// base is the desired object with what no sync may touch left as it is live.
	base    map[string]any
	held    map[fields.ID]bool
	ignored []Field
	covers  func(*fields.Node) bool
}

// Prepare does all the work that needs no request.
func Prepare(in Input) (*Comparison, error) {
	c := &Comparison{Input: in, shape: fields.ShapeOf(in.Schema), held: map[fields.ID]bool{}}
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
	c.live = c.flatten(live)
	c.mine = fieldpath.NewSet()
	for _, claim := range c.claims.Where(c.isMine) {
		c.mine = c.mine.Union(claim.Fields)
	}
	c.readApplied()
	c.adopted = c.adoptable().Union(c.overruled())
	if err := c.holdIgnored(); err != nil {
		return nil, err
	}
	c.holdHandedOverReplicas()
	c.keepLiveOrder()
	return c, nil
}

// Shape is the object's schema.
func (c *Comparison) Shape() fields.Shape { return c.shape }

func (c *Comparison) isMine(claim *fields.Claim) bool {
	return claim.Manager == c.Manager && claim.Applied() && claim.Subresource == ""
}

// others are the claims on a field but our own.
func (c *Comparison) others(path fields.Path) fields.Claims {
	return c.claims.On(path).Where(func(claim *fields.Claim) bool { return !c.isMine(claim) })
}

func (c *Comparison) isSecretKey(path fields.Path) bool {
	return c.Key.Is("", "Secret") && len(path) == 2 && fields.LastName(path[:1]) == "data"
}

// writers are the claims on a field, and those of whoever has applied a Secret's key as stringData.
func (c *Comparison) writers(path fields.Path) fields.Claims {
	if !c.isSecretKey(path) {
		return c.claims.On(path)
	}
	plain := fields.Named("stringData", fields.LastName(path))
	return slices.Concat(c.claims.On(plain).Where(func(claim *fields.Claim) bool { return !claim.Fields.Has(path) }), c.claims.On(path))
}

func (c *Comparison) otherWriters(path fields.Path) fields.Claims {
	return c.writers(path).Where(func(claim *fields.Claim) bool { return !c.isMine(claim) })
}

func (c *Comparison) stillOurs(leaf *fields.Node) bool {
	return c.last.state(leaf.ID) == appliedExactly && c.mine.Has(leaf.Path)
}

// untouched reports whether neither side has changed a desired leaf since it
// was applied. Whoever changes a value takes it from us, so what still differs
// then comes from the server's normalising or from a webhook. Only an apply of
// stringData changes a value and takes nothing.
func (c *Comparison) untouched(leaf *fields.Node) bool {
	return c.stillOurs(leaf) && (!c.isSecretKey(leaf.Path) || fields.Alike(leaf.ID, c.desired, c.live))
}

// Compare finds the differing fields of an object that exists. Without dryRun
// it merges locally. An object that is known to be unchanged on both sides needs
// neither, unless always is set.
func (c *Comparison) Compare(ctx context.Context, dryRun DryRun, always bool) (Result, error) {
	config := c.flatten(c.base)
	takeover, strays := c.takeover(config)
	var differing []Field
	if always || c.IncludeWebhooks || !c.proven(config, takeover) {
		predicted, err := c.predict(ctx, dryRun, takeover)
		if c.blockedByOldClaims(err) {
			c.Relabel = true
			predicted, err = c.predict(ctx, dryRun, takeover)
		}
		if err != nil {
			return Result{}, err
		}
		differing = prediction{c, config, c.flatten(predicted), takeover, dryRun == nil}.differences()
		c.changeWholeUnits(differing)
		shareFates(differing, strays)
	}
	differing = append(differing, c.reordered()...)
	result := Result{Fields: c.present(slices.Concat(differing, c.ignored, c.additions(differing))), Relabel: c.Relabel}
	result.OwnershipOnly = c.Record != "" && (c.Live.Record != c.Record || c.last.stale)
	return result, nil
}

// proven reports whether managedFields and the annotation alone show that an apply of config would change nothing.
func (c *Comparison) proven(config *fields.Tree, takeover *fieldpath.Set) bool {
	inDoubt := func(leaf *fields.Node) bool {
		if leaf.IsKey || c.held[leaf.ID] {
			return !fields.Alike(leaf.ID, config, c.live)
		}
		return !c.untouched(leaf)
	}
	dropped := func(path fields.Path) bool { return !fields.Has(config.Root, path) && !c.hidden(fields.IDOf(path)) }
	return !c.last.stale && takeover.Empty() &&
		!slices.ContainsFunc(config.Leaves, inDoubt) && !slices.ContainsFunc(fields.Paths(c.mine.Leaves()), dropped)
}
