package sources

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// onDisk is a source in a work tree that goes back. Its files start at that work tree's root.
func (p *Past) onDisk(r *rewind) *fetchedSource {
	return p.Head.sources[slices.IndexFunc(p.Head.sources, func(opened *fetchedSource) bool { return opened.local != nil && p.rewindOf(Source{}, opened) == r })]
}

// checkWorkTree refuses to replace anything that Git could not bring back. It drops the files that are as they were already,
// and notes the uncommitted edits among the used paths.
func (rp *RevertPlan) checkWorkTree(r *rewind, used map[string]bool) error {
	if r.workTree == "" {
		return nil
	}
	disk, taken := rp.past.onDisk(r), rp.restored[r]
	var pending, unsafe []string
	for _, name := range taken {
		switch {
		case r.hasOnDisk(r.earlier, name):
		case !r.hasOnDisk(r.tip, name) || r.isBlocked(name, taken):
			unsafe = append(unsafe, disk.displayName(name))
		default:
			pending = append(pending, name)
		}
	}
	if len(unsafe) > 0 {
		return fault.New(fault.Apply, fault.Conflict, "Commit or stash them, and revert again.", "the revert would overwrite uncommitted changes of %s", strings.Join(unsafe, ", "))
	}
	rp.restored[r] = pending
	for _, name := range slices.Sorted(maps.Keys(used)) {
		if !slices.Contains(taken, name) && !r.hasOnDisk(r.tip, name) {
			rp.Uncommitted = append(rp.Uncommitted, disk.displayName(name))
		}
	}
	return nil
}

// hasOnDisk reports whether a path of the work tree is as a commit has it. A folder counts as no file, and line endings may differ.
func (r *rewind) hasOnDisk(revision, name string) bool {
	stored, err := r.repo.History().Stored(revision, name)
	if err != nil {
		return false
	}
	file := filepath.Join(r.workTree, filepath.FromSlash(name))
	info, err := os.Lstat(file)
	if err != nil || info.IsDir() || r.fileAbove(name) != "" {
		return stored.Mode == 0 || stored.Mode == fs.ModeDir
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, _ := os.Readlink(file)
		return stored.Mode == fs.ModeSymlink && filepath.ToSlash(target) == string(stored.Content)
	}
	if stored.Mode == 0 || !stored.Mode.IsRegular() || !info.Mode().IsRegular() {
		return false
	}
	content, err := os.ReadFile(file)
	unix := func(content []byte) []byte { return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")) }
	// Windows has no bit for executables.
	sameMode := info.Mode()&0o100 == stored.Mode&0o100 || filepath.Separator != '/'
	return err == nil && sameMode && bytes.Equal(unix(content), unix(stored.Content))
}

// fileAbove names the outermost file or symlink that stands where a path needs a folder, if there is one.
func (r *rewind) fileAbove(name string) (found string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(r.workTree, filepath.FromSlash(dir))); err == nil && !info.IsDir() {
			found = dir
		}
	}
	return found
}

// isBlocked reports whether something that is not restored stands in a file's way: above it, or in a folder of its name.
func (r *rewind) isBlocked(name string, restored []string) (blocked bool) {
	if above := r.fileAbove(name); above != "" {
		return !slices.Contains(restored, above)
	}
	// Git's own data is never written, whatever a commit has.
	if slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git") {
		return true
	}
	top := filepath.Join(r.workTree, filepath.FromSlash(name))
	if stored, _ := r.repo.History().Stored(r.earlier, name); stored.Mode == 0 || stored.Mode == fs.ModeDir {
		return false
	}
	_ = filepath.WalkDir(top, func(file string, entry fs.DirEntry, err error) error {
		blocked = blocked || err == nil && !entry.IsDir() && !slices.Contains(restored, name+filepath.ToSlash(strings.TrimPrefix(file, top)))
		return nil
	})
	return blocked
}

// restoreOnDisk stages every file before it replaces any, so that a full disk changes nothing. It leaves Git's index alone.
func (rp *RevertPlan) restoreOnDisk(r *rewind, result *KeepResult) error {
	disk := rp.past.onDisk(r)
	unwritable := func(name string, err error) error {
		return fault.New(fault.Apply, fault.Other, "Check the file's permissions and its disk.", "cannot write the file: %v", err).At(disk.displayName(name), 0)
	}
	// Renders ignore this name.
	staging, err := os.MkdirTemp(r.workTree, ".#revert-*")
	if err != nil {
		return unwritable(".", err)
	}
	defer os.RemoveAll(staging)
	var deleted, written []string
	for _, name := range rp.restored[r] {
		stored, err := r.repo.History().Stored(r.earlier, name)
		switch {
		case err == nil && stored.Mode == 0:
			deleted = append(deleted, name)
		case err == nil:
			err = stageStored(stored, filepath.Join(staging, strconv.Itoa(len(written))), disk.local.OnDisk(name))
			written = append(written, name)
		}
		if err != nil {
			return unwritable(name, err)
		}
	}
	for _, name := range rp.restored[r] {
		if !r.hasOnDisk(r.tip, name) {
			return fault.New(fault.Apply, fault.Conflict, "Run revert again.", "the file has changed since the preview, so nothing was written").At(disk.displayName(name), 0)
		}
	}
	folders := rp.past.folders(r, rp.past.Head)
	for _, name := range deleted {
		if err := os.Remove(disk.local.OnDisk(name)); err != nil {
			return unwritable(name, err)
		}
		result.Files = append(result.Files, disk.displayName(name))
		// As Git does, this removes the folders that are left empty. The app's own may be someone's working directory.
		dir := path.Dir(name)
		for dir != "." && !slices.ContainsFunc(folders, func(own string) bool { return tree.Within(dir, own) }) && os.Remove(disk.local.OnDisk(dir)) == nil {
			dir = path.Dir(dir)
		}
	}
	for i, name := range written {
		file := disk.local.OnDisk(name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.Rename(filepath.Join(staging, strconv.Itoa(i)), file)); err != nil {
			return unwritable(name, err)
		}
		result.Files = append(result.Files, disk.displayName(name))
	}
	return nil
}

// stageStored writes a file that is to replace another. Git knows only whether it is executable, so who may read it stays as it is.
func stageStored(stored git.Stored, staged, replaced string) error {
	if stored.Mode == fs.ModeSymlink {
		return os.Symlink(filepath.FromSlash(string(stored.Content)), staged)
	}
	if err := os.WriteFile(staged, stored.Content, stored.Mode); err != nil {
		return err
	}
	if info, err := os.Lstat(replaced); err == nil && info.Mode().IsRegular() {
		mode := info.Mode().Perm() &^ 0o111
		return os.Chmod(staged, mode|mode>>2&stored.Mode&0o111)
	}
	return nil
}
