package sources

import (
	"path"
	"strings"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/bucket"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/helmrepo"
	"github.com/reconsole/reconsole/sources/internal/oci"
	"github.com/reconsole/reconsole/sources/internal/remote"
	"github.com/reconsole/reconsole/sources/internal/tracker"
	"github.com/reconsole/reconsole/sources/internal/tree"
	"github.com/reconsole/reconsole/sources/internal/webfile"
)

type kind uint8

const (
	gitRepository kind = iota
	chartRepository
	ociRegistry
	s3Bucket
	webFile
)

// trackerKey keeps apart URLs with different credentials, so that each is asked with its own.
type trackerKey struct {
	kind kind
	url  string
	key  SSHKey
}

// remoteRef names a revision, or a chart version, on a server.
type remoteRef struct {
	trackerKey
	target remote.Target
}

func remoteRefOf(source Source) remoteRef {
	at := remoteRef{
		trackerKey: trackerKey{url: strings.TrimRight(strings.TrimSpace(source.RepoURL), "/"), key: source.SSHKey},
		target:     remote.Target{Revision: strings.TrimSpace(source.TargetRevision)},
	}
	if at.target.Revision == "HEAD" {
		at.target.Revision = ""
	}
	scheme, _, hasScheme := strings.Cut(strings.ToLower(at.url), "://")
	_, isFile := webfile.Name(at.url)
	switch {
	case hasScheme && scheme == "s3":
		at.kind = s3Bucket
	case hasScheme && scheme == "oci", !hasScheme && source.Chart != "" && !git.IsLocal(at.url):
		at.kind, at.target.Chart = ociRegistry, source.Chart
	case source.Chart != "":
		at.kind, at.target.Chart = chartRepository, source.Chart
	case isFile && path.Clean(source.Path) == "." && (at.target.Revision == "" || strings.HasPrefix(at.target.Revision, "sha256:")):
		at.kind = webFile
	}
	if at.kind == gitRepository {
		at.target.TagPrefix = source.TagPrefix
	}
	// The reader is named only where it matters, so that all other apps still share one answer.
	isRange := remote.IsRange(at.target.Revision) || at.target.Chart != "" && at.target.Revision == ""
	switch options := source.Fallback; {
	case options == nil:
	case options.Flux && at.kind == ociRegistry:
		at.target.Reader, at.target.Layer = remote.Flux, options.Layer
	case options.ArgoCD && (isRange || at.kind == ociRegistry && at.target.Chart == ""):
		at.target.Reader = remote.ArgoCD
	}
	return at
}

// trackerEntry records when a tracker was last handed out, so that the poll does not drop it just before its
// first use.
type trackerEntry struct {
	*tracker.Tracker
	used time.Time
}

func (s *Store) tracker(key trackerKey) (*tracker.Tracker, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := s.trackers[key]
	if entry == nil {
		source, err := s.connect(key)
		if err != nil {
			return nil, fault.From(err, fault.Read)
		}
		entry = &trackerEntry{Tracker: tracker.New(s.env, key.url, source, s.interval)}
		s.trackers[key] = entry
	}
	entry.used = time.Now()
	return entry.Tracker, nil
}

func (s *Store) connect(key trackerKey) (remote.Remote, error) {
	switch key.kind {
	case chartRepository:
		return helmrepo.New(s.env, key.url)
	case ociRegistry:
		return oci.New(s.env, key.url)
	case s3Bucket:
		return bucket.New(s.env, key.url)
	case webFile:
		return webfile.New(s.env, key.url)
	}
	repo, err := git.New(s.env, key.url, s.submodule)
	if err == nil {
		repo.UseKey(key.key)
	}
	return repo, err
}

// submodule fetches a submodule's commit. It does not check Untrusted, because package git lets only a local
// repository name a local submodule.
func (s *Store) submodule(url, commit string) (tree.Node, error) {
	at := remoteRef{trackerKey: trackerKey{kind: gitRepository, url: url}, target: remote.Target{Revision: commit}}
	t, err := s.tracker(at.trackerKey)
	if err != nil {
		return nil, err
	}
	answer := t.Resolve(s.env.Lifetime, at.target, nil)
	if answer.Version == nil {
		return nil, answer.Err
	}
	return answer.Root, nil
}
