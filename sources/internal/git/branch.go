package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"time"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

// Proposal is one commit on a new branch.
type Proposal struct {
	Base, Branch, Message string
	// Author is "Name <email>" or a name. Empty means the user's Git identity.
	Author string
	// Files gives existing files their new content.
	Files map[string][]byte
	// Restored are made as the commit Earlier has them, with their modes, or are deleted if it lacks them.
	Restored []string
	Earlier  string
}

// Branch is a proposal that has been committed.
type Branch struct {
	// Dir is a bare repository whose origin is the source's.
	Dir, Hash string
	// Answer is what the server has said to a push by the git program. go-git stops reading before those words come.
	Answer string

	repo *Repo
	ref  plumbing.ReferenceName
	// added are the objects that the origin lacks.
	added []plumbing.EncodedObject
}

func refused(remedy, format string, args ...any) error {
	return fault.New(fault.Apply, fault.Other, remedy, format, args...)
}

// Owns reports whether a file belongs to a commit itself, not to a submodule.
func (r *Repo) Owns(revision, name string) bool {
	entry, _ := r.objects.fileEntry(revision, name)
	return entry.Mode.IsFile()
}

// Propose commits in a repository of its own under home, since the cache may be cleared at any time.
func (r *Repo) Propose(ctx context.Context, home string, proposal Proposal) (*Branch, error) {
	b, err := r.newBranch(ctx, home, proposal.Branch)
	if err != nil {
		return nil, err
	}
	err = r.writing(ctx, func(c clone) error { return b.commit(ctx, c, proposal) })
	if _, known := errors.AsType[*fault.Error](err); err != nil && !known {
		err = refused("Check that folder and its disk.", "cannot commit in %s: %v", b.Dir, err)
	}
	return b, err
}

func (b *Branch) taken(where string) error {
	return refused("Choose another name with --branch.", "branch %s exists already in %s", b.ref.Short(), where)
}

func (b *Branch) commit(ctx context.Context, cached clone, proposal Proposal) error {
	base, err := cached.commit(plumbing.NewHash(proposal.Base))
	if err != nil {
		return err
	}
	if err := b.prepare(ctx, cached); err != nil {
		return err
	}
	storage := openStorage(b.Dir)
	defer storage.Close()
	root, err := b.treeOf(storage, base.tree, proposal)
	if err != nil {
		return err
	}
	author := b.repo.signature(ctx, proposal.Author)
	// git log prints a commit to the terminal as it is.
	message := text.Inert(strings.ReplaceAll(strings.TrimSpace(proposal.Message), "\r\n", "\n")) + "\n"
	made := &object.Commit{Author: author, Committer: author, Message: message, TreeHash: root, ParentHashes: []plumbing.Hash{base.hash}}
	// If the same edit is proposed again, for example after a failed push, the earlier commit is reused.
	if ref, err := storage.Reference(b.ref); err == nil {
		if made, err = object.GetCommit(storage, ref.Hash()); err != nil || made.TreeHash != root || !slices.Equal(made.ParentHashes, []plumbing.Hash{base.hash}) {
			return b.taken(b.Dir)
		}
	}
	hash, err := b.add(made.Encode)
	if err != nil {
		return err
	}
	b.Hash = hash.String()
	return b.store(storage)
}

func (b *Branch) prepare(ctx context.Context, cached clone) error {
	if err := os.MkdirAll(b.Dir, 0o700); err != nil {
		return err
	}
	repository, err := gogit.PlainInit(b.Dir, true)
	if err == nil {
		_, err = repository.CreateRemote(&config.RemoteConfig{Name: "origin", URLs: []string{b.repo.address.withoutLogin()}})
	}
	if err != nil && !errors.Is(err, gogit.ErrRepositoryAlreadyExists) {
		return err
	}
	return copyObjects(ctx, cached.path("objects"), filepath.Join(b.Dir, "objects"))
}

func (a address) withoutLogin() string {
	if !strings.HasPrefix(a.Scheme, "http") {
		return a.String()
	}
	a.User, a.RawQuery = nil, ""
	return a.URL.String()
}

func (b *Branch) add(encode func(plumbing.EncodedObject) error) (plumbing.Hash, error) {
	made := &plumbing.MemoryObject{}
	err := encode(made)
	b.added = append(b.added, made)
	return made.Hash(), err
}

