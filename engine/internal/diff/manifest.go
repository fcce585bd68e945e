package diff

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// LastApplied is the annotation in which client-side apply keeps a copy of the manifest.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

var (
	managedFieldsPath = fields.Named("metadata", "managedFields")
	lastAppliedPath   = annotationPath(LastApplied)
	replicasPath      = fields.Named("spec", "replicas")
	replicasID        = fields.IDOf(replicasPath)
	statusID          = fields.IDOf(fields.Named("status"))

	// serverSet are the parts of metadata that an exported manifest may carry and an apply must not.
	serverSet = []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "selfLink"}
	trackingAnnotations = []string{cluster.AnnotationRecord, cluster.AnnotationApplied, LastApplied}
	identityFields      = identityFieldIDs()
)

func annotationPath(name string) fields.Path { return fields.Named("metadata", "annotations", name) }

func annotation(object map[string]any, name string) string {
	found, _ := fields.Get(object, annotationPath(name))
	text, _ := found.(string)
	return text
}

func identityFieldIDs() map[fields.ID]bool {
	paths := []fields.Path{fields.Named("apiVersion"), fields.Named("kind")}
	for _, name := range append([]string{"name", "namespace", "generateName"}, serverSet...) {
		paths = append(paths, fields.Named("metadata", name))
	}
	for _, name := range trackingAnnotations {
		paths = append(paths, annotationPath(name))
	}
	ids := map[fields.ID]bool{}
	for _, path := range paths {
		ids[fields.IDOf(path)] = true
	}
	return ids
}

func (c *Comparison) hidden(id fields.ID) bool {
	return identityFields[id] || (c.Type.HasStatus && id.Under(statusID))
}

func (c *Comparison) flatten(object map[string]any) *fields.Tree {
	return fields.Flatten(object, c.shape, c.hidden)
}

// normalize turns a manifest into what is applied.
func normalize(manifest map[string]any, key cluster.Key, served cluster.Type, shape fields.Shape) {
	metadata, _ := manifest["metadata"].(map[string]any)
	for _, name := range serverSet {
		delete(metadata, name)
	}
	for _, name := range []string{"annotations", "labels"} {
		if entries, isMap := metadata[name].(map[string]any); metadata[name] == nil || (isMap && len(entries) == 0) {
			delete(metadata, name)
		}
	}
	for _, name := range trackingAnnotations {
		fields.Remove(manifest, annotationPath(name))
	}
	if key.Namespace == "" {
		delete(metadata, "namespace")
	} else {
		fields.Set(manifest, fields.Named("metadata", "namespace"), key.Namespace)
	}
	if served.HasStatus {
		delete(manifest, "status")
	}
	if key.Is("", "Secret") {
		encodeStringData(manifest)
	}
	if key.Group == "" {
		dropBlanks(manifest["spec"], key.Kind)
	}
	fields.Normalize(manifest, shape)
}

// dropBlanks removes values such as `volumeName: ""`. They ask the cluster to fill the field in, not to keep it empty.
func dropBlanks(content any, kind string) {
	switch content := content.(type) {
	case map[string]any:
		for _, name := range allocated[kind] {
			// An empty storageClassName does mean "none".
			if value := content[name]; name != "storageClassName" && (value == "" || value == int64(0)) {
				delete(content, name)
			}
		}
		dropBlanks(content["ports"], kind)
	case []any:
		for _, item := range content {
			dropBlanks(item, kind)
		}
	}
}

// encodeStringData moves stringData into data. The server does the same but
// gives the data no owner, so a key dropped from the source would live on.
// Values that are not text are left for validation to refuse.
func encodeStringData(secret map[string]any) {
	data, _ := secret["data"].(map[string]any)
	for name, value := range data {
		if encoded, ok := value.(string); ok {
			data[name] = strings.NewReplacer("\n", "", "\r", "").Replace(encoded)
		}
	}
	plain, isMap := secret["stringData"].(map[string]any)
	for name, value := range plain {
		if text, ok := value.(string); ok || value == nil {
			fields.Set(secret, fields.Named("data", name), base64.StdEncoding.EncodeToString([]byte(text)))
			delete(plain, name)
		}
	}
	if isMap && len(plain) == 0 {
		delete(secret, "stringData")
	}
}

// SecretValues lists the values of Secrets, for removing them from a server's message.
func SecretValues(secrets ...map[string]any) []string {
	var values []string
	for _, secret := range secrets {
		for _, section := range []string{"data", "stringData"} {
			entries, _, _ := unstructured.NestedFieldNoCopy(secret, section)
			asMap, _ := entries.(map[string]any)
			for _, value := range asMap {
				text, _ := value.(string)
				values = append(values, text)
				if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && section == "data" {
					values = append(values, string(decoded))
				}
			}
		}
	}
	return values
}

// IsSecretValue reports whether the field at a path may hold one of a Secret's values. Every field counts unless it is
// known to be harmless, because a misspelt or misplaced stringData is still secret.
func IsSecretValue(key cluster.Key, path fields.Path) bool {
	if len(path) == 0 {
		return false
	}
	top := fields.LastName(path[:1])
	if !meantAsSecret(key) {
		return top == "stringData"
	}
	if top != "metadata" || len(path) == 1 {
		return !slices.Contains([]string{"apiVersion", "kind", "type", "immutable"}, top)
	}
	switch part := fields.LastName(path[1:2]); part {
	case "annotations", "labels":
		return len(path) != 3 || copiesSecret.MatchString(fields.LastName(path))
	case "name", "namespace", "generateName", "finalizers", "ownerReferences":
		return false
	default:
		return !slices.Contains(serverSet, part)
	}
}

// meantAsSecret also holds for a Secret whose kind or apiVersion is misspelt. A custom kind's group has a dot.
func meantAsSecret(key cluster.Key) bool {
	return !strings.Contains(key.Group, ".") && (strings.EqualFold(key.Kind, "Secret") || strings.EqualFold(key.Kind, "Secrets"))
}

// copiesSecret matches the annotations in which tools keep a copy of the manifest or of a value.
var copiesSecret = regexp.MustCompile(`applied|/original|secret\.value$`)

// IsPlumbing reports whether a field only identifies or tracks its object, such as metadata.uid. Such a field is shown
// neither in the diff nor in the list of owners.
func IsPlumbing(id fields.ID) bool { return identityFields[id] }
