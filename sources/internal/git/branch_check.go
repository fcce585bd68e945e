package git

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/reconsole/reconsole/internal/text"
	"github.com/reconsole/reconsole/sources/internal/cache"
)

// Check foresees whether Propose would refuse the branch's name. It writes nothing.
func (r *Repo) Check(ctx context.Context, home string, proposal Proposal) error {
	b, err := r.newBranch(ctx, home, proposal.Branch)
	if err != nil {
		return err
	}
	storage := openStorage(b.Dir)
	defer storage.Close()
	ref, absent := storage.Reference(b.ref)
	if absent != nil {
		return nil
	}
	// Propose takes up an earlier commit of the same edit.
	if earlier, err := object.GetCommit(storage, ref.Hash()); err == nil && slices.Equal(earlier.ParentHashes, []plumbing.Hash{plumbing.NewHash(proposal.Base)}) {
		if base, err := earlier.Parent(0); err == nil {
			if root, err := b.treeOf(storage, base.TreeHash, proposal); err == nil && root == earlier.TreeHash {
				return nil
			}
		}
	}
	return b.taken(b.Dir)
}

// keepDir is the bare repository under home that has the proposals for this one.
func (r *Repo) keepDir(home string) string {
	digest := strings.TrimPrefix(cache.Digest([]byte(r.address.String())), "sha256:")
	return filepath.Join(home, strings.TrimSuffix(path.Base(r.address.Path), ".git")+"-"+digest[:12]+".git")
}

// newBranch refuses a name that is invalid, or that the origin has no room for.
func (r *Repo) newBranch(ctx context.Context, home, name string) (*Branch, error) {
	b := &Branch{Dir: r.keepDir(home), repo: r, ref: plumbing.NewBranchReferenceName(name)}
	if b.ref.Validate() != nil || strings.HasPrefix(name, "-") || text.Line(name) != name {
		return nil, refused("Choose a name such as fix/memory.", "%q is not a valid branch name", name)
	}
	r.Forget()
	r.fetching.Lock()
	theirs, _ := r.list(ctx) // With the server down the commit is still worth making, and a push checks again.
	r.fetching.Unlock()
	ours := b.ref.String()
	if _, taken := theirs[ours]; taken {
		return nil, b.taken(r.address.String())
	}
	for other := range theirs {
		// Git cannot have both fix and fix/memory.
		if strings.HasPrefix(other, ours+"/") || strings.HasPrefix(ours, other+"/") {
			return nil, refused("Choose another name with --branch.", "branch %s cannot exist beside %s in %s", name, plumbing.ReferenceName(other).Short(), r.address.String())
		}
	}
	return b, nil
}
