package definition

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
)

type gitGenerator struct {
	RepoURL             string            `json:"repoURL"`
	Revision            string            `json:"revision"`
	Directories         []gitPattern      `json:"directories"`
	Files               []gitPattern      `json:"files"`
	PathParamPrefix     string            `json:"pathParamPrefix"`
	Values              map[string]string `json:"values"`
	Template            map[string]any    `json:"template"`
	RequeueAfterSeconds json.RawMessage   `json:"requeueAfterSeconds"`
}

type gitPattern struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
}

func (run *generation) git(ctx context.Context, field string, git *gitGenerator, outer params) ([]params, error) {
	source, err := run.set.repository(field, git)
	if err != nil {
		return nil, err
	}
	files, err := run.from.Files(ctx, source)
	if err != nil {
		return nil, err
	}
	names, err := git.matches(files)
	if err != nil {
		return nil, run.fail(field, "Check the patterns.", "%v", err)
	}
	var all []params
	for _, name := range names {
		contents, folder, file := []params{{}}, name, ""
		if len(git.Files) > 0 {
			folder, file = path.Dir(name), path.Base(name)
			if contents, err = fileParams(files, name); err != nil {
				return nil, err
			}
		}
		for _, content := range contents {
			values := combine(run.pathParams(git.PathParamPrefix, folder, file), run.templates.shape(content))
			if values, err = run.withValues(field, values, git.Values, outer); err != nil {
				return nil, err
			}
			all = append(all, values)
		}
	}
	return all, nil
}

func fileParams(files fs.FS, name string) ([]params, error) {
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, fault.From(err, fault.Read)
	}
	all, err := readParams(name, data)
	if err == nil && len(all) == 0 && !strings.HasPrefix(strings.TrimSpace(string(data)), "[") {
		return []params{{}}, nil // an empty file still stands for one app
	}
	return all, err
}

// matches lists the folders or files that a pattern includes and none excludes.
func (g *gitGenerator) matches(files fs.FS) ([]string, error) {
	wantFolders, patterns := len(g.Directories) > 0, g.Files
	if wantFolders {
		patterns = g.Directories
	}
	var names []string
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (entry.Name() == ".git" || wantFolders && strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case entry.IsDir() && !slices.ContainsFunc(patterns, func(pattern gitPattern) bool { return pattern.mayLeadThrough(name) }):
			// It may be a submodule that is out of reach.
			return fs.SkipDir
		case entry.IsDir() && isLink(files, name):
			return fs.SkipDir
		case entry.IsDir() != wantFolders:
			return nil
		}
		included := false
		for _, pattern := range patterns {
			matched, err := match(pattern.Path, name, !wantFolders)
			if err != nil {
				return fmt.Errorf("%q: %w", pattern.Path, err)
			}
			if matched && pattern.Exclude {
				return nil
			}
			included = included || matched
		}
		if included {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// mayLeadThrough reports whether the pattern could match something inside a folder, going by its text before the first
// wildcard.
func (p gitPattern) mayLeadThrough(folder string) bool {
	spelt := path.Clean(p.Path) + "/"
	if wildcard := strings.IndexAny(spelt, `*?[\`); wildcard >= 0 {
		spelt = spelt[:wildcard]
	}
	return !p.Exclude && (strings.HasPrefix(spelt, folder+"/") || strings.HasPrefix(folder+"/", spelt))
}

// isLink reports whether an entry is a symlink. A source's listing shows a symlink with the type of its target.
func isLink(files fs.FS, name string) bool {
	linked, ok := files.(interface{ Resolve(string) (string, error) })
	if !ok {
		return false
	}
	target, err := linked.Resolve(name)
	return err == nil && target != name
}

// match is path.Match, except that a file's pattern is a Git pathspec: * also crosses /, and a folder stands for all in it.
func match(pattern, name string, acrossFolders bool) (bool, error) {
	pattern = path.Clean(pattern)
	if acrossFolders {
		if strings.HasPrefix(name, pattern+"/") {
			return true, nil
		}
		pattern, name = strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00")
	}
	return path.Match(pattern, name)
}

func (run *generation) pathParams(prefix, folder, file string) params {
	segments := strings.Split(folder, "/")
	parts := params{"basename": path.Base(folder), "basenameNormalized": normalize(path.Base(folder))}
	if file != "" {
		parts["filename"], parts["filenameNormalized"] = file, normalize(file)
	}
	if run.set.spec.GoTemplate {
		parts["path"], parts["segments"] = folder, segments
		if prefix != "" {
			return params{prefix: params{"path": parts}}
		}
		return params{"path": parts}
	}
	key := join(prefix, "path")
	flat := run.templates.shape(params{key: parts})
	flat[key] = folder
	for i, segment := range segments {
		flat[fmt.Sprintf("%s[%d]", key, i)] = segment
	}
	return flat
}
