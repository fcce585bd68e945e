package sources

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/edit/plan"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/own"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// RevertPlan takes an app's own files back to an earlier revision. Nothing is written until Revert.
// It has no file's content, since any line may be a secret.
type RevertPlan struct {
	// App is the name in the default branch and message.
	App   string
	Files []RevertedFile
	// Now, Earlier and After are what the app renders: today, at the earlier revision, and with the files restored.
	// Now is nil if Broken says why the app does not render today.
	Now, Earlier, After *Rendered
	Broken              error
	// Undone are the commits that have changed the files since, newest first.
	Undone []OwnCommit
	// Left are the changed files that stay as they are: a render reads them, but the earlier objects do not depend on them.
	Left []string
	// Uncommitted are the files of a work tree that a render reads, and whose edits stay.
	Uncommitted []string

	past     *Past
	restored map[*rewind][]string
}

// RevertedFile is one file of a RevertPlan.
type RevertedFile struct {
	// Path and Repository are as in a KeptFile.
	Path, Repository string
	// Deleted says that the earlier revision lacks the file, and Revived that the present one does.
	Deleted, Revived bool
	// Outside says that the file is in none of the app's folders.
	Outside bool
}

// PlanRevert finds the app's own files that have changed since, and renders the app with those restored.
// only, if set, picks some of the earlier objects. The files that those do not need are then left as they are.
func (p *Past) PlanRevert(ctx context.Context, only func(earlier []*Object) []*Object) (*RevertPlan, error) {
	rp := &RevertPlan{App: p.Head.request.App, past: p, restored: map[*rewind][]string{}}
	var usedThen, usedNow, usedAfter usage
	var err error
	if rp.Earlier, usedThen, err = p.renderEarlier(ctx); err != nil {
		return nil, err
	}
	rp.Now, usedNow, rp.Broken = p.render(ctx, state{}, p.Head)
	changed := map[*rewind][]string{}
	for _, r := range p.rewinds {
		if changed[r], err = r.repo.History().Between(r.earlier, r.tip); err != nil {
			return nil, asFault(err)
		}
		rp.take(r, changed[r], usedThen[r])
		rp.take(r, changed[r], rp.nearby(r, usedNow[r]))
	}
	// A render that has failed may have stopped before some of the files that were added since.
	for more := true; more; {
		more = false
		rp.After, usedAfter, err = p.render(ctx, state{restored: rp.restored}, p.Head)
		for _, r := range p.rewinds {
			more = rp.take(r, changed[r], usedAfter[r]) || more
		}
	}
	if err == nil && only != nil {
		rp.narrow(ctx, changed, only(rp.After.Objects))
	}
	for _, r := range p.rewinds {
		if err == nil && only == nil {
			err = rp.leaveOthersValues(ctx, r)
		}
		taken := rp.restored[r]
		// An uncommitted edit explains a failure better than the failure itself does.
		if unsafe := rp.checkWorkTree(r, usedAfter[r]); unsafe != nil {
			return nil, unsafe
		}
		for _, name := range changed[r] {
			if only == nil && usedNow[r][name] && !slices.Contains(taken, name) {
				rp.Left = append(rp.Left, p.shown(r, name))
			}
		}
	}
	if err != nil {
		remedy := "Restore the files by hand, with git restore --source."
		if len(rp.Uncommitted) > 0 {
			remedy = "Commit or stash the edits of " + strings.Join(rp.Uncommitted, ", ") + " first."
		}
		return nil, fault.New(fault.Diff, fault.Render, remedy, "the app would not render with its files restored: %v", err)
	}
	for _, r := range p.rewinds {
		if err := rp.describe(ctx, r); err != nil {
			return nil, asFault(err)
		}
	}
	return rp, asFault(ctx.Err())
}

