package diff

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// An apply removes a field only if its manager is the only owner. So a field that must go but has another owner needs
// a takeover: a patch of managedFields that makes us its only owner and changes no value. The apply that follows then
// removes the field.

// allocated are the fields that the cluster fills in once and keeps. A manifest that was exported from a cluster may
// name them.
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

// displacedField is a live field that must go when the desired field `by` is applied. The server refuses the two
// together, as with value and valueFrom, or it has derived the one from an earlier value of the other.
type displacedField struct{ id, by fields.ID }

func (c *Comparison) clientSide(claim *fields.Claim) bool {
	return !claim.Applied() && claim.Fields.Has(lastAppliedPath)
}

// adoptable returns the fields that client-side apply set from its last manifest. That manager also owns defaults,
// which are not adopted. Our apply would drop them, the server might then choose other defaults, and Pods would
// restart.
func (c *Comparison) adoptable() *fieldpath.Set {
	adopted := fieldpath.NewSet()
	var manifest map[string]any
	if c.Record == "" || c.Live.Record != "" || c.Replaced || kjson.Unmarshal([]byte(annotation(c.live.Root, LastApplied)), &manifest) != nil || manifest == nil {
		return adopted
	}
	normalize(manifest, c.Key, c.Type, c.shape)
	tree := c.flatten(manifest)
	for _, node := range slices.Concat(tree.Leaves, tree.Branches) {
		foreign := slices.ContainsFunc(c.otherOwners(node.Path), func(claim *fields.Claim) bool { return !c.clientSide(claim) })
		isItem := node.Path[len(node.Path)-1].FieldName == nil
		if !foreign && (isItem || tree.Leaf(node.ID) != nil) && !node.Empty() && !c.isAllocated(node.Path) {
			adopted.Insert(node.Path)
		}
	}
	adopted.Insert(lastAppliedPath)
	return adopted
}

// takeover returns the fields of which we must be the only owner before config is applied, and the displaced fields
// among them.
func (c *Comparison) takeover(config *fields.Tree) (*fieldpath.Set, []displacedField) {
	taken := c.adopted.Copy()
	// A field that the source drops must go even if an earlier deployment tool set the same value.
	var dropped []fields.Path
	for _, path := range fields.Paths(c.owned) {
		if id := fields.IDOf(path); !fields.Has(c.desired.Root, path) && !fields.Has(config.Root, path) && !c.hidden(id) && !c.preserved[id] {
			if dropped = append(dropped, path); len(c.otherOwners(path)) > 0 && c.onlyEarlierDeployers(path) && !c.isAllocated(path) {
				taken.Insert(path)
			}
		}
	}
	for _, path := range c.leftovers(config, dropped) {
		taken.Insert(path)
	}
	var displaced []displacedField
	for _, section := range config.Branches {
		candidates := c.displacedPorts(config, section)
		for name, by := range c.excluded(section) {
			candidates = append(candidates, displacedField{fields.IDOf(fields.Field(section.Path, name)), fields.IDOf(fields.Field(section.Path, by))})
		}
		for _, live := range candidates {
			leaves := c.live.Under(live.id)
			if len(leaves) == 0 || slices.ContainsFunc(leaves, c.isIgnored) {
				continue
			}
			displaced = append(displaced, live)
			for _, node := range slices.Concat(leaves, c.live.Branches) {
				if node.ID.Under(live.id) {
					taken.Insert(node.Path)
				}
			}
		}
	}
	return taken, displaced
}

