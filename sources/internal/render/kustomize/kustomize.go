// Package kustomize builds a kustomization with Kustomize's library, and offers its inputs to package blame.
//
// It must not let that library run a program, fetch a URL or read the disk.
package kustomize

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// build is one Kustomize build. Its kustomizations are read, checked and rewritten first, so that Kustomize
// sees only files that we serve. Otherwise it would run git and helm, fetch URLs and print warnings.
type build struct {
	*toolkit.Run
	top *layer
	// layers are in the order in which their changes apply, so top is last.
	layers []*layer
	// mounts gives each root its folder in the file system that Kustomize sees.
	mounts []*toolkit.Root
	// prepared holds the files that Kustomize reads in place of the source's.
	prepared map[string][]byte
	declared []declaration
	// charts has the entries of helmCharts, by the path under which Kustomize reads their objects.
	charts map[string]helm.Request
	// failed is the first error from a file that Kustomize asked for during the build.
	failed error
}

// declaration is an object as its file or generator gives it.
type declaration struct {
	*toolkit.Object
	// served is the path under which Kustomize reads it.
	served string
}

// Render builds the kustomization in dir. The app's Kustomize options apply only if dir is the source's own folder.
func Render(r *toolkit.Run, dir toolkit.Path) ([]*toolkit.Object, error) {
	b, err := newBuild(r, dir)
	if err != nil {
		return nil, err
	}
	built, err := b.objects()
	return objectsOf(built), err
}

func objectsOf(built []builtObject) []*toolkit.Object {
	objects := make([]*toolkit.Object, len(built))
	for i := range built {
		objects[i] = built[i].Object
	}
	return objects
}

// File returns the path of the kustomization in dir. It returns "" if Flux would generate one,
// since there is then no file to edit.
func File(r *toolkit.Run, dir toolkit.Path) (string, error) {
	l, err := (&build{Run: r}).readLayer(dir)
	if err != nil || l.document.Node == nil {
		return "", err
	}
	return l.file.Name, nil
}

func newBuild(r *toolkit.Run, dir toolkit.Path) (*build, error) {
	b := &build{Run: r, prepared: map[string][]byte{}}
	var err error
	b.top, err = b.load(dir, nil)
	return b, err
}

// builtObject is an object of the output, with the declaration that it came from, if that is known.
type builtObject struct {
	*toolkit.Object
	from *toolkit.Object
}

func (b *build) objects() ([]builtObject, error) {
	traced := b.needsOrigins()
	resources, err := b.execute(traced)
	if err != nil {
		return nil, b.explain(err)
	}
	return b.trace(resources, traced)
}

func (b *build) trace(resources resmap.ResMap, traced bool) ([]builtObject, error) {
	objects := make([]builtObject, 0, resources.Size())
	for _, built := range resources.Resources() {
		from := b.declarationOf(built)
		if traced && !slices.Contains(b.top.BuildMetadata, types.OriginAnnotations) {
			if err := built.SetOrigin(nil); err != nil {
				return nil, b.explain(err)
			}
		}
		object, err := b.finish(built, from)
		if err != nil {
			return nil, err
		}
		objects = append(objects, builtObject{object, from})
	}
	return objects, nil
}

func (b *build) finish(built *resource.Resource, from *toolkit.Object) (*toolkit.Object, error) {
	file, line := b.top.file.String(), b.top.document.Line
	if from != nil {
		file, line = from.File, from.Line
	}
	document, err := documentOf(built)
	if err != nil {
		return nil, toolkit.Failure("Quote keys that are numbers or booleans.", "Kustomize cannot write this %s as JSON", built.GetKind()).At(file, line)
	}
	object, err := toolkit.NewObject(file, document)
	if err != nil {
		return nil, toolkit.Relocate(err, file, line)
	}
	object.Line = line
	if from != nil {
		object.Unstable, object.Variation = from.Unstable, from.Variation
		if from.Unstable {
			object.Variation.Inputs = inputsOf(object, from)
		}
	}
	return object, nil
}

