// Package git keeps one cached clone per repository, reads commits from it, and proposes commits on new
// branches.
//
// It must not prompt, store a credential, move a branch that exists, or change the user's work tree.
package git

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/cache"
	"github.com/reconsole/reconsole/sources/internal/remote"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// Commit describes a revision.
type Commit struct {
	Hash    string
	Author  string
	Subject string
	Time    time.Time
}

// Repo is a remote.Remote. Its commits may be read from any goroutine.
type Repo struct {
	env        remote.Env
	address    address
	submodules Submodules
	objects    *objects

	// fetching guards the rest, and this process's writes to the clone.
	fetching sync.Mutex
	peer     peer
	listed   bool
	refs     refs
	refsErr  error
	rebuilt  bool // since the last Forget
}

// refs maps HEAD and full reference names to hashes.
type refs map[string]plumbing.Hash

// peer is a way to talk to the repository.
type peer interface {
	list(ctx context.Context) (refs, error)
	// fetch brings the wanted objects, with all that they refer to, into the clone.
	fetch(ctx context.Context, into clone, wants []plumbing.Hash, progress func(string)) error
}

// New returns the repository at a URL, without contacting it.
func New(env remote.Env, url string, submodules Submodules) (*Repo, error) {
	parsed, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	repo := &Repo{env: env, address: parsed, submodules: submodules, objects: &objects{dir: env.Cache.Clone(parsed.String())}}
	if parsed.local() {
		repo.peer = diskPeer{parsed}
	} else {
		repo.peer = newServer(env, parsed)
	}
	return repo, nil
}

// Forget implements remote.Remote.
func (r *Repo) Forget() {
	r.fetching.Lock()
	defer r.fetching.Unlock()
	r.listed, r.rebuilt = false, false
}

// Close implements remote.Remote.
func (r *Repo) Close() { r.objects.close() }

// Cached implements remote.Remote.
func (r *Repo) Cached(id string) (tree.Node, error) {
	at, err := r.objects.commit(plumbing.NewHash(id))
	if err != nil {
		return nil, err
	}
	return r.root(at), nil
}

// Resolve implements remote.Remote.
func (r *Repo) Resolve(ctx context.Context, target remote.Target, progress func(string)) (*remote.Version, error) {
	r.fetching.Lock()
	defer r.fetching.Unlock()
	at, err := r.resolve(ctx, target, progress)
	if err != nil {
		return nil, r.explain(err)
	}
	return &remote.Version{Revision: at.Hash, ID: at.Hash, Root: r.root(at), Fixed: plumbing.IsHash(target.Revision)}, nil
}

func (r *Repo) explain(err error) error {
	return remote.Explain(err, r.address.raw, loginRemedy(r.address))
}

func (r *Repo) list(ctx context.Context) (refs, error) {
	if !r.listed {
		r.refs, r.refsErr = r.peer.list(ctx)
		r.listed = true
	}
	return r.refs, r.refsErr
}

// writing runs work while it holds the clone's lock, which keeps other processes out.
func (r *Repo) writing(ctx context.Context, work func(clone) error) error {
	ctx, cancel := context.WithTimeout(ctx, max(r.env.Timeout, time.Second))
	defer cancel()
	unlock, err := r.env.Cache.Lock(ctx, r.objects.dir)
	if err != nil {
		return err
	}
	defer unlock()
	r.objects.close() // what is remembered of the folder may be out of date
	// Each commit replaces folders and files, whose old versions would otherwise pile up.
	r.objects.folders.age()
	r.objects.blobs.age()
	return work(clone{objects: r.objects, cache: r.env.Cache})
}

// obtain makes sure that the clone has the wanted references' objects.
func (r *Repo) obtain(ctx context.Context, wanted refs, progress func(string)) error {
	// Most polls end here. They do not take the clone's lock, because a stopped process may be holding it.
	if cache.Touch(r.objects.dir); len(r.objects.missing(wanted)) == 0 {
		return nil
	}
	return r.writing(ctx, func(c clone) error {
		if len(c.missing(wanted)) == 0 {
			return nil
		}
		if c.fragmented() {
			return r.compact(ctx, c, wanted, progress)
		}
		if err := r.download(ctx, c, wanted, progress); !errors.Is(err, errDamaged) {
			return err
		}
		if err := c.wipe(); err != nil {
			return err
		}
		return r.download(ctx, c, wanted, progress)
	})
}

var errDamaged = errors.New("the fetched objects cannot be read")

func (r *Repo) download(ctx context.Context, c clone, wanted refs, progress func(string)) error {
	if err := c.prepare(); err != nil {
		return err
	}
	defer r.env.Cache.Grew()
	if err := r.peer.fetch(ctx, c, c.missing(wanted), progress); err != nil {
		return err
	}
	if len(c.missing(wanted)) > 0 {
		return errDamaged
	}
	return c.record(wanted)
}

// compact replaces a clone's many small packs, one per fetch, with a fresh
// clone. The old one stays in use until the new one is whole.
func (r *Repo) compact(ctx context.Context, old clone, wanted refs, progress func(string)) error {
	all := refs{}
	for name := range old.tips() {
		if hash, still := r.refs[name]; still {
			all[name] = hash
		}
	}
	for name, hash := range wanted {
		all[name] = hash
	}
	fresh := old.scratch()
	defer func() { _ = fresh.wipe() }()
	if err := r.download(ctx, fresh, all, progress); err != nil {
		return err
	}
	return old.replaceWith(fresh)
}

// withRepair runs read. If that fails, the clone may be damaged, so it fetches the commit again and retries.
// If that fails too, it empties the clone and fetches once more.
func (r *Repo) withRepair(at plumbing.Hash, read func() error) error {
	intact := func(err error) bool { return err == nil || errors.Is(err, tree.ErrTooLarge) }
	if err := read(); intact(err) {
		return err
	}
	ctx, cancel := context.WithTimeout(r.env.Lifetime, remote.LongestFetch)
	defer cancel()
	r.fetching.Lock()
	defer r.fetching.Unlock()
	err := r.writing(ctx, func(clone) error { return nil }) // another process may be midway through a fetch
	if err == nil {
		err = r.obtainCommit(ctx, at, func(string) {})
	}
	if err != nil {
		return r.explain(err)
	}
	err = read()
	if !intact(err) && !r.rebuilt {
		r.rebuilt = true
		if err = r.rebuild(ctx, at); err != nil {
			return r.explain(err)
		}
		err = read()
	}
	if intact(err) {
		return err
	}
	return fault.New(fault.Read, fault.Other, "Check the repository with git fsck. A partial clone must have all its objects.",
		"cannot read commit %.7s of %s, even fetched anew: %s", at, r.address, remote.Scrub(fmt.Sprint(err)))
}

func (r *Repo) rebuild(ctx context.Context, at plumbing.Hash) error {
	// While the server is down, what is left of the clone may still serve other apps.
	if _, err := r.list(ctx); err != nil {
		return err
	}
	if err := r.writing(ctx, clone.wipe); err != nil {
		return err
	}
	return r.obtainCommit(ctx, at, func(string) {})
}
