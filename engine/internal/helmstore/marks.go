package helmstore

import (
	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
)

// The field managers of Helm's own program, and of Flux's.
const (
	Manager     = "helm"
	FluxManager = "helm-controller"
)

// IsHelms reports whether a claim is that of a program which installs releases.
func IsHelms(claim *fields.Claim) bool {
	return claim.Manager == Manager || claim.Manager == FluxManager
}

// MarkPaths are the paths of the marks that Helm puts on each object of a release.
var MarkPaths = []fields.Path{
	fields.Named("metadata", "labels", LabelManagedBy),
	fields.Named("metadata", "annotations", AnnotationName),
	fields.Named("metadata", "annotations", AnnotationNamespace),
}

// Mark adds those marks to a manifest, as Helm does before it applies it.
func (r *Release) Mark(manifest map[string]any) {
	for i, value := range []string{"Helm", r.Name, r.Namespace} {
		fields.Set(manifest, MarkPaths[i], value)
	}
}

// MarkedBy is the release that an object's marks name. live may be nil.
func MarkedBy(live *cluster.Object) (name Name, marked bool) {
	var metadata struct{ Annotations map[string]string }
	if live == nil || cluster.DecodeMetadata(live.JSON, &metadata) != nil {
		return Name{}, false
	}
	name = Name{metadata.Annotations[AnnotationNamespace], metadata.Annotations[AnnotationName]}
	return name, name.Namespace != "" && name.Name != ""
}
