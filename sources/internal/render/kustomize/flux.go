package kustomize

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// fluxExcludes are the YAML files, and their folders, that Flux leaves out of what it fetches.
var fluxExcludes = []string{
	".git", ".github", ".circleci", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml", "cloudbuild.yaml",
	"codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml", ".sops.yaml", ".flux.yaml",
}

// generateLayer writes the kustomization that Flux would for a folder without one.
func (b *build) generateLayer(dir toolkit.Path) (*layer, error) {
	l := &layer{dir: dir, file: dir.Child("kustomization.yaml")}
	filtered := b.Source.Fallback.Filtered
	for above := dir; above.Name != "."; {
		above = above.Parent()
		filtered = filtered || above.Child(".sourceignore").Exists()
	}
	err := fs.WalkDir(dir.Root.FS, dir.Name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == dir.Name {
			return err
		}
		excluded, relative := slices.Contains(fluxExcludes, entry.Name()), strings.TrimPrefix(name, dir.Name+"/")
		switch extension := path.Ext(name); {
		case entry.IsDir() && excluded:
			return fs.SkipDir
		case entry.IsDir() && len(KustomizationsIn(dir.Root.Path(name))) > 0:
			l.Resources = append(l.Resources, relative)
			return fs.SkipDir
		case !entry.IsDir() && !excluded && (extension == ".yaml" || extension == ".yml"):
			l.Resources = append(l.Resources, relative)
		}
		filtered = filtered || entry.Name() == ".sourceignore"
		return nil
	})
	if err != nil {
		return nil, dir.Unreadable(err)
	}
	if filtered {
		return nil, toolkit.Failure("Give the folder a kustomization.yaml.", "%s has no kustomization, and Flux's ignore patterns are not supported", dir)
	}
	l.FixKustomization()
	return l, nil
}
