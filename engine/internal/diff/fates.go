package diff

import (
	"cmp"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// prediction is what a forced apply of config would make of the live object.
type prediction struct {
	*Comparison
	config, after *fields.Tree
	takeover      *fieldpath.Set
	// local says that after is our own merge, which the server has not normalised.
	local bool
}

// differences lists the fields that the apply would change.
func (p prediction) differences() []Field {
	var found, consequences []Field
	for _, node := range p.changed() {
		wanted := p.config.Node(node.ID)
		isLive, remains := p.live.Node(node.ID) != nil, p.after.Node(node.ID) != nil
		switch {
		case wanted != nil:
			// The source sets this field. If the live value matches it, or nobody has touched it, the difference comes
			// from a webhook.
			if p.showsWebhooks() || (p.touched(wanted) && !fields.Alike(node.ID, p.live, p.config)) {
				found = append(found, p.difference(node, p.fate(node)))
			}
		case isLive && (p.owned.Has(node.Path) || p.adopted.Has(node.Path) || (p.takeover.Has(node.Path) && (remains || !node.IsDefault()))):
			found = append(found, p.difference(node, p.fate(node)))
		case remains && p.showsWebhooks() && !p.after.Node(node.ID).IsDefault():
			found = append(found, p.difference(node, Change))
		case isLive && !remains && !node.IsDefault():
			consequences = append(consequences, p.difference(node, Change))
		}
	}
	// A consequence is a field that disappears because of another change, such as a default in a removed item. It is
	// shown only beside such a change.
	if len(found) == 0 && !p.showsWebhooks() {
		return nil
	}
	for i := range consequences {
		consequences[i].Fate = p.fateOfCause(consequences[i], found)
	}
	return append(found, consequences...)
}

// touched reports whether the source or somebody else has changed a leaf. Without a dry run, a webhook's rewrite of a
// Secret's key looks like an edit. It then counts as an edit only if another manager has written the key.
func (p prediction) touched(leaf *fields.Node) bool {
	if p.local && p.isSecretKey(leaf.Path) {
		return !p.stillOurs(leaf) || len(p.otherWriters(leaf.Path)) > 0
	}
	return !p.untouched(leaf)
}

// fateOfCause gives a consequence the fate of the fields that cause it. For example, a node port that goes because a
// Service's type is reverted is a revert too. As a change it would remain after every sync with self-heal off.
func (p prediction) fateOfCause(consequence Field, causes []Field) Fate {
	retyped := slices.IndexFunc(causes, func(cause Field) bool { return cause.ID == serviceTypeID })
	switch {
	case retyped >= 0 && p.Key.Is("", "Service") && fields.Has(p.after.Root, consequence.Path[:len(consequence.Path)-1]):
		return causes[retyped].Fate
	case len(causes) > 0 && !slices.ContainsFunc(causes, func(cause Field) bool { return cause.Fate == Change }):
		return causes[0].Fate
	}
	return Change
}

func (p prediction) showsWebhooks() bool { return p.IncludeWebhooks && !p.local }

// changed lists the leaves that are not the same after the apply. A section that
// was applied empty counts as one, although the server may have filled it with defaults.
func (p prediction) changed() []*fields.Node {
	appliedWhole := p.owned.Leaves()
	sections := slices.DeleteFunc(slices.Clone(p.live.Branches), func(section *fields.Node) bool { return !appliedWhole.Has(section.Path) })
	same := fields.Identical
	if p.local {
		same = fields.Alike
	}
	seen := map[fields.ID]bool{}
	return slices.DeleteFunc(slices.Concat(p.live.Leaves, sections, p.after.Leaves, p.config.Leaves), func(node *fields.Node) bool {
		repeated := seen[node.ID]
		seen[node.ID] = true
		return repeated || same(node.ID, p.live, p.after)
	})
}

func (p prediction) difference(node *fields.Node, fate Fate) Field {
	field := p.field(node, fate)
	// The server leaves out a zero that the source spells, and a local merge leaves out defaults.
	if after := cmp.Or(p.after.Node(node.ID), p.config.Leaf(node.ID)); after != nil {
		if field.Desired = after.Value; p.local {
			field.Desired = fields.WithDefaultsOf(after.Value, field.Live, after.Shape)
		}
	} else if p.local && fields.Has(p.after.Root, node.Path[:len(node.Path)-1]) {
		field.Desired = node.Default()
	}
	return field
}

func (c *Comparison) field(node *fields.Node, fate Fate) Field {
	field := Field{Path: node.Path, ID: node.ID, Owners: c.writers(node.Path), Fate: fate, Autoscaled: node.ID == replicasID && c.autoscaled()}
	if live := c.live.Node(node.ID); live != nil {
		field.Live = live.Value
	}
	return field
}

func (c *Comparison) fate(leaf *fields.Node) Fate {
	otherOwners := c.otherOwners(leaf.Path)
	state := c.last.state(leaf.ID)
	if c.desired.Leaf(leaf.ID) == nil && c.desired.Node(leaf.ID) != nil {
		// A single value stands where the source has a section.
		for _, entry := range c.desired.Under(leaf.ID) {
			state = c.last.state(entry.ID)
		}
	}
	switch {
	case leaf.ID == replicasID && c.autoscaled(),
		slices.ContainsFunc(otherOwners, func(claim *fields.Claim) bool { return claim.Applied() && !claim.ByKubectl() }):
		return Conflict
	case state == appliedExactly, state == keptLive:
		return Revert
	case state == unsure && len(otherOwners) > 0:
		// In doubt, protect the hand edit: self-heal off then leaves it alone.
		return Revert
	}
	return Change
}

// byControlPlane reports whether a claim comes from Kubernetes itself, or is about status.
func byControlPlane(claim *fields.Claim) bool {
	return claim.Subresource == "status" || claim.Subresource == "binding" ||
		slices.Contains([]string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "k3s"}, claim.Manager)
}

