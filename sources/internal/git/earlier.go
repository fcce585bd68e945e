package git

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/reconsole/reconsole/sources/internal/remote"
)

// Between lists the files whose content or mode differs between two commits. With from empty, those are all the files of to.
func (h History) Between(from, to string) (names []string, err error) {
	var trees [2]plumbing.Hash
	for i, revision := range []string{from, to} {
		if revision != "" {
			at, err := h.objects.commit(plumbing.NewHash(revision))
			if err != nil {
				return nil, err
			}
			trees[i] = at.tree
		}
	}
	var files []File
	err = h.objects.compareFolders("", trees[0], trees[1], &files)
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names, err
}

// Before gives the commit that tip's branch had just before another one reached it, be it through a merge.
func (h History) Before(ctx context.Context, tip, commit string) (string, error) {
	for landing, err := range h.Landings(ctx, tip) {
		if err != nil {
			break
		}
		if landing.Hash != commit && !slices.ContainsFunc(landing.Merged(), func(step Step) bool { return step.Hash == commit }) {
			continue
		}
		if landing.Parent == "" {
			return "", remote.NotFound("Choose a later commit.", "%.7s is the repository's first commit, so nothing came before it", commit)
		}
		return landing.Parent, nil
	}
	return "", remote.NotFound("Name the revision to go back to.", "it is not known what the branch had before %.7s", commit)
}

// At gives the commit that tip's branch had at a time, going by the dates of its commits.
func (h History) At(ctx context.Context, tip string, then time.Time) (string, error) {
	for landing, err := range h.Landings(ctx, tip) {
		if err == nil && !landing.Time.After(then) {
			return landing.Hash, nil
		}
	}
	return "", remote.NotFound("Name the commit to go back to.", "it is not known what the branch had at %s", then.Format(time.DateTime))
}

// Stored is a path as a commit has it. It is zero for a folder, and for a path that the commit lacks.
type Stored struct {
	// Mode is that of a checkout: 0644, 0755 or fs.ModeSymlink. That of a submodule is fs.ModeDir.
	Mode fs.FileMode
	// Content is a file's, or a symlink's target.
	Content []byte
}

// Stored reads one path of a commit, and follows no symlink.
func (h History) Stored(revision, name string) (stored Stored, err error) {
	entry, err := h.objects.fileEntry(revision, name)
	if entry.Mode == filemode.Empty || err != nil {
		return stored, err
	}
	if entry.Mode == filemode.Submodule {
		return Stored{Mode: fs.ModeDir}, nil
	}
	mode, modeErr := entry.Mode.ToOSFileMode()
	if mode.Type() == fs.ModeSymlink {
		mode = fs.ModeSymlink
	}
	content, err := h.objects.blob(entry.Hash)
	return Stored{mode, content}, errors.Join(modeErr, err)
}

// fileEntry is zero for a folder, and for a path that the commit lacks.
func (o *objects) fileEntry(revision, name string) (none object.TreeEntry, err error) {
	at, err := o.commit(plumbing.NewHash(revision))
	if err != nil {
		return none, err
	}
	entry := object.TreeEntry{Mode: filemode.Dir, Hash: at.tree}
	for part := range strings.SplitSeq(name, "/") {
		if entry.Mode != filemode.Dir {
			return none, nil
		}
		entries, err := o.folder(entry.Hash)
		if err != nil {
			return none, err
		}
		entry, _ = findEntry(entries, part)
	}
	if entry.Mode == filemode.Dir {
		return none, nil
	}
	return entry, nil
}

// Tracked names the branch that a target follows. The name is empty for the default branch. follows is false for a commit, a tag
// or a range of tags. While the server does not answer, a name is taken for a branch's.
func (r *Repo) Tracked(target remote.Target) (branch string, follows bool) {
	if target.Revision == "" || plumbing.IsHash(target.Revision) {
		return "", target.Revision == ""
	}
	r.fetching.Lock()
	defer r.fetching.Unlock()
	all, err := r.list(r.env.Lifetime)
	if err != nil {
		return strings.TrimPrefix(target.Revision, branches), true
	}
	name, _ := all.find(target)
	if branch, follows = strings.CutPrefix(name, branches); !follows {
		return "", false
	}
	return branch, true
}