// needsOrigins reports whether kind and name are not enough to find an object's declaration. Kustomize's
// origin annotations slow the build, so they are used only then.
func (b *build) needsOrigins() bool {
	for _, l := range b.layers {
		if l.NamePrefix+l.NameSuffix != "" || len(l.Transformers) > 0 {
			return true
		}
	}
	seen := map[[2]string]bool{}
	for _, declared := range b.declared {
		key := [2]string{declared.Kind, declared.Name}
		if seen[key] {
			return true
		}
		seen[key] = true
	}
	return false
}

// declarationOf finds where a built object was declared. A prefix or suffix may have changed its name, so the
// longest declared name inside the built name wins. If the object has an origin, only that file counts.
func (b *build) declarationOf(built *resource.Resource) *toolkit.Object {
	served := ""
	if origin, _ := built.GetOrigin(); origin != nil {
		served = path.Join(b.served(b.top.dir), origin.Path+origin.ConfiguredIn)
	}
	kind, name := built.GetKind(), built.GetName()
	var best *toolkit.Object
	bestScore := 0
	for _, declared := range b.declared {
		if declared.Kind != kind || served != "" && declared.served != served {
			continue
		}
		score := 0
		if served != "" {
			score++
		}
		if strings.Contains(name, declared.Name) {
			score += 2 * len(declared.Name)
			if declared.Namespace == built.GetNamespace() {
				score++
			}
		}
		if score > bestScore {
			best, bestScore = declared.Object, score
		}
	}
	return best
}

func (b *build) execute(traced bool) (resmap.ResMap, error) {
	for _, l := range b.layers {
		modern := l.modernized()
		if l == b.top && traced && !slices.Contains(modern.BuildMetadata, types.OriginAnnotations) {
			modern.BuildMetadata = append(slices.Clone(modern.BuildMetadata), types.OriginAnnotations)
		}
		if l.dir == b.Dir && len(toolkit.OrZero(b.Source.Kustomize).Images) > 0 && !b.AsFlux() {
			// Argo CD runs `kustomize edit set image`, which sorts the images by name. The order matters,
			// because one entry may rename an image that a later one matches.
			modern.Images = slices.SortedStableFunc(slices.Values(modern.Images), func(x, y types.Image) int { return strings.Compare(x.Name, y.Name) })
		}
		data, err := json.Marshal(modern)
		if err != nil {
			return nil, err
		}
		b.prepared[b.served(l.file)] = data
	}
	defer b.claimGlobals()()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	// The source's root is the boundary, and the file system enforces it.
	options.LoadRestrictions = types.LoadRestrictionsNone
	return krusty.MakeKustomizer(options).Run(buildFS{build: b}, b.served(b.top.dir))
}

// globals guards Kustomize's OpenAPI schema, which is shared by the whole process. Kustomize fills it on first
// use, and reads it without a lock.
var globals struct {
	sync.RWMutex
	schemaLoaded bool
}

// claimGlobals loads the schema if the build needs it, and then takes a shared lock. A build without patches
// never loads the schema, which saves time and memory.
func (b *build) claimGlobals() (release func()) {
	if slices.ContainsFunc(b.layers, (*layer).needsIsolation) {
		return b.isolate()
	}
	needsSchema := slices.ContainsFunc(b.layers, (*layer).needsSchema)
	for {
		globals.RLock()
		if !needsSchema || globals.schemaLoaded {
			return globals.RUnlock
		}
		globals.RUnlock()
		globals.Lock()
		openapi.Schema()
		globals.schemaLoaded = true
		globals.Unlock()
	}
}

// isolate makes a build run alone.
func (b *build) isolate() (release func()) {
	globals.Lock()
	reset := func() {
		if slices.ContainsFunc(b.layers, func(l *layer) bool { return len(l.OpenAPI) > 0 }) {
			openapi.ResetOpenAPI()
			globals.schemaLoaded = false
		}
	}
	reset()
	return func() {
		reset()
		globals.Unlock()
	}
}

// served returns the name of a path in the file system that Kustomize sees.
func (b *build) served(p toolkit.Path) string {
	index := slices.Index(b.mounts, p.Root)
	if index < 0 {
		index, b.mounts = len(b.mounts), append(b.mounts, p.Root)
	}
	return path.Join(fmt.Sprintf("%s%d", MountPrefix, index), p.Name)
}
