// Package toolkit holds what the render tools share: their input and output, reading files within limits, and
// checking the objects that a tool gives.
//
// It must not import a tool, or know which tool is running.
package toolkit

import (
	"context"
	"time"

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
	// Fetch gets remote bases, chart dependencies and values files. If it is nil, a source that needs one
	// fails.
	Fetch tree.Fetcher
	// Decrypt opens the files that are encrypted with SOPS. If it is nil, their values are unknown.
	Decrypt Decrypter
	Trial   Trial
	// RunTime is the time limit on one evaluation of a chart or a Jsonnet file. Zero means a minute.
	RunTime time.Duration
}

// Trial holds changes to a chart's inputs that exist only in memory. It lets a caller see what an edit would
// render before it makes the edit.
type Trial struct {
	// Values, in JSON, override all others.
	Values []byte
	// Later renders with the clock set forward, to show which fields depend on the time.
	Later bool
	// Local replaces the content of files given with --values. Its keys are their absolute paths.
	Local map[string][]byte
	// Texts has, by an object's ID, the fields whose text of YAML the planner compares by its meaning.
	Texts map[string][][]manifest.Step
}

// Cluster is what a chart may ask of the target cluster.
type Cluster interface {
	// Capabilities may list group/version/* for an API that does not answer, and whose kinds are therefore unknown.
	Capabilities(ctx context.Context) (kubeVersion string, apiVersions []string, err error)
	// Lookup returns one object, or a list when name is empty, or nil when there is none.
	Lookup(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)
}

// Output is a complete render.
type Output struct {
	Objects []*Object
	// Upgrade is set only for a chart that was given on the command line, and only if an upgrade has other hooks.
	Upgrade *Upgrade
	// Skipped lists the files that are not manifests.
	Skipped []string
	// Warnings name options that were not honoured, and the like.
	Warnings []string
	// Sealed lists the files with values that were not decrypted. The objects must then not be applied.
	Sealed []string
	// Volatile says that the output must not be cached. It depends on more than the trees' files: on the
	// cluster's objects, the revision, a further fetch or a local file.
	Volatile bool
	// ClusterVersion is the version that the cluster gave, if it was asked.
	ClusterVersion string
	// APIGroups are those for which a chart may have tested the cluster. "*" stands for all.
	APIGroups []string
	// ExtraFiles are the absolute paths of local files read outside the trees.
	ExtraFiles []string
	// Tools has the tool of each folder whose own files have chosen it, by the folder's name in the tree.
	Tools map[string]Tool
}

// Tool is what renders a folder.
type Tool string

// The tools, under the names of their blocks in a source.
const (
	Directory Tool = "directory"
	Kustomize Tool = "kustomize"
	Helm      Tool = "helm"
)

// Detected notes the tool that a folder's files have chosen, and returns it.
func (o *Output) Detected(dir Path, tool Tool) Tool {
	if o.Tools == nil {
		o.Tools = map[string]Tool{}
	}
	o.Tools[dir.Name] = tool
	return tool
}

// File names a file that a render reads.
type File struct {
	// Ref is the key in Refs of the tree that holds it, or "" for the source's own.
	Ref string
	// Path is relative to that tree's root, or absolute for a file given with --values.
	Path string
}
