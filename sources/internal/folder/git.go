package folder

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing/format/index"
)

// workTree is a folder that Git manages. A submodule and a linked work tree have their gitDir elsewhere.
type workTree struct{ root, gitDir string }

// workTreeAt returns the work tree whose root is dir.
func workTreeAt(dir string) (_ workTree, found bool) {
	marker := filepath.Join(dir, ".git")
	stat, err := os.Stat(marker)
	if err != nil || stat.IsDir() {
		return workTree{dir, marker}, err == nil && exists(filepath.Join(marker, "HEAD"))
	}
	if stat.Mode().IsRegular() {
		content, _ := os.ReadFile(marker)
		if marker = strings.TrimSpace(strings.TrimPrefix(string(content), "gitdir:")); !filepath.IsAbs(marker) {
			marker = filepath.Join(dir, marker)
		}
	}
	return workTree{dir, marker}, true
}

// workTreeAround returns the nearest work tree that holds dir. Without one, the root is that of the volume.
func workTreeAround(dir string) (_ workTree, found bool) {
	for {
		w, found := workTreeAt(dir)
		if found || filepath.Dir(dir) == dir {
			return w, found
		}
		dir = filepath.Dir(dir)
	}
}

// superproject returns the work tree that has dir as a submodule.
func superproject(dir string) (_ workTree, found bool) {
	outer, found := workTreeAround(filepath.Dir(dir))
	if !found || outer.root == dir {
		return outer, false
	}
	content, _ := os.ReadFile(filepath.Join(outer.root, ".gitmodules"))
	modules := config.NewModules()
	_ = modules.Unmarshal(content) // Git finds no submodule in a broken file either.
	for _, module := range modules.Submodules {
		if path.Clean(module.Path) == relative(outer.root, dir) {
			return outer, true
		}
	}
	return outer, false
}

// operation is something that Git does in several steps, and may stop between them.
type operation struct {
	// marker is in Git's folder for as long as the operation lasts.
	marker, name, command string
}

// operations has the outer ones first, since a rebase is made of merges and cherry-picks.
var operations = []operation{
	{"rebase-merge", "rebase", "git rebase"},
	{"rebase-apply", "rebase or git am", "git rebase"},
	{"MERGE_HEAD", "merge", "git merge"},
	{"MERGE_AUTOSTASH", "merge", "git merge"},
	{"CHERRY_PICK_HEAD", "cherry-pick", "git cherry-pick"},
	{"REVERT_HEAD", "revert", "git revert"},
	{"sequencer", "cherry-pick or revert", "git cherry-pick"},
}

// gitState is what Git is doing in a work tree. If two are equal and have no lock, Git wrote no file between
// them, because it writes files only under the lock and then replaces the index.
type gitState struct {
	workTree
	// lock is the name of the file that says that Git is writing.
	lock      string
	operation operation
	// merged says that a merge of some kind has left its traces.
	merged bool
	// lockTime and indexTime are when those files were written, in nanoseconds.
	lockTime, indexTime, indexSize int64
}

func (w workTree) state() gitState {
	s := gitState{workTree: w}
	entries, _ := os.ReadDir(w.gitDir)
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == name })
	}
	for _, entry := range entries {
		// git stash restores untracked files under the lock of an index of its own.
		if name := entry.Name(); strings.HasPrefix(name, "index.") && strings.HasSuffix(name, ".lock") && !w.runsOurHook() {
			if info, err := entry.Info(); err == nil {
				s.lock, s.lockTime = name, info.ModTime().UnixNano()
			}
		}
	}
	for _, op := range operations {
		if has(op.marker) && (op.marker != "MERGE_HEAD" || !w.mergeIsCommitted()) {
			s.operation = cmp.Or(s.operation, op)
		}
	}
	s.merged = has("AUTO_MERGE") || has("MERGE_MSG") || has("SQUASH_MSG")
	// The index comes last. A lock that was missed above has become the index by now.
	if stat, err := os.Stat(filepath.Join(w.gitDir, "index")); err == nil {
		s.indexTime, s.indexSize = stat.ModTime().UnixNano(), stat.Size()
	}
	return s
}

// runsOurHook reports whether this process is a hook of git commit, which holds the lock until the hook ends.
func (w workTree) runsOurHook() bool {
	name := os.Getenv("GIT_INDEX_FILE")
	return strings.HasSuffix(name, ".lock") && exists(filepath.Join(w.gitDir, filepath.Base(name)))
}

// mergeIsCommitted reports whether HEAD has moved since the merge began. MERGE_HEAD outlives the post-merge hook.
func (w workTree) mergeIsCommitted() bool {
	began, _ := os.ReadFile(filepath.Join(w.gitDir, "ORIG_HEAD"))
	log, _ := os.ReadFile(filepath.Join(w.gitDir, "logs", "HEAD"))
	log = bytes.TrimSpace(log)
	move := bytes.Fields(log[bytes.LastIndexByte(log, '\n')+1:])
	return len(move) > 1 && bytes.Equal(move[0], bytes.TrimSpace(began)) && !bytes.Equal(move[0], move[1])
}

// smallIndex is the size of an index of about 300 files, which takes a millisecond to read. A larger one would
// delay a save, so it is read only if a merge has left its traces.
const smallIndex = 32 << 10

// conflict returns a file that is in conflict, or "". After git stash pop, only the index shows one.
func (s gitState) conflict() string {
	if s.indexSize > smallIndex && !s.merged {
		return ""
	}
	content, _ := os.ReadFile(filepath.Join(s.gitDir, "index"))
	var decoded index.Index
	// Extensions come after the entries, so one that is unknown does no harm.
	if err := index.NewDecoder(bytes.NewReader(content)).Decode(&decoded); err != nil && !errors.Is(err, index.ErrUnknownExtension) {
		return ""
	}
	for _, entry := range decoded.Entries {
		if entry.Stage != 0 {
			return entry.Name
		}
	}
	return ""
}
