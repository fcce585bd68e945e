package demo

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	files "github.com/reconsole/reconsole/testdata/demo"
)

// change is one commit: the embedded files of a folder, or a folder moved.
type change struct {
	author, subject string
	age             time.Duration
	files           string
	from, to        string
}

var firstCommit = change{author: "Platform team", subject: "Move the shop's manifests into Git", age: 72 * time.Hour, files: "repository"}

// mistakes come after the apps were deployed. The commit to cart is harmless.
var mistakes = []change{
	{author: "Shop team", subject: "Encrypt the mailer's password with SOPS", age: 26 * time.Hour, files: "commits/mailer"},
	{author: "Platform team", subject: "Add the Certificate CRD", age: 3 * time.Hour, files: "commits/platform"},
	{author: "Shop team", subject: "Serve notifications over TLS", age: 95 * time.Minute, files: "commits/notifications"},
	{author: "Payments team", subject: "Move billing under finance", age: 50 * time.Minute, from: "billing", to: "finance/billing"},
	{author: "Shop team", subject: "Double the search index's disks", age: 35 * time.Minute, files: "commits/search"},
	{author: "Shop team", subject: "Keep order backups for 30 days", age: 20 * time.Minute, files: "commits/orders-db"},
	{author: "Priya Nair", subject: "Use the recommended labels", age: 14 * time.Minute, files: "commits/checkout"},
	{author: "Tom Weber", subject: "Give the cart more CPU", age: 9 * time.Minute, files: "commits/cart"},
	{author: "Shop team", subject: "Cache the catalog for 90 seconds", age: 6 * time.Minute, files: "commits/catalog"},
}

// repository is a work tree on the branch main, made without the git program.
type repository struct {
	dir  string
	tree *git.Worktree
}

func newRepository(dir string) (*repository, error) {
	repo, err := git.PlainInitWithOptions(dir, &git.PlainInitOptions{InitOptions: git.InitOptions{DefaultBranch: plumbing.Main}})
	if err != nil {
		return nil, err
	}
	// With an author of its own, it takes commits on a machine where Git has never been set up.
	settings, err := repo.Config()
	if err != nil {
		return nil, err
	}
	settings.User.Name, settings.User.Email = "You", "you@example.com"
	if err := repo.SetConfig(settings); err != nil {
		return nil, err
	}
	r := &repository{dir: dir}
	if r.tree, err = repo.Worktree(); err != nil {
		return nil, err
	}
	return r, r.commit(firstCommit)
}

func (r *repository) commitMistakes() error {
	for _, mistake := range mistakes {
		if err := r.commit(mistake); err != nil {
			return err
		}
	}
	return nil
}

func (r *repository) commit(c change) error {
	if err := r.edit(c); err != nil {
		return err
	}
	if err := r.tree.AddWithOptions(&git.AddOptions{All: true}); err != nil {
		return err
	}
	login, _, _ := strings.Cut(strings.ToLower(c.author), " ")
	author := &object.Signature{Name: c.author, Email: login + "@example.com", When: time.Now().Add(-c.age)}
	_, err := r.tree.Commit(c.subject, &git.CommitOptions{Author: author})
	return err
}

func (r *repository) edit(c change) error {
	if c.files == "" {
		return r.tree.Filesystem.Rename(c.from, c.to)
	}
	return fs.WalkDir(files.Files, c.files, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path := filepath.Join(r.dir, filepath.FromSlash(strings.TrimPrefix(name, c.files)))
		if entry.IsDir() {
			return os.MkdirAll(path, 0o755)
		}
		content, err := files.Files.ReadFile(name)
		if err != nil {
			return err
		}
		return os.WriteFile(path, content, 0o644)
	})
}
