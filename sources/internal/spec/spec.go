// Package spec holds Argo CD's description of a source, under Argo CD's keys. It is plain data: it must not
// import any other package of this project.
package spec

import "encoding/json"

// Source says where desired state comes from and how to render it.
type Source struct {
	// RepoURL is a Git, Helm, oci:// or s3:// URL, or the absolute path of a
	// folder or file, which is read as it is on disk and watched.
	RepoURL        string `json:"repoURL"`
	TargetRevision string `json:"targetRevision,omitempty"`
	// TagPrefix limits a version or a range to the Git tags that start with it, such as shop/ for shop/1.0.1.
	TagPrefix string `json:"tagPrefix,omitempty"`
	Path      string `json:"path,omitempty"`
	Chart     string `json:"chart,omitempty"`
	Ref       string `json:"ref,omitempty"`
	Name      string `json:"name,omitempty"`

	Helm      *Helm      `json:"helm,omitempty"`
	Kustomize *Kustomize `json:"kustomize,omitempty"`
	Directory *Directory `json:"directory,omitempty"`
	Plugin    *Plugin    `json:"plugin,omitempty"`

	// Fallback holds the flags of a target given on the command line. They apply to whichever tool is
	// detected, and do not choose one.
	Fallback *Fallback `json:"reconsoleFallback,omitempty"`
	// SSHKey is offered before the user's own keys. It is never stored.
	SSHKey SSHKey `json:"-"`
}

// SSHKey is a private key in PEM, with the lines of known_hosts that go with it.
type SSHKey struct{ Private, Passphrase, KnownHosts string }

// Fallback holds options that do not decide the tool.
type Fallback struct {
	Recurse    bool     `json:"recurse,omitempty"`
	ValueFiles []string `json:"valueFiles,omitempty"` // absolute local paths, from --values
	Set        []string `json:"set,omitempty"`        // Helm's --set syntax
	// Flux builds the folder as a Kustomization of Flux's does, with or without a kustomization file.
	Flux bool `json:"flux,omitempty"`
	// Filtered has no effect, and stays for the programs that set it. Give the patterns in Ignore.
	Filtered bool `json:"filtered,omitempty"`
	// Ignore is the spec.ignore of Flux's source, and BuildMetadata that of its Kustomization.
	Ignore        string   `json:"ignore,omitempty"`
	BuildMetadata []string `json:"buildMetadata,omitempty"`
	// Sparse is a GitRepository's sparseCheckout, and Layer the media type of an OCIRepository's layerSelector.
	Sparse []string `json:"sparse,omitempty"`
	Layer  string   `json:"layer,omitempty"`
	// Release is set for the chart of a HelmRelease.
	Release *Release `json:"release,omitempty"`
	// ArgoCD picks the version in a range, and the layer of an artifact, as Argo CD does.
	ArgoCD bool `json:"argocd,omitempty"`
}

// Helm holds a chart's options.
type Helm struct {
	ValueFiles              []string        `json:"valueFiles,omitempty"`
	Values                  string          `json:"values,omitempty"`
	ValuesObject            json.RawMessage `json:"valuesObject,omitempty"`
	Parameters              []Parameter     `json:"parameters,omitempty"`
	FileParameters          []FileParameter `json:"fileParameters,omitempty"`
	ReleaseName             string          `json:"releaseName,omitempty"`
	Namespace               string          `json:"namespace,omitempty"`
	Version                 string          `json:"version,omitempty"`
	KubeVersion             string          `json:"kubeVersion,omitempty"`
	APIVersions             []string        `json:"apiVersions,omitempty"`
	PassCredentials         bool            `json:"passCredentials,omitempty"`
	IgnoreMissingValueFiles bool            `json:"ignoreMissingValueFiles,omitempty"`
	SkipCrds                bool            `json:"skipCrds,omitempty"`
	SkipTests               bool            `json:"skipTests,omitempty"`
	SkipSchemaValidation    bool            `json:"skipSchemaValidation,omitempty"`
}

// Parameter is one --set.
type Parameter struct {
	Name        string `json:"name"`
	Value       string `json:"value,omitempty"`
	ForceString bool   `json:"forceString,omitempty"`
}

// FileParameter is one --set-file.
type FileParameter struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// Kustomize holds edits made to the kustomization before it is built.
type Kustomize struct {
	NamePrefix                string            `json:"namePrefix,omitempty"`
	NameSuffix                string            `json:"nameSuffix,omitempty"`
	Namespace                 string            `json:"namespace,omitempty"`
	Images                    []string          `json:"images,omitempty"`
	Replicas                  []Replica         `json:"replicas,omitempty"`
	Patches                   []json.RawMessage `json:"patches,omitempty"`
	Components                []string          `json:"components,omitempty"`
	IgnoreMissingComponents   bool              `json:"ignoreMissingComponents,omitempty"`
	CommonLabels              map[string]string `json:"commonLabels,omitempty"`
	LabelWithoutSelector      bool              `json:"labelWithoutSelector,omitempty"`
	LabelIncludeTemplates     bool              `json:"labelIncludeTemplates,omitempty"`
	ForceCommonLabels         bool              `json:"forceCommonLabels,omitempty"`
	CommonAnnotations         map[string]string `json:"commonAnnotations,omitempty"`
	CommonAnnotationsEnvsubst bool              `json:"commonAnnotationsEnvsubst,omitempty"`
	ForceCommonAnnotations    bool              `json:"forceCommonAnnotations,omitempty"`
	Version                   string            `json:"version,omitempty"`
	KubeVersion               string            `json:"kubeVersion,omitempty"`
	APIVersions               []string          `json:"apiVersions,omitempty"`
}

// Replica overrides one workload's count, which Argo CD takes as a number or a string.
type Replica struct {
	Name  string      `json:"name"`
	Count json.Number `json:"count"`
}

// Directory holds the options for plain manifests and Jsonnet.
type Directory struct {
	Recurse bool     `json:"recurse,omitempty"`
	Include string   `json:"include,omitempty"`
	Exclude string   `json:"exclude,omitempty"`
	Jsonnet *Jsonnet `json:"jsonnet,omitempty"`
}

// Jsonnet holds the inputs of .jsonnet files.
type Jsonnet struct {
	ExtVars []JsonnetVar `json:"extVars,omitempty"`
	TLAs    []JsonnetVar `json:"tlas,omitempty"`
	Libs    []string     `json:"libs,omitempty"`
}

// JsonnetVar is an external variable or a top-level argument.
type JsonnetVar struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Code  bool   `json:"code,omitempty"`
}

// Plugin names a config-management plugin. It is read only to be refused by name.
type Plugin struct {
	Name string `json:"name,omitempty"`
}
