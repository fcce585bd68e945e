package git

import (
	"context"
	"errors"
	"iter"
	"path"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

const (
	// MaxLandings is how far back a branch is followed.
	MaxLandings = 500
	// maxMergeWalk bounds the search for the commits that one merge has brought.
	maxMergeWalk = 2000
)

// The ways in which a walk can end before the branch's first commit.
var (
	ErrShallow = errors.New("the clone is shallow")
	ErrTooFar  = errors.New("the walk has reached its limit")
)

// History reads which files the commits of a repository have changed. It remembers that, so one walk serves all apps.
// It never fetches or writes.
type History struct{ objects *objects }

// History reads the commits that have been fetched.
func (r *Repo) History() History { return History{r.objects} }

// WorkTree is the repository of a folder on disk.
type WorkTree struct {
	History
	layout layout
}

// OpenWorkTree returns nil if root is not that of a work tree.
func OpenWorkTree(root string) *WorkTree {
	found, ok := findLayout(root)
	if !ok {
		return nil
	}
	return &WorkTree{History{&objects{dir: found.common}}, found}
}

// Head is the commit that is checked out. It is "" before the first commit.
func (w *WorkTree) Head() string {
	if all, _ := w.layout.refs(); !all[head].IsZero() {
		return all[head].String()
	}
	return ""
}

// Close closes the repository's files. It may still be used afterwards.
func (w *WorkTree) Close() { w.objects.close() }

// Step is a commit, as it differs from its first parent.
type Step struct {
	Commit
	// Parent is "" for a repository's first commit.
	Parent string

	objects *objects
	at      *commit
}

// File is a file, symlink or submodule that a Step has added, changed or deleted.
type File struct {
	Name    string
	Deleted bool
}

func (o *objects) step(at *commit) Step {
	step := Step{Commit: at.Commit, objects: o, at: at}
	if len(at.parents) > 0 {
		step.Parent = at.parents[0].String()
	}
	return step
}

// Landings yields the states that a branch has had, newest first: tip and its first parents. A merge is one landing.
// The oldest commit of a shallow clone is left out, since what it has changed cannot be known.
func (h History) Landings(ctx context.Context, tip string) iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		at, err := h.objects.commit(plumbing.NewHash(tip))
		for count := 0; err == nil; count++ {
			if len(at.parents) == 0 {
				yield(h.objects.step(at), nil)
				return
			}
			var parent *commit
			switch parent, err = h.objects.commit(at.parents[0]); {
			case errors.Is(err, plumbing.ErrObjectNotFound):
				err = ErrShallow
			case err != nil:
			case count == MaxLandings:
				err = ErrTooFar
			case !yield(h.objects.step(at), nil):
				return
			default:
				at, err = parent, ctx.Err()
			}
		}
		yield(Step{}, err)
	}
}

// Has reports whether a commit has a file or folder.
func (h History) Has(revision, name string) bool {
	at, err := h.objects.commit(plumbing.NewHash(revision))
	return err == nil && (name == "." || !h.objects.blobAt(at, name).IsZero())
}

// Files lists what the step has changed. The caller must not change the list.
func (s Step) Files() ([]File, error) {
	o := s.objects
	return o.changed.load(s.at.hash, keptSteps, func() (files []File, err error) {
		before := plumbing.ZeroHash
		if len(s.at.parents) > 0 {
			parent, err := o.commit(s.at.parents[0])
			if err != nil {
				return nil, err
			}
			before = parent.tree
		}
		err = o.compareFolders("", before, s.at.tree, &files)
		return files, err
	})
}

// compareFolders adds what differs between two trees, of which either may be zero. go-git's own comparison needs its storage
// to itself, and would decode each tree anew.
func (o *objects) compareFolders(dir string, before, after plumbing.Hash, files *[]File) error {
	if before == after {
		return nil
	}
	var sides [2][]object.TreeEntry
	for i, hash := range []plumbing.Hash{before, after} {
		if !hash.IsZero() {
			var err error
			if sides[i], err = o.folder(hash); err != nil {
				return err
			}
		}
	}
	compare := func(name string, old, now object.TreeEntry) error {
		oldFolder, oldFile := splitEntry(old)
		newFolder, newFile := splitEntry(now)
		if oldFile != newFile || !newFile.IsZero() && old.Mode != now.Mode {
			*files = append(*files, File{Name: path.Join(dir, name), Deleted: newFile.IsZero()})
		}
		return o.compareFolders(path.Join(dir, name), oldFolder, newFolder, files)
	}
	for _, now := range sides[1] {
		if old, _ := findEntry(sides[0], now.Name); old != now {
			if err := compare(now.Name, old, now); err != nil {
				return err
			}
		}
	}
	for _, old := range sides[0] {
		if _, kept := findEntry(sides[1], old.Name); !kept {
			if err := compare(old.Name, old, object.TreeEntry{}); err != nil {
				return err
			}
		}
	}
	return nil
}

func splitEntry(entry object.TreeEntry) (folder, file plumbing.Hash) {
	if entry.Mode == filemode.Dir {
		return entry.Hash, file
	}
	return folder, entry.Hash
}

// Merged lists the commits that a merge has brought to its first parent, newest first, without other merges.
// It is empty for a commit that is no merge, and for a merge whose sides part too far back.
func (s Step) Merged() []Step {
	if len(s.at.parents) < 2 {
		return nil
	}
	steps, _ := s.objects.merged.load(s.at.hash, keptSteps, func() (steps []Step, _ error) {
		for _, at := range s.objects.onlyIn(s.at.parents[1:], s.at.parents[0]) {
			if len(at.parents) < 2 {
				steps = append(steps, s.objects.step(at))
			}
		}
		return steps, nil
	})
	return steps
}

// onlyIn is git rev-list tips ^base. Like Git, it goes back in time, and ends once only commits of base are left.
func (o *objects) onlyIn(tips []plumbing.Hash, base plumbing.Hash) (found []*commit) {
	var queue []*commit
	inBase := map[plumbing.Hash]bool{}
	reach := func(hash plumbing.Hash, fromBase bool) {
		// A commit that turns out to be in base is queued again, to pass that on to its parents.
		if was, seen := inBase[hash]; seen && (was || !fromBase) {
			return
		}
		if at, err := o.commit(hash); err == nil {
			inBase[hash], queue = fromBase, append(queue, at)
		}
	}
	reach(base, true)
	for _, tip := range tips {
		reach(tip, false)
	}
	// A commit of base that is no older than one that was found may still lead to it, as within one second.
	undecided := func(at *commit) bool {
		return !inBase[at.hash] || slices.ContainsFunc(found, func(own *commit) bool { return !inBase[own.hash] && !at.Time.Before(own.Time) })
	}
	for steps := 0; slices.ContainsFunc(queue, undecided); steps++ {
		if steps == maxMergeWalk {
			return nil
		}
		slices.SortStableFunc(queue, func(a, b *commit) int { return b.Time.Compare(a.Time) })
		at := queue[0]
		if queue = queue[1:]; !inBase[at.hash] {
			found = append(found, at)
		}
		for _, parent := range at.parents {
			reach(parent, inBase[at.hash])
		}
	}
	return slices.DeleteFunc(found, func(at *commit) bool { return inBase[at.hash] })
}
