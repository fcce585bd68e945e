package diff

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// An apply removes only what its manager owns alone. Fields that have to go but
// are somebody else's are therefore first moved to us in managedFields, which
// changes no value; the apply then removes them together with its other changes.

// allocated are the fields that the cluster fills in for good, and that a manifest exported from it may have named.
var allocated = map[string][]string{
	"PersistentVolumeClaim": {"volumeName", "storageClassName"},
	"Service":               {"clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort"},
}

func (c *Comparison) isAllocated(path fields.Path) bool {
	return slices.Contains(allocated[c.Key.Kind], fields.LastName(path))
}

// alternatives are the built-in fields of which only one may be set.
var alternatives = map[string][]string{
	"EnvVar":                  {"value", "valueFrom"},
	"EnvVarSource":            {"configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"},
	"Probe":                   {"exec", "httpGet", "tcpSocket", "grpc"},
	"LifecycleHandler":        {"exec", "httpGet", "tcpSocket", "sleep"},
	"PodDisruptionBudgetSpec": {"minAvailable", "maxUnavailable"},
	"IngressBackend":          {"service", "resource"},
	"WebhookClientConfig":     {"url", "service"},
	"Volume": {"configMap", "secret", "emptyDir", "hostPath", "persistentVolumeClaim", "projected", "downwardAPI",
		"csi", "nfs", "ephemeral", "image"},
}

// The server keeps a copy of a Pod's account under an older name, and restores a dropped account from it.
const accountField, accountAlias = "serviceAccountName", "serviceAccount"

// stray is a live field that cannot stand beside the desired field `by`.
type stray struct{ id, by fields.ID }

func (c *Comparison) clientSide(claim *fields.Claim) bool {
	return !claim.Applied() && claim.Fields.Has(lastAppliedPath)
}

// adoptable is what client-side apply set from its manifest. The defaults that
// it also owns are left unowned: set anew they might differ, and restart Pods.
func (c *Comparison) adoptable() *fieldpath.Set {
	adopted := fieldpath.NewSet()
	var manifest map[string]any
	if c.Record == "" || c.Live.Record != "" || c.Replaced || kjson.Unmarshal([]byte(annotation(c.live.Root, LastApplied)), &manifest) != nil || manifest == nil {
		return adopted
	}
	normalize(manifest, c.Key, c.Type, c.shape)
	tree := c.flatten(manifest)
	for _, node := range slices.Concat(tree.Leaves, tree.Branches) {
		foreign := slices.ContainsFunc(c.others(node.Path), func(claim *fields.Claim) bool { return !c.clientSide(claim) })
		isItem := node.Path[len(node.Path)-1].FieldName == nil
		if !foreign && (isItem || tree.Leaf(node.ID) != nil) && !node.Empty() && !c.isAllocated(node.Path) {
			adopted.Insert(node.Path)
		}
	}
	adopted.Insert(lastAppliedPath)
	return adopted
}

// takeover is what must become ours alone before config is applied.
func (c *Comparison) takeover(config *fields.Tree) (*fieldpath.Set, []stray) {
	taken := c.adopted.Copy()
	// A field that the source drops must go even if an earlier deployment tool set the same value.
	var dropped []fields.Path
	for _, path := range fields.Paths(c.mine) {
		if id := fields.IDOf(path); !fields.Has(c.desired.Root, path) && !fields.Has(config.Root, path) && !c.hidden(id) && !c.held[id] {
			if dropped = append(dropped, path); len(c.others(path)) > 0 && c.onlyPredecessors(path) && !c.isAllocated(path) {
				taken.Insert(path)
			}
		}
	}
	for _, path := range c.leftovers(config, dropped) {
		taken.Insert(path)
	}
	var strays []stray
	for _, section := range config.Branches {
		candidates := c.displacedPorts(config, section)
		for name, by := range c.excluded(section) {
			candidates = append(candidates, stray{fields.IDOf(fields.Field(section.Path, name)), fields.IDOf(fields.Field(section.Path, by))})
		}
		for _, stray := range candidates {
			leaves := c.live.Under(stray.id)
			if len(leaves) == 0 || slices.ContainsFunc(leaves, c.covers) {
				continue
			}
			strays = append(strays, stray)
			for _, node := range slices.Concat(leaves, c.live.Branches) {
				if node.ID.Under(stray.id) {
					taken.Insert(node.Path)
				}
			}
		}
	}
	return taken, strays
}

// displacedPorts finds the live ports that cannot stand beside a desired one. A port's
// number is its key, so whoever edits that makes another item, with the old one's name.
func (c *Comparison) displacedPorts(config *fields.Tree, port *fields.Node) []stray {
	kind := port.Shape.BuiltIn()
	if kind != "ServicePort" && kind != "ContainerPort" {
		return nil
	}
	wanted, _ := port.Value.(map[string]any)
	list := fields.IDOf(port.Path[:len(port.Path)-1])
	var strays []stray
	for _, item := range c.live.Branches {
		if len(item.Path) != len(port.Path) || !item.ID.Under(list) || config.Node(item.ID) != nil || c.desired.Node(item.ID) != nil || len(c.others(item.Path)) == 0 {
			continue
		}
		live, _ := item.Value.(map[string]any)
		wantedName, _ := wanted["name"].(string)
		liveName, _ := live["name"].(string)
		// Of a Service's ports, only a sole one may lack a name.
		nameless := kind == "ServicePort" && c.live.Node(port.ID) == nil && (wantedName == "" || liveName == "")
		if nameless || (wantedName != "" && wantedName == liveName) {
			strays = append(strays, stray{item.ID, port.ID})
		}
	}
	return strays
}

