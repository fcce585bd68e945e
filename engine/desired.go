package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

const (
	argoPrefix = "argocd.argoproj.io/"
	crdGroup   = "apiextensions.k8s.io"
	crdKind    = "CustomResourceDefinition"
)

// desired is a rendering matched with a cluster's kinds.
type desired struct {
	*rendering
	byKey map[ObjectID]*manifest
	// order and hooks are in the order in which they are applied.
	order, hooks []*manifest
	// unmanaged are the keys of the hooks and of what is skipped, which are never pruned.
	unmanaged map[ObjectID]bool
	crds      map[schema.GroupKind]ObjectID
	// scaled maps the targets of the app's own autoscalers to their names.
	scaled         map[ObjectID]string
	hookNotes      []string
	warnings       []string
	guessedAtScope bool
}

// manifest is one rendered object with what its annotations ask for.
type manifest struct {
	*sources.Object
	key     ObjectID
	digest  string
	wave    int
	options definition.Options
	hook    *hook
}

func kindOf(object *sources.Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(object.APIVersion, object.Kind)
}

func (m *manifest) content() map[string]any {
	content := map[string]any{}
	// The renderer has made this JSON from a map.
	_ = kjson.Unmarshal(m.JSON, &content)
	return content
}

func annotationsOf(object []byte) map[string]string {
	var metadata struct{ Annotations map[string]json.RawMessage }
	// Annotations of the wrong type are for the schema check to report.
	_ = cluster.DecodeMetadata(object, &metadata)
	annotations := map[string]string{}
	for name, raw := range metadata.Annotations {
		if strings.HasPrefix(name, argoPrefix) || strings.HasPrefix(name, "helm.sh/") {
			var text string
			if json.Unmarshal(raw, &text) != nil {
				text = string(raw)
			}
			annotations[name] = text
		}
	}
	return annotations
}

