// Package render turns the files of a source into Kubernetes objects: plain
// YAML and JSON, Jsonnet, Kustomize and Helm, all in process.
package render

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/spec"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// Input is one source of one app.
type Input struct {
	Source spec.Source
	Tree   *tree.Tree
	// Refs holds the app's other sources by their ref, without the dollar sign.
	Refs                    map[string]*tree.Tree
	App, Namespace, Project string
	// Cluster gives Helm its capabilities and lookup. Nil renders as `helm template` does.
	Cluster Cluster
	// Untrusted forbids reading any local file outside the trees.
	Untrusted bool
	Fetch     tree.Fetcher
	Trial     Trial
	// RunTime bounds one evaluation of a chart or a Jsonnet file. Zero means a minute.
	RunTime time.Duration
}

// Trial asks what a chart would render after a change that has not been made.
type Trial struct {
	// Values, in JSON, override all others.
	Values []byte
	// Later moves the clock, to show which fields are dated.
	Later bool
	// Local stands in for files given with --values, by their absolute paths.
	Local map[string][]byte
}

// Cluster is what a chart may ask of the target cluster.
type Cluster interface {
	Capabilities(ctx context.Context) (kubeVersion string, apiVersions []string, err error)
	// Lookup returns one object, or a list when name is empty, or nil when there is none.
	Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)
}

// Output is a complete render.
type Output struct {
	Objects []*Object
	// Skipped lists the files that are not manifests.
	Skipped []string
	// Warnings name options that were not honoured, and the like.
	Warnings []string
	// Volatile says that more than the trees' files went in: the cluster's
	// objects, the revision, a further fetch or a local file. Do not cache it.
	Volatile bool
	// ClusterVersion is the version that the cluster gave, if it was asked.
	ClusterVersion string
	// ExtraFiles are the absolute paths of local files read outside the trees.
	ExtraFiles []string
}

// Object is one rendered manifest. Lists are flattened, and the namespace is as the source left it.
type Object struct {
	APIVersion, Kind, Namespace, Name string
	// JSON is the whole object with sorted keys, which is far smaller than its maps.
	JSON []byte
	// Source indexes the app's sources.
	Source int
	// File, relative to that source's root, and Line say where the object is declared.
	File string
	Line int
	// Unstable marks an object that came out differently from two renders of one input.
	Unstable bool
}

// Step is one step of a path to a field.
type Step = manifest.Step

// Render returns all of a source's objects, or an error that holds a *fault.Error. It is safe for concurrent use.
func Render(ctx context.Context, in Input) (out *Output, err error) {
	defer survive(&err)
	r, err := begin(ctx, in)
	if err != nil {
		return nil, err
	}
	switch r.tool {
	case Kustomize:
		r.out.Objects, err = r.kustomize(r.dir)
	case Helm:
		r.out.Objects, err = r.helm()
	default:
		r.out.Objects, err = r.directory()
	}
	if r.runaway != nil {
		return nil, r.runaway
	}
	if err == nil {
		err = checkSet(r.out.Objects)
	}
	if err != nil {
		return nil, err
	}
	return r.out, nil
}

// run is the state of one render.
type run struct {
	Input
	ctx  context.Context
	tool Tool
	// dir is the folder to render, and only the one file in it, if Tree.Path names one.
	dir  place
	only string
	out  *Output
	// builtIn gives, by ID, the kustomization's folder for objects that a plain folder takes from one.
	builtIn map[string]place
	// bytesRead counts towards maxBytesRead.
	bytesRead int
	// runaway is kept because errors are reworded on their way up.
	runaway *RunawayError
}

func (r *run) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.out.Warnings, text) {
		r.out.Warnings = append(r.out.Warnings, text)
	}
}

// survive keeps a renderer's panic on odd input from ending every other app's
// loop. The panic's text may quote a Secret, so only its type is shown.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = failure("Check the source with kustomize or helm, and report this.", "the renderer crashed on this source (%T)", cause)
	}
}

func failure(remedy, format string, args ...any) *fault.Error {
	return fault.New(fault.Diff, fault.Render, remedy, format, args...)
}
