package testenv

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Repo is a Git repository with a work tree, on branch main, driven by the git program.
type Repo struct {
	Dir string
	URL string // file://

	t testing.TB
}

// NewRepo makes a repository without commits.
func NewRepo(t testing.TB) *Repo {
	t.Helper()
	dir := t.TempDir()
	r := &Repo{Dir: dir, URL: "file://" + filepath.ToSlash(dir), t: t}
	r.Git("init", "--quiet", "--initial-branch=main")
	return r
}

// Write sets a file's content, making its folders.
func (r *Repo) Write(path, content string) {
	r.t.Helper()
	file := filepath.Join(r.Dir, path)
	check(r.t, os.MkdirAll(filepath.Dir(file), 0o755))
	check(r.t, os.WriteFile(file, []byte(content), 0o644))
}

// Read returns a file's content in the work tree.
func (r *Repo) Read(path string) string {
	r.t.Helper()
	content, err := os.ReadFile(filepath.Join(r.Dir, path))
	check(r.t, err)
	return string(content)
}

// Remove deletes a file or folder, which must exist.
func (r *Repo) Remove(path string) {
	r.t.Helper()
	_, err := os.Lstat(filepath.Join(r.Dir, path))
	check(r.t, err)
	check(r.t, os.RemoveAll(filepath.Join(r.Dir, path)))
}

// Copy puts the file or folder source at path, over whatever is there.
func (r *Repo) Copy(source, path string) {
	r.t.Helper()
	check(r.t, filepath.WalkDir(source, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return filepath.SkipDir
		case entry.IsDir():
			return nil
		}
		rel, err := filepath.Rel(source, file)
		if err != nil {
			return err
		}
		content, err := os.ReadFile(file)
		if err == nil {
			r.Write(filepath.Join(path, rel), string(content))
		}
		return err
	}))
}

// Commit commits the whole work tree and returns the full hash.
func (r *Repo) Commit(message string) string {
	r.t.Helper()
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Git("rev-parse", "HEAD")
}

// Git runs git in the repository and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	settings := []string{"-c", "user.name=Test Author", "-c", "user.email=author@example.com", "-c", "maintenance.auto=false"}
	cmd := exec.Command("git", append(settings, args...)...)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = r.Dir, &complaints
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	output, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, complaints.String())
	}
	return strings.TrimSpace(string(output))
}