// displacedPorts finds the live ports that the server refuses beside a desired one. A port's number is its key. So
// editing the number makes a new item that has the same name as the desired one.
func (c *Comparison) displacedPorts(config *fields.Tree, port *fields.Node) []displacedField {
	kind := port.Shape.BuiltIn()
	if kind != "ServicePort" && kind != "ContainerPort" {
		return nil
	}
	wanted, _ := port.Value.(map[string]any)
	list := fields.IDOf(port.Path[:len(port.Path)-1])
	var displaced []displacedField
	for _, item := range c.live.Branches {
		if len(item.Path) != len(port.Path) || !item.ID.Under(list) || config.Node(item.ID) != nil || c.desired.Node(item.ID) != nil || len(c.otherOwners(item.Path)) == 0 {
			continue
		}
		live, _ := item.Value.(map[string]any)
		wantedName, _ := wanted["name"].(string)
		liveName, _ := live["name"].(string)
		// Of a Service's ports, only a sole one may lack a name.
		nameless := kind == "ServicePort" && c.live.Node(port.ID) == nil && (wantedName == "" || liveName == "")
		if nameless || (wantedName != "" && wantedName == liveName) {
			displaced = append(displaced, displacedField{item.ID, port.ID})
		}
	}
	return displaced
}

// earlierDeployers are the tools besides kubectl that deploy by updates, not by server-side apply. If one of them
// shares a field with us, it wrote that before we did: a later update would have taken the field from us.
var earlierDeployers = []string{"before-first-apply", "helm", "helm-controller", "argocd-controller", "argocd-application-controller", patchManager}

func (c *Comparison) onlyEarlierDeployers(path fields.Path) bool {
	return !slices.ContainsFunc(c.otherOwners(path), func(claim *fields.Claim) bool {
		return !claim.ByKubectl() && (c.ApplySemantics != nil || claim.Applied() || !slices.Contains(earlierDeployers, claim.Manager))
	})
}

// leftovers returns the defaults that an earlier deployer owns inside sections that the source has dropped. They must
// go with the section, because the server would refuse half a probe.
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
			return !c.onlyEarlierDeployers(leaf.Path) || c.isIgnored(leaf) || (!c.owned.Has(leaf.Path) && !leaf.IsDefault())
		}) {
			continue
		}
		for _, node := range slices.Concat(leaves, c.live.Branches) {
			if node.ID.Under(section) && len(c.otherOwners(node.Path)) > 0 && c.onlyEarlierDeployers(node.Path) {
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
	if _, derives := derivedDefaults[kind]; derives {
		return c.outdatedDefault(section)
	}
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
		if entries[accountField] == nil && entries[accountAlias] == nil && (c.owned.Has(account) || c.adopted.Has(account)) &&
			c.onlyEarlierDeployers(account) {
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

// shareFates gives a displaced field the same fate as the field that displaces it, because neither can be applied
// without the other.
func shareFates(differing []Field, displaced []displacedField) {
	for _, live := range displaced {
		fate := Change
		for _, field := range differing {
			if fate != Conflict && (field.ID.Under(live.by) || (field.ID.Under(live.id) && field.Fate == Conflict)) {
				fate = field.Fate
			}
		}
		for i, field := range differing {
			if field.ID.Under(live.by) || field.ID.Under(live.id) {
				differing[i].Fate = fate
			}
		}
	}
}

// blockedByOldClaims recognises the refusal of a custom resource that the server cannot
// convert to a version in which it was once written: one that is gone, or lacks a field.
func (c *Comparison) blockedByOldClaims(err error) bool {
	if err == nil || c.ApplySemantics != nil || !slices.ContainsFunc(c.claims, func(claim *fields.Claim) bool { return claim.APIVersion != c.Type.APIVersion() }) {
		return false
	}
	says := func(words string) bool { return strings.Contains(err.Error(), words) }
	return says("convert CR to an invalid group/version") || (says("failed to convert") && says("field not declared in schema"))
}

// claimsAfter returns managedFields with us as the only owner of the taken fields.
func (c *Comparison) claimsAfter(taken *fieldpath.Set) fields.Claims {
	if taken.Empty() {
		return c.claims
	}
	now := metav1.Now()
	ours := &fields.Claim{
		Manager: c.Manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: c.Type.APIVersion(),
		Time: &now, Fields: c.owned.Union(taken),
	}
	rest := c.claims.Where(func(claim *fields.Claim) bool {
		return !c.isOwnApply(claim) && (c.adopted.Empty() || !c.clientSide(claim))
	})
	return append(rest.Without(taken, func(*fields.Claim) bool { return true }), ours)
}
