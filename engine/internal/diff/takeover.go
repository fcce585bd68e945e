package diff

import (
	"slices"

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
	if c.Record == "" || c.Live.Record != "" || kjson.Unmarshal([]byte(annotation(c.live.Root, LastApplied)), &manifest) != nil || manifest == nil {
		return adopted
	}
	normalize(manifest, c.Key, c.Type, c.shape)
	tree := c.flatten(manifest)
	for _, node := range slices.Concat(tree.Leaves, tree.Branches) {
		foreign := slices.ContainsFunc(c.others(node.Path), func(claim *fields.Claim) bool { return !c.clientSide(claim) })
		isItem := node.Path[len(node.Path)-1].FieldName == nil
		if !foreign && (isItem || tree.Leaf(node.ID) != nil) && !node.Empty() && !slices.Contains(allocated[c.Key.Kind], fields.LastName(node.Path)) {
			adopted.Insert(node.Path)
		}
	}
	adopted.Insert(lastAppliedPath)
	return adopted
}

// takeover is what must become ours alone before config is applied.
func (c *Comparison) takeover(config *fields.Tree) (*fieldpath.Set, []stray) {
	taken := c.adopted.Copy()
	// A field that the source drops must go even if kubectl once set the same value.
	for _, path := range fields.Paths(c.mine) {
		others := c.others(path)
		id := fields.IDOf(path)
		if len(others) > 0 && len(others.Where(isKubectl)) == len(others) && !c.hidden(id) &&
			!fields.Has(c.desired.Root, path) && !fields.Has(config.Root, path) && !c.held[id] {
			taken.Insert(path)
		}
	}
	var strays []stray
	for _, section := range config.Branches {
		for name, by := range c.excluded(section) {
			id := fields.IDOf(fields.Field(section.Path, name))
			leaves := c.live.Under(id)
			if len(leaves) == 0 || slices.ContainsFunc(leaves, c.covers) {
				continue
			}
			strays = append(strays, stray{id, fields.IDOf(fields.Field(section.Path, by))})
			for _, node := range slices.Concat(leaves, c.live.Branches) {
				if node.ID.Under(id) {
					taken.Insert(node.Path)
				}
			}
		}
	}
	return taken, strays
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
			!slices.ContainsFunc(c.others(account), func(claim *fields.Claim) bool { return !isKubectl(claim) }) {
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
