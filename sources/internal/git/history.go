package git

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/utils/diff"
	"github.com/sergi/go-diff/diffmatchpatch"

	"github.com/reconsole/reconsole/sources/internal/remote"
)

// Describe returns a commit that has been resolved.
func (r *Repo) Describe(revision string) (*Commit, error) {
	at, err := r.resolved(revision)
	if err != nil {
		return nil, err
	}
	summary := at.Commit
	return &summary, nil
}

func (r *Repo) resolved(revision string) (at *commit, err error) {
	hash := plumbing.NewHash(revision)
	err = r.withRepair(hash, func() error {
		at, err = r.objects.commit(hash)
		return err
	})
	return at, err
}

// ancestors yields tip and all before it, newest first. A shallow repository's history just ends.
func (o *objects) ancestors(ctx context.Context, tip *commit) iter.Seq2[*commit, error] {
	return func(yield func(*commit, error) bool) {
		queue, seen := []*commit{tip}, map[plumbing.Hash]bool{}
		for len(queue) > 0 {
			at := queue[0]
			if queue = queue[1:]; !yield(at, ctx.Err()) {
				return
			}
			for _, hash := range at.parents {
				parent, err := o.commit(hash)
				if seen[hash] || errors.Is(err, plumbing.ErrObjectNotFound) {
					continue
				}
				if err != nil {
					yield(nil, err)
					return
				}
				seen[hash] = true
				queue = append(queue, parent)
			}
			slices.SortStableFunc(queue, func(a, b *commit) int { return b.Time.Compare(a.Time) })
		}
	}
}

// Log returns tip and its ancestors, newest first: at most limit, if that is positive.
func (r *Repo) Log(ctx context.Context, tip string, limit int) (log []Commit, err error) {
	start, err := r.resolved(tip)
	if err != nil {
		return nil, err
	}
	for at, err := range r.objects.ancestors(ctx, start) {
		if err != nil {
			return nil, r.explain(err)
		}
		if log = append(log, at.Commit); len(log) == limit {
			break
		}
	}
	return log, nil
}

// Ancestor returns the full hash of the commit, at or before tip, that begins with prefix.
func (r *Repo) Ancestor(ctx context.Context, tip, prefix string) (string, error) {
	start, err := r.resolved(tip)
	if err != nil {
		return "", err
	}
	if !shortHash.MatchString(prefix) {
		return "", remote.NotFound("Give at least four digits of a hash that `reconsole history` lists.", "%q is not a commit hash", prefix)
	}
	found := ""
	for at, err := range r.objects.ancestors(ctx, start) {
		switch {
		case err != nil:
			return "", r.explain(err)
		case !strings.HasPrefix(at.Hash, strings.ToLower(prefix)):
		case len(prefix) == len(at.Hash):
			return at.Hash, nil
		case found != "":
			return "", ambiguous(prefix)
		default:
			found = at.Hash
		}
	}
	if found == "" {
		return "", remote.NotFound("Choose a revision that `reconsole history` lists.", "commit %s is not in the tracked history of %s", prefix, r.address)
	}
	return found, nil
}

// Blame returns the last commit, at or before revision, that changed a line of
// a file, or any of it for line 0. It is nil for a file that the commit lacks.
func (r *Repo) Blame(ctx context.Context, revision, file string, line int) (*Commit, error) {
	at, err := r.resolved(revision)
	if err != nil {
		return nil, err
	}
	found, err := r.objects.blame(ctx, at, file, line)
	return found, r.explain(err)
}

// BlameWorkTree is Blame for a file whose content on disk is given. It is nil for a line that is not committed.
func BlameWorkTree(ctx context.Context, root, file string, content []byte, line int) *Commit {
	found, ok := findLayout(root)
	if !ok {
		return nil
	}
	store := &objects{dir: found.common}
	defer store.close()
	all, _ := found.refs()
	at, err := store.commit(all[head])
	if err != nil {
		return nil
	}
	_, committed, err := store.read(store.blobAt(at, file))
	if line, ok = earlierLine(committed, content, line); err != nil || !ok {
		return nil
	}
	last, _ := store.blame(ctx, at, file, line)
	return last
}

func (o *objects) blame(ctx context.Context, at *commit, file string, line int) (*Commit, error) {
	if o.blobAt(at, file).IsZero() {
		return nil, nil
	}
	for ctx.Err() == nil {
		parent, before, err := o.inheritedFrom(at, file, line)
		if err != nil {
			return nil, err
		}
		if parent == nil {
			summary := at.Commit
			return &summary, nil
		}
		at, line = parent, before
	}
	return nil, ctx.Err()
}

// inheritedFrom returns a parent that already had the line, and the line's number there.
func (o *objects) inheritedFrom(at *commit, file string, line int) (*commit, int, error) {
	blob := o.blobAt(at, file)
	var differing []*commit
	for _, hash := range at.parents {
		parent, err := o.commit(hash)
		if err != nil {
			continue
		}
		if theirs := o.blobAt(parent, file); theirs == blob {
			return parent, line, nil
		} else if !theirs.IsZero() {
			differing = append(differing, parent)
		}
	}
	for _, parent := range differing {
		_, after, afterErr := o.read(blob)
		_, before, beforeErr := o.read(o.blobAt(parent, file))
		if err := errors.Join(afterErr, beforeErr); err != nil {
			return nil, 0, err
		}
		if earlier, kept := earlierLine(before, after, line); kept {
			return parent, earlier, nil
		}
	}
	return nil, 0, nil
}

// blobAt returns the zero hash when the commit has no such file.
func (o *objects) blobAt(at *commit, file string) plumbing.Hash {
	hash := at.tree
	for name := range strings.SplitSeq(file, "/") {
		entries, _ := o.folder(hash)
		entry, found := findEntry(entries, name)
		if !found || entry.Mode == filemode.Submodule {
			return plumbing.ZeroHash
		}
		hash = entry.Hash
	}
	return hash
}

// earlierLine maps a line of after to its number in before, if it is unchanged.
func earlierLine(before, after []byte, line int) (int, bool) {
	old, current := lines(before), lines(after)
	if line == 0 || old == current {
		return line, old == current
	}
	passed, shift := 0, 0
	for _, chunk := range diff.Do(old, current) {
		count := strings.Count(chunk.Text, "\n")
		if chunk.Type == diffmatchpatch.DiffDelete {
			shift += count
			continue
		}
		if passed += count; line <= passed {
			return line + shift, chunk.Type == diffmatchpatch.DiffEqual
		}
		if chunk.Type == diffmatchpatch.DiffInsert {
			shift -= count
		}
	}
	return 0, false
}

// lines evens out line endings, which a work tree may have converted.
func lines(content []byte) string {
	return strings.TrimSuffix(strings.ReplaceAll(string(content), "\r\n", "\n"), "\n") + "\n"
}
