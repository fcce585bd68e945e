// Package sources fetches desired state and renders it to Kubernetes objects.
// Every error that it returns is a *fault.Error.
package sources

import (
	"context"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// Source says where desired state comes from, under Argo CD's keys.
type Source = spec.Source

// The parts of a Source.
type (
	Helm      = spec.Helm
	Kustomize = spec.Kustomize
	Directory = spec.Directory
	Fallback  = spec.Fallback
)

// Options configure a Store.
type Options struct {
	// CacheDir holds fetched sources. Empty means the user's cache folder.
	CacheDir string
	// Interval is how often remote sources are polled. Zero means 30 seconds.
	Interval time.Duration
}

// Request asks for one app's desired state.
type Request struct {
	App       string
	Namespace string // the destination; Helm's release namespace
	Project   string
	Sources   []Source
	// Pins, when set, gives a revision per source to use in place of its
	// targetRevision; an empty entry pins nothing.
	Pins []string
	// Untrusted marks a definition that is somebody else's input: it may read no
	// local file, neither as a path nor as file://, nor through anything it names.
	Untrusted bool
	// Cluster gives Helm its capabilities and lookup. Nil renders as `helm template` does.
	Cluster Cluster
	// Upgrade tells a chart that it has been installed before.
	Upgrade bool
	// Progress, when set, receives short lines during a long fetch.
	Progress func(line string)
}

// Cluster is what a chart may ask of the target cluster.
type Cluster interface {
	Capabilities(ctx context.Context) (kubeVersion string, apiVersions []string, err error)
	// Lookup returns one object, or a list when name is empty, or nil when there is none.
	Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)
}

// Commit describes a Git revision.
type Commit struct {
	Hash    string
	Author  string
	Subject string
	Time    time.Time
}

// Rendered is a complete desired state. It is never partial, and never changed once returned.
type Rendered struct {
	// Revisions has one entry per source; a local folder's is a digest of its objects.
	Revisions []string
	// Commit describes the first Git source's revision, if there is one.
	Commit  *Commit
	Objects []*Object
	// Skipped lists the files that are not manifests.
	Skipped []string
	// Warnings name options that were not honoured, and the like.
	Warnings []string
	// Stale is why the newest revision could not be fetched, when the last good one stands in.
	Stale *fault.Error
}

// Object is one rendered manifest. Lists are flattened, and the namespace is as the source left it.
type Object struct {
	APIVersion, Kind, Namespace, Name string
	// JSON is the whole object with sorted keys, which is far smaller than its maps.
	JSON []byte
	// Source indexes Request.Sources.
	Source int
	// File, relative to that source's root, and Line say where the object is declared.
	File string
	Line int
	// Unstable marks an object that came out differently from two renders of one input.
	Unstable bool
}

// Step is one step of a path to a field: a map key, or a list item found by
// its key fields, or else by its index.
type Step struct {
	Field string
	Keys  map[string]string
	Index int
}

// Origin is where a field gets its value.
type Origin struct {
	File string // relative to the source's root
	Line int
	// LocalPath is the file on disk, for a local folder.
	LocalPath string
	// Commit is the last one that changed the line, in Git.
	Commit *Commit
}
