package sources

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/folder"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// cachedRender is the result of rendering one source, with all that the result depends on.
type cachedRender struct {
	*render.Output // nil after a failure
	digest         string
	formerDigest   string
	stale          *fault.Error
	inCluster      bool
	inputs         map[string]*treeReads // by ref; "" is the source's own tree
	disk           folder.Interest
	readings       []*folder.Reading
	fetched        []remoteRef
	begun          time.Time // when its Fetch began
	// failure is set if Output is nil. refreshed asks for another try, even if it went over a limit.
	failure   error
	refreshed atomic.Bool
}

// treeReads records what a render read from one tree.
type treeReads struct {
	tree.Footprint
	path   string
	folder *folder.Folder
	// id names the last remote content in which those files were the same. It saves reading them again.
	id atomic.Pointer[string]
	// paths is the Footprint by name, once someone has asked for the commits of these files.
	paths atomic.Pointer[tree.Paths]
}

// unchangedIn reports whether the files that the render read are the same in p.
func (in *treeReads) unchangedIn(p *fetchedSource) bool {
	if p.local != nil {
		return p.path == in.path && p.local.Root == in.folder.Root && in.Holds(p.fs)
	}
	if *in.id.Load() == p.id {
		return true
	}
	if !in.Holds(p.fs) {
		return false
	}
	in.sameAs(p.id)
	return true
}

func (in *treeReads) sameAs(id string) { in.id.Store(&id) }

// reusable reports whether rendering again would give the same output.
func (p *cachedRender) reusable(ctx context.Context, request Request, trees map[string]*fetchedSource) bool {
	if p == nil || p.Output == nil || p.Volatile || p.inCluster != (request.Cluster != nil) || !p.readsTheSame(trees) {
		return false
	}
	if p.ClusterVersion == "" {
		return true
	}
	version, _, err := request.Cluster.Capabilities(ctx)
	return err == nil && version == p.ClusterVersion
}

// stillOverLimit reports whether the last render went over a limit, and rendering again would only start the same
// endless program.
func (p *cachedRender) stillOverLimit(trees map[string]*fetchedSource) bool {
	if p == nil {
		return false
	}
	if inProcess, ok := errors.AsType[*render.RunawayError](p.failure); ok {
		return inProcess.Running() && p.readsTheSame(trees)
	}
	killed, _ := errors.AsType[*render.LimitError](p.failure)
	return killed.Stands() && !p.refreshed.Load() && p.readsTheSame(trees) && !slices.ContainsFunc(p.readings, (*folder.Reading).Outdated)
}

func (p *cachedRender) readsTheSame(trees map[string]*fetchedSource) bool {
	for ref, in := range p.inputs {
		if !in.unchangedIn(trees[ref]) {
			return false
		}
	}
	return true
}

// addLocal notes what was read from a folder, so that it is watched and checked.
func (p *cachedRender) addLocal(local *folder.Folder, reads *tree.Reads) {
	local.AddTouched(p.disk, reads.Touched())
	p.readings = append(p.readings, local.Reading(reads))
}

func (p *cachedRender) finish(output *render.Output, index int, own *fetchedSource) {
	p.Output = output
	if !output.Volatile {
		// Only the app's own sources were read, and each Fetch says anew whether they are stale.
		p.stale = nil
	}
	objects := output.Objects
	if upgrade := output.Upgrade; upgrade != nil {
		if objects = slices.Concat(objects, upgrade.Added); upgrade.Problem != nil {
			upgrade.Problem = own.explain(upgrade.Problem, fault.Diff)
		}
	}
	for _, object := range objects {
		object.Source, object.File = index, own.displayName(object.File)
	}
	for _, names := range [][]string{output.Skipped, output.Sealed} {
		for i, name := range names {
			names[i] = own.displayName(name)
		}
	}
	for i, warning := range output.Warnings {
		output.Warnings[i] = own.fixPaths(warning)
	}
	for _, reading := range p.readings {
		for _, name := range reading.EmptySubmodules {
			output.Warnings = append(output.Warnings, "the submodule "+name+" is not checked out, so its objects are missing: run git submodule update --init")
		}
	}
	for _, name := range output.ExtraFiles {
		p.disk.AddPath(name, folder.Itself)
	}
	if own.local != nil {
		p.digest, p.formerDigest = digestOf(objects), formerDigestOf(objects)
	}
}

// digestOf is a local source's revision. It does not depend on which file holds which object.
func digestOf(objects []*Object) string {
	return digestWith(objects, func(unstable *Object) []byte { return fmt.Append(nil, unstable.Kind, unstable.Variation.Inputs) })
}

// formerDigestOf is the revision that earlier releases gave, which missed edits of unstable objects. It is "" if that is digestOf.
func formerDigestOf(objects []*Object) string {
	if !slices.ContainsFunc(objects, func(object *Object) bool { return object.Unstable }) {
		return ""
	}
	return digestWith(objects, func(unstable *Object) []byte { return fmt.Append(nil, identity(unstable)) })
}

// digestWith takes standIn in place of an unstable object's content, or every render would be a new revision.
func digestWith(objects []*Object, standIn func(unstable *Object) []byte) string {
	sums := map[string]struct{}{}
	for _, object := range objects {
		content := object.Public()
		if object.Unstable {
			content = standIn(object)
		}
		sum := sha256.Sum256(content)
		sums[string(sum[:])] = struct{}{}
	}
	total := sha256.Sum256([]byte(strings.Join(slices.Sorted(maps.Keys(sums)), "")))
	return hex.EncodeToString(total[:20])
}
