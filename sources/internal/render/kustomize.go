package render

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// build is one Kustomize build. Its kustomizations are read, checked and
// rewritten first, so that Kustomize itself meets only local files: left alone
// it would run git and helm, fetch URLs and print warnings.
type build struct {
	*run
	top *layer
	// layers are in the order in which their changes apply, so top is last.
	layers []*layer
	// mounts gives each root its folder in the file system that Kustomize sees.
	mounts []*root
	// prepared holds the files that Kustomize reads in place of the source's.
	prepared map[string][]byte
	declared []declaration
	// failed is the first fault in a file that Kustomize read on its own.
	failed error
}

// declaration is an object as its file or generator gives it.
type declaration struct {
	*Object
	// served is the path under which Kustomize reads it.
	served string
}

func (r *run) kustomize(dir place) ([]*Object, error) {
	b, err := r.planBuild(dir)
	if err != nil {
		return nil, err
	}
	built, err := b.objects()
	objects := make([]*Object, len(built))
	for i := range built {
		objects[i] = built[i].Object
	}
	return objects, err
}

func (r *run) planBuild(dir place) (*build, error) {
	b := &build{run: r, prepared: map[string][]byte{}}
	var err error
	b.top, err = b.load(dir, nil)
	return b, err
}

// product is a built object, with the declaration that it came from, if known.
type product struct {
	*Object
	from *Object
}

func (b *build) objects() ([]product, error) {
	traced := b.needsOrigins()
	resources, err := b.execute(traced)
	if err != nil {
		return nil, b.explain(err)
	}
	return b.products(resources, traced)
}

func (b *build) products(resources resmap.ResMap, traced bool) ([]product, error) {
	products := make([]product, 0, resources.Size())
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
		products = append(products, product{object, from})
	}
	return products, nil
}

func (b *build) finish(built *resource.Resource, from *Object) (*Object, error) {
	file, line := b.top.file.String(), b.top.document.Line
	if from != nil {
		file, line = from.File, from.Line
	}
	document, err := documentOf(built)
	if err != nil {
		return nil, failure("Quote keys that are numbers or booleans.", "Kustomize cannot write this %s as JSON", built.GetKind()).At(file, line)
	}
	object, err := newObject(file, document)
	if err != nil {
		return nil, relocate(err, file, line)
	}
	object.Line = line
	object.Unstable = from != nil && from.Unstable
	return object, nil
}

// needsOrigins reports whether kind and name fail to tell where an object came
// from. Only then does the build pay for Kustomize's origin annotations.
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

// declarationOf picks, in the file that the origin names, the longest name that the built one contains.
func (b *build) declarationOf(built *resource.Resource) *Object {
	served := ""
	if origin, _ := built.GetOrigin(); origin != nil {
		served = path.Join(b.served(b.top.dir), origin.Path+origin.ConfiguredIn)
	}
	kind, name := built.GetKind(), built.GetName()
	var best *Object
	bestScore := 0
	for _, declared := range b.declared {
		if declared.Kind != kind || served != "" && declared.served != served {
			continue
		}
		score := pick(served != "", 1, 0)
		if strings.Contains(name, declared.Name) {
			score += 2*len(declared.Name) + pick(declared.Namespace == built.GetNamespace(), 1, 0)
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
		if l.dir == b.dir && len(orZero(b.Source.Kustomize).Images) > 0 && !b.asFlux() {
			// Argo CD runs `kustomize edit set image`, which sorts them; and one may rename what another matches.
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

// globals guards Kustomize's process-wide OpenAPI schema, which it fills on
// first use while other builds read it unlocked.
var globals struct {
	sync.RWMutex
	schemaLoaded bool
}

// claimGlobals lets builds share the schema once they will not change it.
// Builds without patches never load it, which saves its time and memory.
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

// isolate runs a build alone: one with its own schema, or with a deprecated
// field that has no exact equivalent, about which Kustomize always prints.
func (b *build) isolate() (release func()) {
	globals.Lock()
	reset := func() {
		if slices.ContainsFunc(b.layers, func(l *layer) bool { return len(l.OpenAPI) > 0 }) {
			openapi.ResetOpenAPI()
			globals.schemaLoaded = false
		}
	}
	reset()
	unmute := func() {}
	if slices.ContainsFunc(b.layers, (*layer).warns) {
		stderr := os.Stderr
		os.Stderr = nil // Writes to a nil file fail quietly.
		unmute = func() { os.Stderr = stderr }
	}
	return func() {
		unmute()
		reset()
		globals.Unlock()
	}
}

// served is a place's path in the file system that Kustomize sees.
func (b *build) served(p place) string {
	index := slices.Index(b.mounts, p.root)
	if index < 0 {
		index, b.mounts = len(b.mounts), append(b.mounts, p.root)
	}
	return path.Join(fmt.Sprintf("%s%d", mountPrefix, index), p.path)
}
