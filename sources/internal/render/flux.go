package render

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// fluxExcludes are the YAML files, and their folders, that Flux leaves out of what it fetches.
var fluxExcludes = []string{
	".git", ".github", ".circleci", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml", "cloudbuild.yaml",
	"codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml", ".sops.yaml", ".flux.yaml",
}

func (r *run) asFlux() bool { return orZero(r.Source.Fallback).Flux }

// generateLayer writes the kustomization that Flux would for a folder without one.
func (b *build) generateLayer(dir place) (*layer, error) {
	l := &layer{dir: dir, file: dir.child("kustomization.yaml")}
	filtered := b.Source.Fallback.Filtered
	for above := dir; above.path != "."; {
		above = above.parent()
		filtered = filtered || above.child(".sourceignore").exists()
	}
	err := fs.WalkDir(dir.root.fs, dir.path, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == dir.path {
			return err
		}
		excluded, relative := slices.Contains(fluxExcludes, entry.Name()), strings.TrimPrefix(name, dir.path+"/")
		switch extension := path.Ext(name); {
		case entry.IsDir() && excluded:
			return fs.SkipDir
		case entry.IsDir() && len(kustomizationsIn(place{dir.root, name})) > 0:
			l.Resources = append(l.Resources, relative)
			return fs.SkipDir
		case !entry.IsDir() && !excluded && (extension == ".yaml" || extension == ".yml"):
			l.Resources = append(l.Resources, relative)
		}
		filtered = filtered || entry.Name() == ".sourceignore"
		return nil
	})
	if err != nil {
		return nil, dir.unreadable(err)
	}
	if filtered {
		return nil, failure("Give the folder a kustomization.yaml.", "%s has no kustomization, and Flux's ignore patterns are not supported", dir)
	}
	l.FixKustomization()
	return l, nil
}