// predecessors are the tools besides kubectl that deploy by ordinary updates. Such
// a claim that we share is older than ours: an update takes the fields that it changes.
var predecessors = []string{"before-first-apply", "helm", "helm-controller", "argocd-controller", "argocd-application-controller"}

func (c *Comparison) onlyPredecessors(path fields.Path) bool {
	return !slices.ContainsFunc(c.others(path), func(claim *fields.Claim) bool {
		return !isKubectl(claim) && (c.Habits != nil || claim.Applied() || !slices.Contains(predecessors, claim.Manager))
	})
}

// leftovers are the defaults in the sections that the source has dropped. Whoever made a
// section by an ordinary update owns those too, and half a probe would be refused.
func (c *Comparison) leftovers(config *fields.Tree, dropped []fields.Path) []fields.Path {
	var paths []fields.Path
	seen := map[fields.ID]bool{}
	for _, path := range dropped {
		depth := len(path)
		for depth > 1 && !fields.Has(config.Root, path[:depth-1]) {
			depth--
		}
		section := fields.IDOf(path[:depth])
		if seen[section] || c.live.Leaf(section) != nil || fields.LastName(path[:1]) == "metadata" {
			continue
		}
		seen[section] = true
		leaves := c.live.Under(section)
		if slices.ContainsFunc(leaves, func(leaf *fields.Node) bool {
			return !c.onlyPredecessors(leaf.Path) || c.covers(leaf) || (!c.mine.Has(leaf.Path) && !leaf.IsDefault())
		}) {
			continue
		}
		for _, node := range slices.Concat(leaves, c.live.Branches) {
			if node.ID.Under(section) && len(c.others(node.Path)) > 0 && c.onlyPredecessors(node.Path) {
				paths = append(paths, node.Path)
			}
		}
	}
	return paths
}

// excluded maps the fields that a section rules out to the field that does so.
func (c *Comparison) excluded(section *fields.Node) map[string]string {
	entries, _ := section.Value.(map[string]any)
	kind := section.Shape.BuiltIn()
	switch kind {
	case "DeploymentStrategy", "StatefulSetUpdateStrategy", "DaemonSetUpdateStrategy":
		liveType, _ := fields.Get(c.live.Root, fields.Field(section.Path, "type"))
		if entries["rollingUpdate"] == nil && (entries["type"] == "Recreate" || entries["type"] == "OnDelete") {
			return map[string]string{"rollingUpdate": "type"}
		}
		if entries["rollingUpdate"] != nil && entries["type"] == nil && liveType != "RollingUpdate" {
			return map[string]string{"type": "rollingUpdate"}
		}
	case "PodSpec":
		account := fields.Field(section.Path, accountField)
		if entries[accountField] == nil && entries[accountAlias] == nil && (c.mine.Has(account) || c.adopted.Has(account)) &&
			c.onlyPredecessors(account) {
			return map[string]string{accountAlias: accountField}
		}
	}
	chosen := slices.IndexFunc(alternatives[kind], func(name string) bool { return entries[name] != nil })
	if chosen < 0 {
		return nil
	}
	ruledOut := map[string]string{}
	for _, name := range alternatives[kind] {
		if entries[name] == nil {
			ruledOut[name] = alternatives[kind][chosen]
		}
	}
	return ruledOut
}

// shareFates gives a stray and the field that displaces it one fate, since neither can be applied without the other.
func shareFates(differing []Field, strays []stray) {
	for _, stray := range strays {
		fate := Change
		for _, field := range differing {
			if fate != Conflict && (field.ID.Under(stray.by) || (field.ID.Under(stray.id) && field.Fate == Conflict)) {
				fate = field.Fate
			}
		}
		for i, field := range differing {
			if field.ID.Under(stray.by) || field.ID.Under(stray.id) {
				differing[i].Fate = fate
			}
		}
	}
}

// blockedByOldClaims recognises the refusal of a custom resource that the server cannot
// convert to a version in which it was once written: one that is gone, or lacks a field.
func (c *Comparison) blockedByOldClaims(err error) bool {
	if err == nil || c.Habits != nil || !slices.ContainsFunc(c.claims, func(claim *fields.Claim) bool { return claim.APIVersion != c.Type.APIVersion() }) {
		return false
	}
	says := func(words string) bool { return strings.Contains(err.Error(), words) }
	return says("convert CR to an invalid group/version") || (says("failed to convert") && says("field not declared in schema"))
}

// claimsAfter is managedFields once taken is ours alone.
func (c *Comparison) claimsAfter(taken *fieldpath.Set) fields.Claims {
	if taken.Empty() {
		return c.claims
	}
	now := metav1.Now()
	ours := &fields.Claim{
		Manager: c.Manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: c.Type.APIVersion(),
		Time: &now, Fields: c.mine.Union(taken),
	}
	rest := c.claims.Where(func(claim *fields.Claim) bool {
		return !c.isMine(claim) && (c.adopted.Empty() || !c.clientSide(claim))
	})
	return append(rest.Without(taken, func(*fields.Claim) bool { return true }), ours)
}
