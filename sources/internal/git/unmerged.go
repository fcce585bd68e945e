package git

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/reconsole/reconsole/internal/textdiff"
)

// pushed starts the references that say which of our branches the origin has had. `git push origin` writes them too.
const pushed = "refs/remotes/origin/"

// Proposed is a branch that Propose has made, on this machine or another.
type Proposed struct {
	Name string
	// Dir is the repository on this machine that has the branch. It is empty once the origin has it.
	Dir string

	objects *objects
	tip     plumbing.Hash
	// made is the commit that Propose has made. It is nil for a branch from another machine.
	made *commit
}

// Proposals fetches the origin's branches whose names have one of the prefixes, and adds those that were made under home. It leaves out
// a branch that was pushed and has since been deleted. If the origin cannot be asked, it gives the error with those never pushed.
// Without anew, it goes by the listing of the last poll.
func (r *Repo) Proposals(ctx context.Context, home string, anew bool, prefixes ...string) (proposals []Proposed, err error) {
	dir := r.keepDir(home)
	local := &objects{dir: dir}
	// There are none before the first proposal.
	ours, _ := layout{own: dir, common: dir}.refs()

	r.fetching.Lock()
	// The polls' listing may be old, and must not remember the failure of a caller who has given up.
	var theirs refs
	if anew {
		theirs, err = r.peer.list(ctx)
	} else {
		theirs, err = r.list(r.env.Lifetime)
		theirs = maps.Clone(theirs)
	}
	maps.DeleteFunc(theirs, func(name string, _ plumbing.Hash) bool {
		isNamedSo := slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, branches+prefix) })
		return !strings.HasPrefix(name, branches) || ours[name].IsZero() && !isNamedSo
	})
	if err == nil {
		err = r.obtain(ctx, theirs, func(string) {})
	}
	r.fetching.Unlock()

	names := slices.Concat(ours.names(branches), theirs.names(branches))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		p := Proposed{Name: name, objects: r.objects, tip: theirs[branches+name]}
		if hash, isOurs := ours[branches+name]; isOurs {
			// A branch whose commit cannot be read is treated as another machine's.
			p.made, _ = local.commit(hash)
		}
		if p.tip.IsZero() && p.made != nil && ours[pushed+name].IsZero() {
			p.Dir, p.objects, p.tip = dir, local, p.made.hash
		}
		if !p.tip.IsZero() {
			proposals = append(proposals, p)
		}
	}
	local.close()
	return proposals, r.explain(err)
}

// Unmerged is what a branch has that another lacks.
type Unmerged struct {
	// Commit is the branch's first.
	Commit
	Files []string
}

// Against says what the branch would still bring to tip. It is nil for a branch that has been merged, be it squashed or rebased.
// It is also nil for one that was made on another branch than tip's. madeAt is when the branch was made, or zero.
func (p Proposed) Against(ctx context.Context, h History, tip string, madeAt time.Time) *Unmerged {
	target := plumbing.NewHash(tip)
	if p.made != nil && len(h.objects.onlyIn(p.made.parents, target)) > 0 {
		return nil
	}
	own := []*commit{p.made}
	if p.Dir == "" {
		own = h.objects.onlyIn([]plumbing.Hash{p.tip}, target)
	} else {
		defer p.objects.close()
	}
	own = slices.DeleteFunc(own, func(at *commit) bool { return len(at.parents) != 1 })
	// Commits from before it was made are those of the branch that it was made on.
	if len(own) == 0 || own[len(own)-1].Time.Before(madeAt) {
		return nil
	}
	first := own[len(own)-1]
	base, baseErr := p.objects.commit(first.parents[0])
	last, lastErr := p.objects.commit(p.tip)
	if baseErr != nil || lastErr != nil {
		return nil
	}
	found := &Unmerged{Commit: first.Commit}
	for _, at := range own {
		files, _ := p.objects.step(at).Files()
		for _, file := range files {
			if !slices.Contains(found.Files, file.Name) && !h.hasHad(ctx, tip, base.Hash, file.Name, p.objects.text(base, file.Name), p.objects.text(last, file.Name)) {
				found.Files = append(found.Files, file.Name)
			}
		}
	}
	if len(found.Files) == 0 {
		return nil
	}
	return found
}

// text is "" for a file that a commit lacks.
func (o *objects) text(at *commit, file string) string {
	content, _ := o.blob(o.blobAt(at, file))
	return string(content)
}

// hasHad reports whether a file has had an edit at any time since base. A later commit may have changed those lines again.
func (h History) hasHad(ctx context.Context, tip, base, file, before, after string) bool {
	var checked plumbing.Hash
	for landing, err := range h.Landings(ctx, tip) {
		if err != nil || landing.Hash == base {
			break
		}
		if blob := h.objects.blobAt(landing.at, file); blob != checked || landing.Hash == tip {
			if checked = blob; hasEdit(h.objects.text(landing.at, file), before, after) {
				return true
			}
		}
	}
	return before == after
}

// hasEdit reports whether a text has each change from before to after, between the same two lines.
func hasEdit(text, before, after string) bool {
	const edge = "\x00\n"
	text, before, after = edge+lines([]byte(text))+edge, edge+lines([]byte(before))+edge, edge+lines([]byte(after))+edge
	hunk, isChanged := "", false
	for _, edit := range textdiff.Lines(strings.TrimSuffix(before, "\n"), strings.TrimSuffix(after, "\n")) {
		line := edit.Text + "\n"
		switch {
		case edit.Op == textdiff.Insert:
			hunk, isChanged = hunk+line, true
		case edit.Op == textdiff.Delete:
			isChanged = true
		// The same lines may have stood elsewhere in the file before.
		case isChanged && strings.Count(text, hunk+line) < strings.Count(after, hunk+line):
			return false
		default:
			hunk, isChanged = line, false
		}
	}
	return true
}
