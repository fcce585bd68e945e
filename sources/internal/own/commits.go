package own

import (
	"context"
	"iter"
	"path"
	"slices"
	"time"

	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/render/kustomize"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// Commit is one that has changed an app's own files. Its Time is when it reached the branch.
type Commit struct {
	git.Commit
	// Parent is the commit that it was made on, or "" for a repository's first.
	Parent string
	// Landing is the merge that brought it to the branch, or else its own hash.
	Landing string
	// Behind counts the later landings. It orders those of one second.
	Behind int
	// Files are the app's own among those that it has changed.
	Files []string
}

// Source is the part of a repository that one of an app's sources reads.
type Source struct {
	History git.History
	// Path is the source's folder.
	Path string
	Has  Files
}

// Commits yields those that had reached tip, newest first, back to a time. It ends with the error of git.History.Landings, if
// that hides any of this time.
func (s Source) Commits(ctx context.Context, tip string, since time.Time) iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) {
		dropped, pastSince, behind := map[string]bool{}, false, -1
		for landing, err := range s.History.Landings(ctx, tip) {
			var commits []Commit
			if behind++; err == nil {
				// The walk goes on, since a commit may be dated before its parent.
				if pastSince = landing.Time.Before(since); pastSince {
					continue
				}
				commits, err = s.broughtBy(landing, dropped)
			}
			if err != nil {
				if !pastSince {
					yield(Commit{}, err)
				}
				return
			}
			// A base is not the app's while the app itself does not exist.
			if len(commits) > 0 && !s.History.Has(landing.Hash, s.Path) && !s.History.Has(landing.Parent, s.Path) && s.History.Has(tip, s.Path) {
				continue
			}
			for _, commit := range commits {
				if commit.Behind = behind; !yield(commit, nil) {
					return
				}
			}
		}
	}
}

// broughtBy gives the commits to which a landing's changes of the app's files are due. dropped has the files that later
// commits have taken from the app, and gets those that this one takes.
func (s Source) broughtBy(landing git.Step, dropped map[string]bool) (commits []Commit, err error) {
	files, err := landing.Files()
	if err != nil {
		return nil, err
	}
	changed := names(files, func(file git.File) bool { return dropped[file.Name] || s.Has(file.Name) })
	if len(changed) == 0 {
		return nil, nil
	}
	for _, name := range droppedWith(changed, files) {
		dropped[name], changed = true, append(changed, name)
	}
	isExplained := map[string]bool{}
	for _, name := range changed {
		isExplained[name] = false
	}
	for _, step := range landing.Merged() {
		// The oldest commit of a shallow clone has no files, and so the merge stands for it.
		files, _ := step.Files()
		commit := Commit{Commit: step.Commit, Parent: step.Parent, Landing: landing.Hash}
		commit.Time, commit.Files = landing.Time, names(files, func(file git.File) bool { _, landed := isExplained[file.Name]; return landed })
		for _, name := range commit.Files {
			isExplained[name] = true
		}
		if len(commit.Files) > 0 {
			commits = append(commits, commit)
		}
	}
	if rest := slices.DeleteFunc(changed, func(name string) bool { return isExplained[name] }); len(rest) > 0 {
		commits = slices.Insert(commits, 0, Commit{Commit: landing.Commit, Parent: landing.Parent, Landing: landing.Hash, Files: rest})
	}
	return commits, nil
}

// droppedWith lists the files that a commit deletes beside a kustomization of the app's that it changes. No later render
// names them, but earlier ones did.
func droppedWith(changed []string, files []git.File) []string {
	var folders []string
	for _, name := range changed {
		if kustomize.IsKustomization(path.Base(name)) {
			folders = append(folders, path.Dir(name))
		}
	}
	return names(files, func(file git.File) bool {
		return file.Deleted && slices.ContainsFunc(folders, func(dir string) bool { return tree.Within(dir, file.Name) }) && !slices.Contains(changed, file.Name)
	})
}

func names(files []git.File, wanted func(git.File) bool) (found []string) {
	for _, file := range files {
		if wanted(file) {
			found = append(found, file.Name)
		}
	}
	return found
}