// serverAdded are fields that the server adds to a Namespace or a DaemonSet. managedFields credits them to whoever
// created the object.
var serverAdded = []fields.ID{
	fields.IDOf(fields.Named("metadata", "labels", "kubernetes.io/metadata.name")),
	fields.IDOf(annotationPath("deprecated.daemonset.template.generation")),
}

// additions lists what the source does not set and no sync removes: what others have set, and what a new object would lack.
func (c *Comparison) additions(differing []Field) []Field {
	listed := map[fields.ID]bool{}
	for _, field := range differing {
		listed[field.ID] = true
	}
	var found []Field
	for _, leaf := range c.live.Leaves {
		if c.desired.Leaf(leaf.ID) != nil || listed[leaf.ID] || c.preserved[leaf.ID] || leaf.ID.Under(statusID) {
			continue
		}
		caveat, stays := c.stays(leaf)
		if !stays {
			continue
		}
		field := c.field(leaf, Ignored)
		if !c.isIgnored(leaf) {
			field.Fate, field.Caveat = Stay, caveat
		}
		found = append(found, field)
	}
	return found
}

// stays reports whether a live field that the source lacks and the apply leaves is worth showing.
func (c *Comparison) stays(leaf *fields.Node) (caveat string, shown bool) {
	if leaf.Value != nil && slices.ContainsFunc(c.deferredNulls, leaf.ID.Under) {
		return "null in the source, which is applied when this manifest next changes", true
	}
	writers := c.otherWriters(leaf.Path)
	if len(writers) == 0 {
		caveat = c.unlikeNew(leaf)
		return caveat, caveat != ""
	}
	owners := writers.Where(func(claim *fields.Claim) bool {
		return !byControlPlane(claim) && (c.adopted.Empty() || !c.clientSide(claim))
	})
	switch {
	case len(owners) == 0, leaf.IsDefault(), slices.Contains(serverAdded, leaf.ID):
		return "", false
	case !c.owned.Has(leaf.Path):
		return "", true
	}
	// A section that we applied empty is not dropped if the source now fills it.
	return "dropped from the source, but " + owners[0].Manager + " keeps it", c.desired.Node(leaf.ID) == nil
}

// forDisplay sorts the fields and drops two kinds that say nothing new: the entries of a section that differs as a
// whole, and the key of a list item whose other fields are listed.
func (c *Comparison) forDisplay(all []Field) []Field {
	type place struct {
		id   fields.ID
		fate Fate
	}
	wholes, named := map[fields.ID]bool{}, map[place]bool{}
	for _, field := range all {
		wholes[field.ID] = wholes[field.ID] || field.Fate.OutOfSync()
		if !c.isKey(field.ID) {
			for _, id := range field.ID.Ancestors() {
				named[place{id, field.Fate}] = true
			}
		}
	}
	all = slices.DeleteFunc(all, func(field Field) bool {
		ancestors := fields.IDOf(field.Path).Ancestors()
		if c.isKey(field.ID) && named[place{ancestors[len(ancestors)-1], field.Fate}] {
			return true
		}
		return field.Fate != Ignored && slices.ContainsFunc(ancestors, func(id fields.ID) bool { return wholes[id] })
	})
	slices.SortStableFunc(all, func(a, b Field) int { return a.Path.Compare(b.Path) })
	return all
}

func (c *Comparison) isKey(id fields.ID) bool {
	leaf := cmp.Or(c.live.Leaf(id), c.desired.Leaf(id))
	return leaf != nil && leaf.IsKey
}