// take adds the changed files among some paths, and reports whether any is new.
func (rp *RevertPlan) take(r *rewind, changed []string, paths map[string]bool) bool {
	before := len(rp.restored[r])
	var wanted []string
	for _, name := range changed {
		if paths[name] {
			wanted = append(wanted, name)
		}
	}
	for _, name := range changed {
		// A file that has become a folder, or the reverse, can only be restored as a whole.
		if paths[name] || slices.ContainsFunc(wanted, func(other string) bool { return overlap(name, other) }) {
			rp.restored[r] = append(rp.restored[r], name)
		}
	}
	slices.Sort(rp.restored[r])
	rp.restored[r] = slices.Compact(rp.restored[r])
	return len(rp.restored[r]) > before
}

// folders lists those of an app's sources in one repository.
func (p *Past) folders(r *rewind, fetched *Fetched) (folders []string) {
	for i, opened := range fetched.sources {
		if p.rewindOf(fetched.request.Sources[i], opened) == r && !fetched.rendersNothing(i) {
			folders = append(folders, opened.path)
		}
	}
	return folders
}

// shown names a file as a KeptFile does.
func (p *Past) shown(r *rewind, name string) string {
	if r.workTree == "" {
		return name
	}
	return p.onDisk(r).displayName(name)
}

func inAny(folders []string, name string) bool {
	return slices.ContainsFunc(folders, func(dir string) bool { return tree.Within(dir, name) })
}

// nearby keeps those of today's paths that lie in the app's folders, or beside a restored file. Any other is a base that the app has
// taken up since. The restored files no longer name it, and other apps may.
func (rp *RevertPlan) nearby(r *rewind, used map[string]bool) map[string]bool {
	folders, near := rp.past.folders(r, rp.past.Head), map[string]bool{}
	for _, name := range rp.restored[r] {
		if dir := path.Dir(name); dir != "." && !inAny(folders, dir) {
			folders = append(folders, dir)
		}
	}
	for name := range used {
		near[name] = inAny(folders, name)
	}
	return near
}

// leaveOthersValues gives up the files that Helm has loaded only because they lie in the chart's folder, such as the values of
// another environment. Each is left only if the app renders the same without it.
func (rp *RevertPlan) leaveOthersValues(ctx context.Context, r *rewind) error {
	p := rp.past
	var candidates []string
	for _, dir := range p.folders(r, p.Head) {
		if !r.repo.History().Has(r.earlier, path.Join(dir, "Chart.yaml")) {
			continue
		}
		for _, name := range namesUnder(dir, rp.restored[r]) {
			first, _, _ := strings.Cut(name, "/")
			if full := path.Join(dir, name); !slices.Contains(chartParts, first) && !p.namesValues(dir, full) && !slices.Contains(rp.Earlier.Sealed, p.shown(r, full)) {
				candidates = append(candidates, full)
			}
		}
	}
	leave := func(names ...string) (left bool, err error) {
		fewer := rp.without(r, names...)
		differs, err := p.differs(ctx, p.Head, state{restored: rp.restored}, state{restored: fewer})
		if left = err == nil && !differs; left {
			rp.restored = fewer
		}
		return left, err
	}
	if len(candidates) == 0 {
		return nil
	}
	left, err := leave(candidates...)
	for i := 0; !left && err == nil && len(candidates) > 1 && i < len(candidates); i++ {
		_, err = leave(candidates[i])
	}
	return err
}

// without gives the restored files less some.
func (rp *RevertPlan) without(r *rewind, names ...string) map[*rewind][]string {
	fewer := maps.Clone(rp.restored)
	fewer[r] = slices.DeleteFunc(slices.Clone(fewer[r]), func(name string) bool { return slices.Contains(names, name) })
	return fewer
}

// narrow gives up each file without which the app still renders the wanted objects. It takes a render for each, and goes
// round again, since a kustomization can only be left once the files that it has gained are.
func (rp *RevertPlan) narrow(ctx context.Context, changed map[*rewind][]string, wanted []*Object) {
	for fewer := true; fewer; {
		fewer = false
		for _, r := range rp.past.rewinds {
			for _, name := range rp.restored[r] {
				// A file that has changed places with a folder cannot be left alone.
				if slices.ContainsFunc(changed[r], func(other string) bool { return other != name && overlap(name, other) }) {
					continue
				}
				restored := rp.without(r, name)
				after, _, err := rp.past.render(ctx, state{restored: restored}, rp.past.Head)
				if err == nil && !slices.ContainsFunc(wanted, func(object *Object) bool { return !after.has(object) }) {
					rp.restored, rp.After, fewer = restored, after, true
				}
			}
		}
	}
}