// store writes the new objects and then the branch.
func (b *Branch) store(storage *filesystem.Storage) error {
	for _, made := range b.added {
		if _, err := storage.SetEncodedObject(made); err != nil {
			return err
		}
	}
	return storage.SetReference(plumbing.NewHashReference(b.ref, plumbing.NewHash(b.Hash)))
}

// treeOf gives the tree of a proposal's commit. base is that of its parent.
func (b *Branch) treeOf(storage *filesystem.Storage, base plumbing.Hash, proposal Proposal) (_ plumbing.Hash, err error) {
	files := map[string]object.TreeEntry{}
	for name, content := range proposal.Files {
		entry, err := b.repo.objects.fileEntry(proposal.Base, name)
		if err == nil && !entry.Mode.IsFile() {
			err = fmt.Errorf("%s: %w", name, fs.ErrNotExist)
		}
		if err == nil {
			entry.Hash, err = b.add(func(blob plumbing.EncodedObject) error { return fillBlob(blob, content) })
		}
		if files[name] = entry; err != nil {
			return base, err
		}
	}
	for _, name := range proposal.Restored {
		if files[name], err = b.repo.objects.fileEntry(proposal.Earlier, name); err != nil {
			return base, err
		}
	}
	entries, err := b.rewrite(storage, base, files)
	if err != nil {
		return base, err
	}
	return b.add((&object.Tree{Entries: entries}).Encode)
}

// rewrite gives the entries of a tree, which may be zero, with other files in it. A zero entry deletes a file.
func (b *Branch) rewrite(storage *filesystem.Storage, hash plumbing.Hash, files map[string]object.TreeEntry) ([]object.TreeEntry, error) {
	entries := map[string]object.TreeEntry{}
	if !hash.IsZero() {
		old, err := object.GetTree(storage, hash)
		if err != nil {
			return nil, err
		}
		for _, entry := range old.Entries {
			entries[entry.Name] = entry
		}
	}
	inner := map[string]map[string]object.TreeEntry{}
	for name, file := range files {
		first, rest, _ := strings.Cut(name, "/")
		if inner[first] == nil {
			inner[first] = map[string]object.TreeEntry{}
		}
		inner[first][rest] = file
	}
	for name, below := range inner {
		// One name may be a file on one side, and a folder on the other.
		entry := below[""]
		delete(below, "")
		if entry.Mode == filemode.Empty && len(below) > 0 {
			folder, _ := splitEntry(entries[name])
			content, err := b.rewrite(storage, folder, below)
			if err == nil && len(content) > 0 {
				entry = object.TreeEntry{Name: name, Mode: filemode.Dir}
				entry.Hash, err = b.add((&object.Tree{Entries: content}).Encode)
			}
			if err != nil {
				return nil, err
			}
		}
		if entries[name] = entry; entry.Mode == filemode.Empty {
			delete(entries, name)
		}
	}
	sorted := slices.Collect(maps.Values(entries))
	sort.Sort(object.TreeEntrySorter(sorted))
	return sorted, nil
}

func fillBlob(blob plumbing.EncodedObject, content []byte) error {
	blob.SetType(plumbing.BlobObject)
	writer, err := blob.Writer()
	if err == nil {
		_, err = writer.Write(content)
	}
	return err
}

func (r *Repo) signature(ctx context.Context, author string) object.Signature {
	name, email, _ := strings.Cut(author, "<")
	login := "reconsole"
	if current, err := user.Current(); err == nil {
		login = current.Username
	}
	clean := func(part string) string {
		return text.Line(strings.TrimSpace(strings.NewReplacer("<", "", ">", "", "\n", " ", "\x00", "").Replace(part)))
	}
	return object.Signature{
		Name:  cmp.Or(clean(name), clean(identity(ctx, r.env, "name")), login),
		Email: cmp.Or(clean(email), clean(identity(ctx, r.env, "email")), login+"@localhost"),
		When:  time.Now(),
	}
}

// identity returns the user's name or email as Git knows it, or "".
func identity(ctx context.Context, env remote.Env, part string) string {
	if set := os.Getenv("GIT_AUTHOR_" + strings.ToUpper(part)); set != "" {
		return set
	}
	if value, err := (program{env: env}).run(ctx, "config", "user."+part); err == nil {
		return value
	}
	global, err := config.LoadConfig(config.GlobalScope)
	if err != nil {
		return ""
	}
	return global.Raw.Section("user").Option(part)
}
