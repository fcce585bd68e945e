package helmstore

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"

	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources"
)

// maxRelease bounds a stored release once it is unpacked.
const maxRelease = 64 << 20

// The marks that Helm puts on each object of a release. They are not in its stored manifest.
const (
	LabelManagedBy      = "app.kubernetes.io/managed-by"
	AnnotationName      = "meta.helm.sh/release-name"
	AnnotationNamespace = "meta.helm.sh/release-namespace"
)

// Release is one stored revision, without its chart's files.
type Release struct {
	// Namespace is that of the objects that name none.
	Name, Namespace string
	Number          int
	Status          Status
	// Description is Helm's note on the revision. That of a failed one has the error.
	Description string
	Deployed    time.Time

	Chart, ChartVersion, AppVersion string
	// Values are those that the user gave, without the chart's defaults. They are not masked.
	Values   map[string]any
	Manifest string
	Hooks    []Hook
	// ServerSide says that Helm 4 applied it by server-side apply. Otherwise it was a three-way merge.
	ServerSide bool
}

// Hook is an object that Helm makes at some events. It is not in the release's Manifest.
type Hook struct {
	Kind, Name string
	Events     []string
	Manifest   string
	LastRun    release.HookExecution `json:"last_run"`
}

// Decode unpacks a revision's Secret. Helm stores gzipped JSON in base64, inside the base64 of the Secret's data.
// Helm's own decoder is not exported, and has no bound.
func Decode(secret *cluster.Object) (*Release, error) {
	var stored struct {
		Name, Namespace, Manifest string
		Version                   int
		Info                      release.Info
		Chart                     struct {
			Metadata struct{ Name, Version, AppVersion string }
		}
		Config      map[string]any
		Hooks       []Hook
		ApplyMethod release.ApplyMethod `json:"apply_method"`
	}
	unpacked, err := unpack(secret)
	if err == nil {
		err = json.NewDecoder(io.LimitReader(unpacked, maxRelease)).Decode(&stored)
	}
	// The error may quote the release, which holds passwords.
	if err != nil || stored.Name == "" {
		return nil, fault.New(fault.Read, fault.NotFound, "`helm history` shows what is stored.", "the stored release %s is damaged", secret.Key)
	}
	chart := stored.Chart.Metadata
	return &Release{
		Name: stored.Name, Namespace: stored.Namespace, Number: stored.Version,
		Status: Status(stored.Info.Status), Description: stored.Info.Description, Deployed: stored.Info.LastDeployed,
		Chart: chart.Name, ChartVersion: chart.Version, AppVersion: chart.AppVersion,
		Values: stored.Config, Manifest: stored.Manifest, Hooks: stored.Hooks, ServerSide: stored.ApplyMethod == release.ApplyMethodServerSideApply,
	}, nil
}

func unpack(secret *cluster.Object) (io.Reader, error) {
	var stored struct{ Data struct{ Release []byte } }
	if err := secret.Decode(&stored); err != nil {
		return nil, err
	}
	return gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored.Data.Release)))
}

// HasFailed also holds for a failed release that a failed rollback has since marked as superseded.
func (r *Release) HasFailed() bool {
	return r.Status == Failed || r.Status == Superseded && strings.Contains(r.Description, `" failed: `)
}

// SameValues reports whether two releases were given the same values.
func (r *Release) SameValues(other *Release) bool {
	return len(r.Values)+len(other.Values) == 0 || reflect.DeepEqual(r.Values, other.Values)
}

// Objects parses the release's manifest.
func (r *Release) Objects() ([]*sources.Object, error) { return Objects(r.Manifest) }

// WithHooks is Objects, followed by those of the hooks.
func (r *Release) WithHooks() ([]*sources.Object, error) {
	manifests := []string{r.Manifest}
	for _, hook := range r.Hooks {
		manifests = append(manifests, hook.Manifest)
	}
	return Objects(strings.Join(manifests, "\n---\n"))
}

// WithoutTests is the release without the hooks of `helm test`. No upgrade runs those, and they often have random names.
func (r *Release) WithoutTests() *Release {
	without := *r
	without.Hooks = slices.DeleteFunc(slices.Clone(r.Hooks), func(hook Hook) bool { return slices.Equal(hook.Events, []string{"test"}) })
	return &without
}

// HooksAt lists the hooks that run at any of these events, such as pre-rollback.
func (r *Release) HooksAt(events ...string) []Hook {
	return slices.DeleteFunc(slices.Clone(r.Hooks), func(hook Hook) bool {
		return !slices.ContainsFunc(hook.Events, func(event string) bool { return slices.Contains(events, event) })
	})
}

// Objects parses a stored manifest. A List stands for its items, as it does in Helm.
func Objects(stored string) ([]*sources.Object, error) {
	damaged := fault.New(fault.Diff, fault.Render, "`helm get manifest` shows it.", "the stored release holds a document that is no object")
	documents, err := manifest.ParseLenient("manifest", []byte(stored))
	if err != nil {
		return nil, damaged
	}
	var objects []*sources.Object
	for _, document := range documents {
		for _, item := range itemsOf(document.Value) {
			object := &sources.Object{
				APIVersion: manifest.StringAt(item, "apiVersion"), Kind: manifest.StringAt(item, "kind"),
				Namespace: manifest.StringAt(item, "metadata", "namespace"), Name: manifest.StringAt(item, "metadata", "name"),
			}
			nameless := object.Name == "" && manifest.StringAt(item, "metadata", "generateName") == ""
			if object.JSON, err = manifest.MarshalJSON(item); err != nil || object.Kind == "" || nameless {
				return nil, damaged
			}
			objects = append(objects, object)
		}
	}
	return objects, nil
}

func itemsOf(document any) []any {
	value, found := manifest.Get(document, manifest.Fields("items"))
	if !found || !strings.HasSuffix(manifest.StringAt(document, "kind"), "List") {
		return []any{document}
	}
	items, _ := value.([]any)
	return items
}
