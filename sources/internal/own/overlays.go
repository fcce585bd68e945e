package own

import (
	"path"
	"slices"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/render/kustomize"
)

// Overlays lists the outermost Kustomize folders of a commit that build on any of some files. It goes by what kustomizations
// name, so it also finds the apps of clusters that are not open. It does not look past the folders that are known already.
func Overlays(history git.History, revision string, names, known []string) ([]string, error) {
	files, err := history.Between("", revision)
	if err != nil {
		return nil, err
	}
	isOverlay, users := map[string]bool{}, map[string][]string{}
	for _, file := range files {
		if !kustomize.IsKustomization(path.Base(file)) {
			continue
		}
		stored, err := history.Stored(revision, file)
		if err != nil {
			return nil, err
		}
		dir := path.Dir(file)
		isOverlay[dir] = true
		for _, name := range partsOf(file, stored.Content) {
			users[path.Join(dir, name)] = append(users[path.Join(dir, name)], dir)
		}
	}
	var reached, outermost []string
	for _, name := range names {
		holder := path.Dir(name)
		for holder != "." && !isOverlay[holder] {
			holder = path.Dir(holder)
		}
		// Only a file that some kustomization builds on can reach another folder than its own.
		reached = slices.Concat(reached, users[name], users[holder])
	}
	seen := map[string]bool{}
	for ; len(reached) > 0; reached = reached[1:] {
		dir := reached[0]
		if seen[dir] || slices.Contains(known, dir) {
			continue
		}
		if seen[dir], reached = true, append(reached, users[dir]...); len(users[dir]) == 0 {
			outermost = append(outermost, dir)
		}
	}
	slices.Sort(outermost)
	return outermost, nil
}

// partsOf lists the folders and manifests that a kustomization includes. One that does not parse has none.
func partsOf(file string, content []byte) (parts []string) {
	documents, _ := manifest.Parse(file, content)
	for _, document := range documents {
		for _, key := range []string{"resources", "components", "bases"} {
			value, _ := manifest.Get(document.Value, manifest.Fields(key))
			items, _ := value.([]any)
			for _, item := range items {
				if name, is := item.(string); is {
					parts = append(parts, name)
				}
			}
		}
	}
	return parts
}
