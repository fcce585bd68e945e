package git

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/reconsole/reconsole/sources/internal/cache"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

const (
	head     = "HEAD"
	branches = "refs/heads/"
	tags     = "refs/tags/"
)

var shortHash = regexp.MustCompile(`^[0-9a-fA-F]{4,40}$`)

func (r *Repo) resolve(ctx context.Context, target remote.Target, progress func(string)) (*commit, error) {
	revision := target.Revision
	if plumbing.IsHash(revision) {
		hash := plumbing.NewHash(revision)
		if err := r.obtainCommit(ctx, hash, progress); err != nil {
			return nil, err
		}
		return r.commitOf(hash, revision)
	}
	all, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	if name, found := all.find(target); found {
		if err := r.obtain(ctx, refs{name: all[name]}, progress); err != nil {
			return nil, err
		}
		return r.commitOf(all[name], revision)
	}
	if !shortHash.MatchString(revision) {
		if _, notRange := semver.NewConstraint(revision); notRange == nil && target.TagPrefix != "" {
			return nil, remote.NotFound("Check tagPrefix and targetRevision against `git tag`.", "%s has no tag for %q with the prefix %q", r.address, revision, target.TagPrefix)
		}
		return nil, r.unknown(revision, all)
	}
	if err := r.obtain(ctx, all.branchesAndTags(), progress); err != nil {
		return nil, err
	}
	switch matches := r.objects.withPrefix(revision); len(matches) {
	case 0:
		return nil, r.unknown(revision, all)
	case 1:
		return matches[0], nil
	}
	return nil, ambiguous(revision)
}

func ambiguous(revision string) error {
	return remote.Unusable("Give more of the hash.", "more than one commit begins with %s", revision)
}

func (r *Repo) commitOf(hash plumbing.Hash, revision string) (*commit, error) {
	at, err := r.objects.commit(hash)
	if errors.Is(err, errNotCommit) {
		return nil, remote.Unusable("Name a branch, tag or commit.", "%s of %s is not a commit", revision, r.address)
	}
	return at, err
}

// obtainCommit fetches a commit by its hash, which not every server allows.
func (r *Repo) obtainCommit(ctx context.Context, hash plumbing.Hash, progress func(string)) error {
	if cache.Touch(r.objects.dir); r.objects.has(hash) {
		return nil
	}
	all, err := r.list(ctx)
	if err != nil {
		return err
	}
	for name, tip := range all {
		if tip == hash {
			return r.obtain(ctx, refs{name: hash}, progress)
		}
	}
	if err := r.obtain(ctx, all.branchesAndTags(), progress); err != nil {
		return err
	}
	if err = r.obtain(ctx, refs{"": hash}, progress); errors.Is(err, errRefused) {
		return r.unknown(hash.String(), all)
	}
	return err
}

// errRefused means that the repository will not give a wanted object.
var errRefused = errors.New("the server refused the fetch")

// find returns the reference that a target names: a branch before a tag, as Argo CD has it, and failing those
// the highest tag in a semver range.
func (all refs) find(target remote.Target) (name string, found bool) {
	revision := cmp.Or(target.Revision, head)
	// A plain version is not read as a range. Otherwise a deleted branch such as v1.2 would silently mean the
	// newest v1.2.x tag.
	if _, err := semver.NewVersion(revision); err == nil {
		return all.named(target.TagPrefix + revision)
	}
	name, found = all.named(revision)
	// To Argo CD, and with a prefix, 1.x is a range even if a branch has that name.
	if found && target.Reader != remote.ArgoCD && target.TagPrefix == "" || !remote.IsRange(revision) {
		return name, found
	}
	if tag, inRange := target.Reader.HighestTag(all.names(tags+target.TagPrefix), revision); inRange {
		return tags + target.TagPrefix + tag, true
	}
	return name, found
}

func (all refs) named(revision string) (name string, found bool) {
	for _, prefix := range []string{"", branches, tags, "refs/"} {
		if _, found := all[prefix+revision]; found {
			return prefix + revision, true
		}
	}
	if revision == head {
		// A bare repository's HEAD may name a branch that was never pushed.
		if only := all.names(branches); len(only) == 1 {
			return branches + only[0], true
		}
	}
	return "", false
}

func (all refs) names(prefix string) (names []string) {
	for name := range all {
		if short, ok := strings.CutPrefix(name, prefix); ok {
			names = append(names, short)
		}
	}
	slices.Sort(names)
	return names
}

func (all refs) branchesAndTags() refs {
	chosen := refs{}
	for name, hash := range all {
		if name == head || strings.HasPrefix(name, branches) || strings.HasPrefix(name, tags) {
			chosen[name] = hash
		}
	}
	return chosen
}

func (r *Repo) unknown(revision string, all refs) error {
	if len(all) == 0 {
		return remote.NotFound("Push a commit to it.", "%s is empty", r.address)
	}
	known := all.names(branches)
	remedy := "Set targetRevision (or ?ref=) to a branch, tag, commit or semver range. Its branches include " +
		remote.Scrub(strings.Join(known[:min(len(known), 5)], ", ")) + "."
	if remote.IsRange(revision) {
		remedy = "A range takes only tags such as 1.2.3 or v1.2.3. " + remedy
	}
	if revision == "" || revision == head {
		return remote.NotFound(remedy, "%s has no default branch", r.address)
	}
	return remote.NotFound(remedy, "%s has no branch, tag or commit %q", r.address, revision)
}

// withPrefix returns the commits whose hash begins with a string of hex digits.
func (o *objects) withPrefix(prefix string) (matches []*commit) {
	prefix = strings.ToLower(prefix)
	whole, _ := hex.DecodeString(prefix[:len(prefix)&^1])
	var hashes []plumbing.Hash
	_ = o.use(func(storage *filesystem.Storage) (err error) {
		hashes, err = storage.HashesWithPrefix(whole)
		return err
	})
	for _, hash := range hashes {
		at, err := o.commit(hash)
		if err == nil && strings.HasPrefix(hash.String(), prefix) && !slices.ContainsFunc(matches, func(c *commit) bool { return c.hash == at.hash }) {
			matches = append(matches, at)
		}
	}
	return matches
}

// Moves reports whether a push to a full reference name may change what a
// revision means. defaultBranch is empty when it is not known.
func Moves(ref, defaultBranch, revision string) bool {
	if revision == "" || revision == head {
		return ref == branches+defaultBranch || defaultBranch == "" && strings.HasPrefix(ref, branches)
	}
	if slices.Contains([]string{revision, branches + revision, tags + revision, "refs/" + revision}, ref) {
		return true
	}
	_, notRange := semver.NewConstraint(revision)
	return notRange == nil && strings.HasPrefix(ref, tags)
}
