package definition

import (
	"context"
	"io/fs"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/internal/worker"
	"github.com/reconsole/reconsole/sources"
)

// documents is expand, in a worker if the program has those.
func (s *Set) documents(ctx context.Context, from Generators) ([][]byte, error) {
	if worker.Available() {
		return s.expandInWorker(ctx, from)
	}
	return s.expand(ctx, from)
}

// Applications returns the content of the set's Applications, by name.
func (s *Set) Applications(ctx context.Context, from Generators) (map[string]map[string]any, error) {
	documents, err := s.documents(ctx, from)
	if err != nil {
		return nil, err
	}
	all := map[string]map[string]any{}
	for _, document := range documents {
		var content map[string]any
		if err := unmarshal(document, &content); err != nil {
			return nil, err
		}
		all[manifest.StringAt(content, "metadata", "name")] = content
	}
	return all, nil
}

// ParameterFile is a file from which a git generator takes parameters.
type ParameterFile struct {
	Repository sources.Source
	Name       string
	Content    any
}

// ParameterFiles reads the files of the set's git generators. It leaves out a generator whose repository is a template.
func (s *Set) ParameterFiles(ctx context.Context, from Generators) (all []ParameterFile, err error) {
	r := &reader{place: s.place}
	for pending := s.spec.Generators; len(pending) > 0; pending = pending[1:] {
		g, err := r.generator("spec.generators", pending[0])
		switch {
		case err != nil:
			return nil, err
		case g.Matrix != nil:
			pending = append(pending[:len(pending):len(pending)], g.Matrix.Generators...)
		case g.Git != nil && len(g.Git.Files) > 0 && !strings.Contains(g.Git.RepoURL+g.Git.Revision, "{{"):
			files, err := s.filesOf(ctx, from, g.Git)
			if err != nil {
				return nil, err
			}
			all = append(all, files...)
		}
	}
	return all, nil
}

func (s *Set) filesOf(ctx context.Context, from Generators, git *gitGenerator) (all []ParameterFile, err error) {
	source, err := s.repository("spec.generators", git)
	if err != nil {
		return nil, err
	}
	files, err := from.Files(ctx, source)
	if err != nil {
		return nil, err
	}
	// In a matrix, a pattern may have a parameter of the other generator.
	wide := gitGenerator{}
	for _, pattern := range git.Files {
		if !pattern.Exclude {
			wide.Files = append(wide.Files, gitPattern{Path: tag.ReplaceAllString(pattern.Path, "*")})
		}
	}
	names, err := wide.matches(files)
	for _, name := range names {
		data, _ := fs.ReadFile(files, name)
		if documents, _ := manifest.Parse(name, data); len(documents) == 1 {
			all = append(all, ParameterFile{source, name, documents[0].Value})
		}
	}
	return all, err
}
