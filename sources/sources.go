// Package sources fetches desired state, renders it to Kubernetes objects and watches it for changes. It also
// writes live values back to a source. Every error that it returns is a *fault.Error.
//
// It must not write to a cluster, or return part of a render as if it were the whole.
package sources

import (
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/render"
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
	SSHKey    = spec.SSHKey
)

// Options configure a Store.
type Options struct {
	// CacheDir holds fetched sources. Empty means the user's cache folder.
	CacheDir string
	// Interval is how often remote sources are polled. Zero means 30 seconds.
	Interval time.Duration
	// Timeout is how long a server may stay silent. Zero means 30 seconds.
	Timeout time.Duration
	// CacheSize bounds CacheDir, in bytes. Zero means 4 GiB.
	CacheSize int64
	// RefuseUnfinished makes Render and Read fail while Git is stopped halfway in a folder that they read, as
	// in a rebase. Otherwise Render only warns. Set it if the result may be applied.
	RefuseUnfinished bool
	// SOPS has the sops program in PATH decrypt what a render reads, with the keys of this process. Otherwise those values are unknown.
	SOPS bool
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
	// Artifact, when set, is the first source as its controller has packed it.
	Artifact *Artifact
	// Untrusted marks a definition that is somebody else's input: it may read no
	// local file, neither as a path nor as file://, nor through anything it names.
	Untrusted bool
	// Cluster gives Helm its capabilities and lookup. Nil renders as `helm template` does.
	Cluster Cluster
	// Progress, when set, receives short lines during a long fetch, or a wait for a folder.
	Progress func(line string)
}

// Cluster is what a chart may ask of the target cluster.
type Cluster = render.Cluster

// Commit describes a Git revision.
type Commit = git.Commit

// Rendered is a complete desired state. It is never partial, and never changed once returned.
type Rendered struct {
	// Revisions has one entry per source; a local folder's is a digest of its objects.
	Revisions []string
	// FormerRevisions are Revisions as earlier releases gave them. They differ for a folder with an unstable object.
	FormerRevisions []string
	// Commit describes the first Git source's revision, if there is one.
	Commit *Commit
	// LastChange is the newest commit of the app's own files at these revisions, if one is known. Commit may be another app's.
	LastChange *Commit
	Objects    []*Object
	// APIGroups are those for which a chart may have tested the cluster. "*" stands for all.
	APIGroups []string
	// Upgrade is set for a chart that was given on the command line, if its hooks depend on .Release.IsUpgrade.
	Upgrade *Upgrade
	// Tools has "kustomize", "helm" or "directory" for each local folder whose own files have chosen how it is rendered.
	// Its keys are absolute paths.
	Tools map[string]string
	// Skipped lists the files that are not manifests.
	Skipped []string
	// Warnings name options that were not honoured, and the like.
	Warnings []string
	// Sealed lists the files with values that were not decrypted. The objects have stand-ins for those, and must not be applied.
	Sealed []string
	// Stale is set when the newest revision could not be fetched and the last good one is used. It says why.
	Stale *fault.Error
}

// Object is one rendered manifest. Its File is relative to its source's root,
// except that a local source's is a path to open from the working directory.
type Object = render.Object

// Upgrade says how a chart's hooks differ in an upgrade.
type Upgrade = render.Upgrade

// Step is one step of a path to a field: a map key, or a list item found by
// its key fields, or else by its index.
type Step = render.Step

// Origin is where a field gets its value.
type Origin struct {
	// File has the same form as an Object's File. If the value is in no file that is known, it names an option, such as --set.
	File string
	Line int
	// LocalPath is the file on disk, for a local folder.
	LocalPath string
	// Commit is the last one that changed the line, in Git.
	Commit *Commit
	// Unproved says that rendering has not shown the field to follow this line.
	Unproved bool
	// Unset says that the source lacks the field. The line is then that of the nearest field around it.
	Unset bool
}
