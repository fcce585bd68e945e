package spec

// Release has a chart rendered as Flux's helm-controller releases it: without its hooks, and through its post-renderers.
type Release struct {
	// Number is .Release.Revision, and Upgrade .Release.IsUpgrade.
	Number  int  `json:"number,omitempty"`
	Upgrade bool `json:"upgrade,omitempty"`
	// Build, when set, replaces the build metadata of the chart's version.
	Build string `json:"build,omitempty"`
	// ValuesFiles replace the chart's values.yaml. Their paths start at the source's root.
	ValuesFiles              []string `json:"valuesFiles,omitempty"`
	IgnoreMissingValuesFiles bool     `json:"ignoreMissingValuesFiles,omitempty"`

	PostRenderers []PostRenderer `json:"postRenderers,omitempty"`
}

// PostRenderer is an entry of a HelmRelease's postRenderers. Flux takes a digest of them, so here and in the types
// below the order of the fields, and which are left out, must be as in Flux.
type PostRenderer struct {
	Kustomize *struct {
		Patches []Patch `json:"patches,omitempty"`
		Images  []Image `json:"images,omitempty"`
	} `json:"kustomize,omitempty"`
}

// Patch is a strategic merge patch or a JSON patch.
type Patch struct {
	Patch  string `json:"patch"`
	Target *struct {
		Group              string `json:"group,omitempty"`
		Version            string `json:"version,omitempty"`
		Kind               string `json:"kind,omitempty"`
		Namespace          string `json:"namespace,omitempty"`
		Name               string `json:"name,omitempty"`
		AnnotationSelector string `json:"annotationSelector,omitempty"`
		LabelSelector      string `json:"labelSelector,omitempty"`
	} `json:"target,omitempty"`
}

// Image replaces parts of an image's reference.
type Image struct {
	Name    string `json:"name"`
	NewName string `json:"newName,omitempty"`
	NewTag  string `json:"newTag,omitempty"`
	Digest  string `json:"digest,omitempty"`
}
