package sources

import (
	"context"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
)

// Render renders the app with one of its repositories at a revision: the Hash or the Parent of commit. Its other sources stay as they
// are now. The app is empty at a revision that lacks its folder. This leaves alone what is cached and watched for the app.
func (t *Trail) Render(ctx context.Context, commit OwnCommit, revision string) (*Rendered, error) {
	request := t.request
	request.Sources, request.Pins = slices.Clone(request.Sources), make([]string, len(request.Sources))
	copy(request.Pins, t.request.Pins)
	for _, s := range t.strands {
		if !s.follows(ctx, commit) {
			continue
		}
		if revision == "" || !s.History.Has(revision, s.Path) && (s.History.Has(commit.Hash, s.Path) || s.History.Has(commit.Parent, s.Path)) {
			return &Rendered{}, nil
		}
		if request.Pins[s.index] = revision; s.workTree != "" {
			source := &request.Sources[s.index]
			source.RepoURL = (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.workTree), "/")}).String()
			if source.Path != "" || source.Ref == "" {
				source.Path = s.Path
			}
		}
	}
	return t.render(ctx, request)
}

func (t *Trail) render(ctx context.Context, request Request) (*Rendered, error) {
	// An artifact has one revision only, whichever is asked for.
	request.Artifact = nil
	fetched, err := t.store.Fetch(ctx, request)
	if err != nil {
		return nil, err
	}
	rendered := &Rendered{Revisions: fetched.Revisions}
	for i := range fetched.sources {
		if fetched.rendersNothing(i) {
			continue
		}
		trees, err := fetched.trees(i)
		if err != nil {
			return nil, err
		}
		cached, err := t.store.renderSource(ctx, fetched, i, trees)
		if err != nil {
			return nil, fault.From(err, fault.Diff)
		}
		rendered.add(cached)
	}
	return rendered, nil
}

// follows reports whether a commit has landed on a source's branch.
func (s strand) follows(ctx context.Context, commit OwnCommit) bool {
	for landing, err := range s.History.Landings(ctx, s.tip) {
		if err == nil && landing.Hash == commit.Landing {
			return true
		}
	}
	return false
}
