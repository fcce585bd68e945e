package kustomize

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// generateLayer writes the kustomization that Flux would for a folder without one.
func (b *build) generateLayer(dir toolkit.Path) (*layer, error) {
	l := &layer{dir: dir, file: dir.Child("kustomization.yaml")}
	ignored := sourceIgnore{root: dir.Root.FS, own: sourceignore.ReadPatterns(strings.NewReader(b.Source.Fallback.Ignore), nil)}
	kept := func(name string) bool { return b.Tree.Packing.Artifact || !ignored.matches(name) }
	err := ignored.readAbove(dir.Name)
	if err == nil {
		err = fs.WalkDir(dir.Root.FS, dir.Name, func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			relative := strings.TrimPrefix(name, dir.Name+"/")
			if extension := path.Ext(name); !entry.IsDir() {
				if name != dir.Name && (extension == ".yaml" || extension == ".yml") && kept(name) {
					l.Resources = append(l.Resources, relative)
				}
				return nil
			}
			if entry.Name() == ".git" {
				return fs.SkipDir
			}
			// An ignored folder is walked too, since a later pattern may take one of its files back in.
			if err := ignored.read(name); err != nil || name == dir.Name {
				return err
			}
			if slices.ContainsFunc(KustomizationsIn(dir.Root.Path(name)), func(file toolkit.Path) bool { return kept(file.Name) }) {
				l.Resources = append(l.Resources, relative)
				return fs.SkipDir
			}
			return nil
		})
	}
	if err != nil {
		return nil, dir.Unreadable(err)
	}
	l.FixKustomization()
	return l, nil
}

// sourceIgnore says which files source-controller leaves out of an artifact.
type sourceIgnore struct {
	root fs.FS
	// files has the patterns of the .sourceignore files read so far. own has those of the source's spec.ignore, which come last.
	files, own []gitignore.Pattern
}

func (s *sourceIgnore) readAbove(dir string) error {
	if dir == "." {
		return nil
	}
	return errors.Join(s.readAbove(path.Dir(dir)), s.read(path.Dir(dir)))
}

func (s *sourceIgnore) read(dir string) error {
	content, err := fs.ReadFile(s.root, path.Join(dir, sourceignore.IgnoreFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var domain []string
	if dir != "." {
		domain = strings.Split(dir, "/")
	}
	s.files = append(s.files, sourceignore.ReadPatterns(bytes.NewReader(content), domain)...)
	return err
}

// matches applies Flux's default patterns only while there are no others, as source-controller does.
func (s *sourceIgnore) matches(file string) bool {
	patterns := slices.Concat(s.files, s.own)
	if len(patterns) == 0 {
		patterns = sourceignore.DefaultPatterns(nil)
	}
	return sourceignore.NewMatcher(append(sourceignore.VCSPatterns(nil), patterns...)).Match(strings.Split(file, "/"), false)
}
