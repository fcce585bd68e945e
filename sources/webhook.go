package sources

import (
	"net/http"
	"slices"

	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/webhook"
)

// Webhook handles push events from GitHub, GitLab and Bitbucket that are signed
// with secret, by asking at once about the revisions that they may have moved.
// With an empty secret it refuses every request.
func (s *Store) Webhook(secret string) http.Handler { return webhook.Handler(secret, s.pushed) }

func (s *Store) pushed(push webhook.Push) (refreshed int) {
	var named []string
	for _, url := range push.URLs {
		named = append(named, git.Identity(url))
	}
	moved := func(revision string) bool {
		return slices.ContainsFunc(push.Refs, func(ref string) bool { return git.Moves(ref, push.DefaultBranch, revision) })
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, t := range s.trackers {
		if key.kind == gitRepository && slices.Contains(named, git.Identity(key.url)) {
			refreshed += t.Pushed(moved)
		}
	}
	return refreshed
}