func (r *Rendered) has(object *Object) bool {
	return slices.ContainsFunc(r.Objects, func(own *Object) bool { return own.ID() == object.ID() && bytes.Equal(own.Public(), object.Public()) })
}

func overlap(a, b string) bool { return tree.Within(a, b) || tree.Within(b, a) }

// chartParts are the names in a chart's folder that mean something to Helm.
var chartParts = []string{"Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml", "values.schema.json", ".helmignore", "templates", "crds", "charts"}

// namesValues reports whether the app's definition names a file for the chart in dir.
func (p *Past) namesValues(dir, name string) bool {
	return slices.ContainsFunc(p.Head.request.Sources, func(source Source) bool {
		// With a ref and no path, a source stands for its values files alone.
		return own.Any(declaredFiles(Source{Ref: "-", Helm: source.Helm}, "", dir, true)...)(name)
	})
}

// differs reports whether an app renders other objects in one state than in another.
func (p *Past) differs(ctx context.Context, fetched *Fetched, before, after state) (bool, error) {
	for i := range fetched.sources {
		if fetched.rendersNothing(i) {
			continue
		}
		var inputs []render.Input
		for _, in := range []state{before, after} {
			j, err := p.newJob(in, fetched, i)
			if err != nil {
				return false, err
			}
			inputs = append(inputs, j.Input)
		}
		if differs, err := plan.Differs(ctx, inputs[0], inputs[1]); differs || err != nil {
			return differs, err
		}
	}
	return false, nil
}

// describe lists one repository's files, and the commits that have changed them.
func (rp *RevertPlan) describe(ctx context.Context, r *rewind) error {
	history, names, folders := r.repo.History(), rp.restored[r], rp.past.folders(r, rp.past.Head)
	for _, other := range rp.past.rewinds {
		if other != r && len(names) > 0 && len(rp.restored[other]) > 0 && git.Identity(other.source.RepoURL) == git.Identity(r.source.RepoURL) {
			return fault.New(fault.Apply, fault.Other, "Revert one at a time: give a revision for each source, and leave the other one empty, as in 3f2a91c,",
				"the app's sources track two revisions of %s, and one branch cannot start at both", Redact(r.source.RepoURL))
		}
	}
	for _, name := range names {
		then, err := history.Stored(r.earlier, name)
		if err != nil {
			return err
		}
		now, err := history.Stored(r.tip, name)
		if err != nil {
			return err
		}
		if isSubmodule := then.Mode == fs.ModeDir; isSubmodule != (now.Mode == fs.ModeDir) || isSubmodule && r.workTree != "" {
			return fault.New(fault.Apply, fault.Other, "Take that back with git revert.", "the submodule %s has changed in a way that takes Git itself to restore", name)
		}
		file := RevertedFile{Path: rp.past.shown(r, name), Deleted: then.Mode == 0, Revived: now.Mode == 0, Outside: !inAny(folders, name)}
		if r.workTree == "" {
			file.Repository = Redact(r.source.RepoURL)
		}
		rp.Files = append(rp.Files, file)
	}
	files := own.Source{History: history, Path: ".", Has: func(name string) bool { _, has := slices.BinarySearch(names, name); return has }}
	had := map[string]bool{}
	for commit := range files.Commits(ctx, r.earlier, time.Time{}) {
		had[commit.Hash] = true
	}
	for commit, err := range files.Commits(ctx, r.tip, time.Time{}) {
		if err == nil && !had[commit.Hash] {
			rp.Undone = append(rp.Undone, commit)
		}
	}
	return nil
}