func shortDigest(parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(part)
		hash.Write([]byte{0})
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// inventoryDigest goes into the record, which is no place for anything derived from a Secret's values.
func inventoryDigest(m *manifest) string {
	if !m.key.Is("", "Secret") {
		return shortDigest(m.JSON)
	}
	var secret struct{ Data, StringData map[string]json.RawMessage }
	_ = json.Unmarshal(m.JSON, &secret)
	keys := append(slices.Sorted(maps.Keys(secret.Data)), slices.Sorted(maps.Keys(secret.StringData))...)
	return shortDigest([]byte(strings.Join(keys, ",")))
}

func scaleTarget(autoscaler []byte, namespace string) ObjectID {
	var parsed struct {
		Spec struct {
			ScaleTargetRef struct{ APIVersion, Kind, Name string }
		}
	}
	_ = json.Unmarshal(autoscaler, &parsed)
	target := parsed.Spec.ScaleTargetRef
	group := schema.FromAPIVersionAndKind(cmp.Or(target.APIVersion, "apps/v1"), target.Kind).Group
	return ObjectID{Group: group, Kind: target.Kind, Namespace: namespace, Name: target.Name}
}

// place gives each rendered object its key, which takes knowing whether its kind has a namespace.
func (a *app) place(ctx context.Context, r *rendering, b basis) (*desired, error) {
	d := &desired{
		rendering: r, byKey: map[ObjectID]*manifest{}, unmanaged: map[ObjectID]bool{},
		crds: map[schema.GroupKind]ObjectID{}, scaled: map[ObjectID]string{},
	}
	namespaced := d.readCRDs()
	for _, object := range r.rendered.Objects {
		if isDefinition(object) && !r.verbatim {
			continue
		}
		key, err := a.keyOf(ctx, object, namespaced, b, d)
		if err != nil {
			return nil, err
		}
		m := &manifest{Object: object, key: key}
		if err := d.add(m); err != nil {
			problem := *fault.From(err, fault.Diff)
			problem.Object = hookName(m).String()
			return nil, problem.At(object.File, object.Line)
		}
	}
	if d.byKey[a.recordKey()] != nil {
		return nil, fault.New(fault.Diff, fault.Render, "Remove it from the source.", "the source holds %s, which is the app's own record", a.recordKey())
	}
	for _, m := range d.hooks {
		// Its delete policy would delete the object.
		if twin := d.byKey[m.key]; twin != nil {
			return nil, fault.New(fault.Diff, fault.Render, "Remove or rename one of the two.", "the hook %s is also declared at %s:%d", m.key, twin.File, twin.Line).At(m.File, m.Line)
		}
	}
	d.moveAheadOfUsers()
	slices.SortStableFunc(d.order, applyOrder)
	slices.SortStableFunc(d.hooks, applyOrder)
	return d, nil
}

// readCRDs notes the kinds that the app itself defines, and returns which of them have a namespace.
func (d *desired) readCRDs() map[schema.GroupKind]bool {
	namespaced := map[schema.GroupKind]bool{}
	for _, object := range d.rendered.Objects {
		var crd struct {
			Spec struct {
				Group, Scope string
				Names        struct{ Kind string }
			}
		}
		if object.Kind == crdKind && kindOf(object).Group == crdGroup && json.Unmarshal(object.JSON, &crd) == nil {
			kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
			d.crds[kind], namespaced[kind] = ObjectID{Group: crdGroup, Kind: crdKind, Name: object.Name}, crd.Spec.Scope != "Cluster"
		}
	}
	return namespaced
}

func (a *app) keyOf(ctx context.Context, object *sources.Object, namespaced map[schema.GroupKind]bool, b basis, d *desired) (ObjectID, error) {
	kind := kindOf(object).GroupKind()
	key := ObjectID{Group: kind.Group, Kind: kind.Kind, Name: object.Name}
	hasNamespace, known := namespaced[kind]
	if !known {
		served, err := a.site.client.Type(ctx, kind.WithVersion(""))
		if hasNamespace = served.Namespaced; err != nil {
			if !isUnserved(err) {
				return key, diagnose.API(err, fault.Observe, ObjectID{}, "")
			}
			// A guess must agree with the inventory, or the object would look removed from the source.
			_, clusterScoped := b.record.Inventory[key]
			hasNamespace, d.guessedAtScope = !clusterScoped, true
		}
	}
	if hasNamespace {
		key.Namespace = cmp.Or(object.Namespace, d.namespace, a.id.Namespace)
	}
	return key, nil
}

// isUnserved reports whether discovery answered, but has no such kind or cannot reach its API.
func isUnserved(err error) bool {
	var down *cluster.APIDownError
	return isUnknownKind(err) || errors.As(err, &down)
}

func isUnknownKind(err error) bool {
	var unknown *cluster.UnknownKindError
	return errors.As(err, &unknown)
}

func (d *desired) add(m *manifest) error {
	var annotations map[string]string
	if !d.hookless {
		annotations = annotationsOf(m.JSON)
	}
	var warnings []string
	m.options, warnings = d.def.Options.Merge(annotations[argoPrefix+"sync-options"])
	for _, warning := range warnings {
		d.warnings = append(d.warnings, m.key.String()+": "+warning)
	}
	var err error
	if m.wave, err = waveOf(annotations); err != nil {
		return err
	}
	if m.hook = parseHook(annotations); m.hook != nil {
		d.addHook(m)
		return nil
	}
	if m.Name == "" {
		return fault.New(fault.Diff, fault.Render, "Give it a name, or make it a hook.", "only a hook may have generateName in place of a name")
	}
	if first := d.byKey[m.key]; first != nil {
		if first.Source == m.Source {
			return fault.New(fault.Diff, fault.Render, "Remove one of the two.", "it is also declared at %s:%d", first.File, first.Line)
		}
		d.order = slices.DeleteFunc(d.order, func(other *manifest) bool { return other == first })
		d.warnings = append(d.warnings, fmt.Sprintf("%s is in two sources; the last one wins", m.key))
	}
	if m.key.GroupKind() == autoscalerKind {
		d.scaled[scaleTarget(m.JSON, m.key.Namespace)] = m.Name
	}
	m.digest = inventoryDigest(m)
	d.byKey[m.key], d.order = m, append(d.order, m)
	return nil
}

func waveOf(annotations map[string]string) (int, error) {
	spelt := cmp.Or(annotations[argoPrefix+"sync-wave"], annotations["helm.sh/hook-weight"], "0")
	wave, err := strconv.Atoi(strings.TrimSpace(spelt))
	if err != nil {
		return 0, fault.New(fault.Diff, fault.Render, `Use a whole number, such as "-1".`, "the sync wave %q is not a number", spelt)
	}
	return wave, nil
}

func (d *desired) neededBy(user *manifest) []ObjectID {
	return []ObjectID{namespaceType.Key("", user.key.Namespace), d.crds[user.key.GroupKind()]}
}

// moveAheadOfUsers puts a Namespace or CRD in the wave of its first user, if that is earlier.
func (d *desired) moveAheadOfUsers() {
	for _, user := range slices.Concat(d.order, d.hooks) {
		for _, needed := range d.neededBy(user) {
			if m := d.byKey[needed]; m != nil {
				m.wave = min(m.wave, user.wave)
			}
		}
	}
}

// kindOrder is Argo CD's; all other kinds follow.
var kindOrder = []string{
	"Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodDisruptionBudget", "ServiceAccount", "Secret",
	"ConfigMap", "StorageClass", "PersistentVolume", "PersistentVolumeClaim", crdKind, "ClusterRole",
	"ClusterRoleBinding", "Role", "RoleBinding", "Service", "DaemonSet", "Pod", "ReplicationController", "ReplicaSet",
	"Deployment", "HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob", "IngressClass", "Ingress", "APIService",
}

func kindRank(key ObjectID) int {
	if rank := slices.Index(kindOrder, key.Kind); rank >= 0 {
		return rank
	}
	return len(kindOrder)
}

func applyOrder(a, b *manifest) int {
	return cmp.Or(cmp.Compare(a.wave, b.wave), cmp.Compare(kindRank(a.key), kindRank(b.key)), a.key.Compare(b.key))
}
