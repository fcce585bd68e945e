package flux

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/health"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources"
)

// Upstream is the tree of what an app hangs on: the ResourceSet that makes its resource, and its source of Flux's, with
// the sources that this one reads. It is nil if there is neither.
func Upstream(resource *cluster.Object, lookup foreign.Lookup) *api.Node {
	var keys []cluster.Key
	if set, made := SetOf(foreign.MetadataOf(resource)); made {
		keys = append(keys, set)
	}
	switch r := decode(resource.JSON); resource.Key.Group {
	case kustomizeGroup:
		keys = append(keys, r.Spec.SourceRef.key(resource.Key.Namespace))
	case helmGroup:
		keys = append(keys, r.chartKey(resource.Key))
	}
	if keys == nil {
		return nil
	}
	root := &api.Node{ID: cluster.Key{Namespace: resource.Key.Namespace, Name: "Sources"}}
	for _, key := range keys {
		root.Children = append(root.Children, upstreamNode(key, lookup, nil))
	}
	worst := health.Healthy
	root.Walk(func(node *api.Node, _ int) { worst = health.Worse(worst, health.Status(node.Health)) })
	root.Health = api.Health(worst)
	return root
}

// upstreamResource has what is shown of a source or a ResourceSet.
type upstreamResource struct {
	Metadata foreign.Metadata
	Spec     struct {
		URL, Endpoint, BucketName, Chart, Version string
		SourceRef                                 struct{ APIVersion, Kind, Namespace, Name string }
		Include                                   []struct{ Repository struct{ Name string } }
	}
	Status struct {
		Artifact struct {
			Revision       string
			LastUpdateTime time.Time
		}
	}
}

// upstreamNode does not follow a reference back to one of the objects above it.
func upstreamNode(key cluster.Key, lookup foreign.Lookup, above []cluster.Key) *api.Node {
	object, err := lookup(key)
	switch {
	case err != nil:
		return &api.Node{ID: key, Health: api.HealthUnknown, Reason: "cannot be read", Problem: fault.From(err, fault.Observe)}
	case object == nil:
		return &api.Node{ID: key, Health: api.Missing}
	}
	var r upstreamResource
	// The CRD's schema has fixed these fields' types.
	_ = object.Decode(&r)
	state := health.Of(object.Content())
	node := &api.Node{
		ID: key, UID: object.UID, Labels: r.Metadata.Labels, Created: r.Metadata.CreationTimestamp,
		Health: api.Health(state.Status), Reason: state.Reason, Columns: r.columns(),
	}
	var reads []cluster.Key
	if key.Kind == "HelmChart" {
		reads = append(reads, reference{Kind: r.Spec.SourceRef.Kind, Name: r.Spec.SourceRef.Name}.key(key.Namespace))
	}
	for _, included := range r.Spec.Include {
		reads = append(reads, reference{Kind: key.Kind, Name: included.Repository.Name}.key(key.Namespace))
	}
	for _, read := range reads {
		if read != key && !slices.Contains(above, read) {
			node.Children = append(node.Children, upstreamNode(read, lookup, append(slices.Clip(above), key)))
		}
	}
	return node
}

func (r upstreamResource) columns() []api.Column {
	spec, artifact := r.Spec, r.Status.Artifact
	columns := []api.Column{
		{Name: "URL", Value: sources.Redact(cmp.Or(spec.URL, spec.Endpoint))}, {Name: "Bucket", Value: spec.BucketName},
		{Name: "Chart", Value: spec.Chart}, {Name: "Version", Value: spec.Version}, {Name: "Revision", Value: shortRevision(artifact.Revision)},
	}
	if !artifact.LastUpdateTime.IsZero() {
		columns = append(columns, api.Column{Name: "Fetched", Value: artifact.LastUpdateTime.UTC().Format(time.RFC3339)})
	}
	if from := spec.SourceRef; from.APIVersion != "" && spec.Chart == "" {
		columns = append(columns, api.Column{Name: "Made by", Value: from.Kind + "/" + from.Name})
	}
	return slices.DeleteFunc(columns, func(column api.Column) bool { return column.Value == "" })
}

// shortRevision keeps the branch or tag of a revision such as main@sha1:3f2a.
func shortRevision(revision string) string {
	if name, _, named := strings.Cut(revision, "@"); named {
		return name + "@" + text.Revision(digestOf(revision))
	}
	return text.Revision(revision)
}
