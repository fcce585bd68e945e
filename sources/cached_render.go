package sources

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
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

// product is one source's render, with what it depends on.
type product struct {
	*render.Output // nil after a failure
	digest         string
	stale          *fault.Error
	inCluster      bool
	inputs         map[string]*input // by ref; "" is the source's own tree
	disk           folder.Interest
	fetched        []tracked
	begun          time.Time // when its Fetch began
	runaway        *render.RunawayError
}

// input is what a render read of one tree.
type input struct {
	tree.Footprint
	path   string
	folder *folder.Folder
	// id is the last remote content known to give the same answers.
	id atomic.Pointer[string]
}

// holds reports whether p would give the render the same answers.
func (in *input) holds(p *part) bool {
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

func (in *input) sameAs(id string) { in.id.Store(&id) }

// serves reports whether rendering again would give the same output.
func (p *product) serves(ctx context.Context, request Request, trees map[string]*part) bool {
	if p == nil || p.Output == nil || p.Volatile || p.inCluster != (request.Cluster != nil) || !p.readsTheSame(trees) {
		return false
	}
	if p.ClusterVersion == "" {
		return true
	}
	version, _, err := request.Cluster.Capabilities(ctx)
	return err == nil && version == p.ClusterVersion
}

// stillRuns reports whether rendering again would only add a second program without end.
func (p *product) stillRuns(trees map[string]*part) bool {
	return p != nil && p.runaway != nil && p.runaway.Running() && p.readsTheSame(trees)
}

func (p *product) readsTheSame(trees map[string]*part) bool {
	for ref, in := range p.inputs {
		if !in.holds(trees[ref]) {
			return false
		}
	}
	return true
}

func (p *product) finish(output *render.Output, index int, own *part) {
	p.Output = output
	if !output.Volatile {
		p.stale = nil // only the app's own sources were read, and Fetch reports on those each time
	}
	for _, object := range output.Objects {
		object.Source, object.File = index, own.shown(object.File)
	}
	for i, name := range output.Skipped {
		output.Skipped[i] = own.shown(name)
	}
	for i, warning := range output.Warnings {
		output.Warnings[i] = own.reworded(warning)
	}
	for _, name := range output.ExtraFiles {
		p.disk.AddPath(name, folder.Itself)
	}
	if own.local != nil {
		p.digest = digestOf(output.Objects)
	}
}

// digestOf is a local source's revision. It does not depend on which file holds which object.
func digestOf(objects []*Object) string {
	sums := map[string]struct{}{}
	for _, object := range objects {
		content := object.JSON
		if object.Unstable {
			content = fmt.Append(nil, identity(object)) // or every render would be a new revision
		}
		sum := sha256.Sum256(content)
		sums[string(sum[:])] = struct{}{}
	}
	total := sha256.Sum256([]byte(strings.Join(slices.Sorted(maps.Keys(sums)), "")))
	return hex.EncodeToString(total[:20])
}
