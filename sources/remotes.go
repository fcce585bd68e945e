package sources

import (
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/remote"
	"github.com/reconsole/reconsole/sources/internal/tracker"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

type kind uint8

const (
	gitRepository kind = iota
	chartRepository
)

// trackerKey keeps apart URLs with different credentials, so that one app's login never serves another.
type trackerKey struct {
	kind            kind
	url             string
	passCredentials bool
}

// tracked is a source's place on a server.
type tracked struct {
	trackerKey
	target remote.Target
}

func trackedOf(source Source) tracked {
	at := tracked{
		trackerKey: trackerKey{url: strings.TrimRight(strings.TrimSpace(source.RepoURL), "/")},
		target:     remote.Target{Revision: strings.TrimSpace(source.TargetRevision)},
	}
	if at.target.Revision == "HEAD" {
		at.target.Revision = ""
	}
	if source.Chart != "" {
		at.kind, at.target.Chart = chartRepository, source.Chart
	}
	return at
}

func (s *Store) tracker(key trackerKey) (*tracker.Tracker, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.trackers[key]; known != nil {
		return known, nil
	}
	source, err := s.connect(key)
	if err != nil {
		return nil, fault.From(err, fault.Read)
	}
	s.trackers[key] = tracker.New(s.env, Redact(key.url), source, s.interval)
	return s.trackers[key], nil
}

func (s *Store) connect(key trackerKey) (remote.Remote, error) {
	if key.kind == chartRepository {
		return nil, remote.Unfit("Put the chart in Git.", "chart repositories are not supported")
	}
	return git.New(s.env, key.url, s.submodule)
}

// submodule needs no check of trust: only a local repository may name a local submodule.
func (s *Store) submodule(url, commit string) (tree.Node, error) {
	at := tracked{trackerKey: trackerKey{kind: gitRepository, url: url}, target: remote.Target{Revision: commit}}
	t, err := s.tracker(at.trackerKey)
	if err != nil {
		return nil, err
	}
	answer := t.Resolve(s.env.Life, at.target, nil)
	if answer.Version == nil {
		return nil, answer.Err
	}
	return answer.Root, nil
}
