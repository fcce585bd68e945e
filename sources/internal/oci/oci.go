// Package oci reads Helm charts and Flux-style artifacts from a registry. It must not push, or use content
// that does not match its digest.
package oci

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/Masterminds/semver/v3"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	oras "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/reconsole/reconsole/sources/internal/archive"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

// Registry is a remote.Remote for one path in a registry, and for the charts under it.
type Registry struct {
	*archive.Cache
	address   *url.URL
	name      string // the repository, or what comes before a chart's name
	reference string // a tag or digest written in the URL
	client    *auth.Client
	plainHTTP bool
	// storeFailure is why the stored logins could not be read when they were last needed.
	storeFailure atomic.Pointer[error]

	// tags and down are what the registry said since the last Forget.
	tags map[string][]string
	down error
}

// New returns the repository at oci://host/path, or at host/path, without contacting it.
func New(env remote.Env, address string) (*Registry, error) {
	if !strings.Contains(address, "://") {
		address = "oci://" + address
	}
	parsed, err := remote.Parse(address)
	if err != nil {
		return nil, err
	}
	r := &Registry{Cache: archive.NewCache(env.Cache), address: parsed, tags: map[string][]string{}}
	r.client = r.newClient(env)
	name, digest, _ := strings.Cut(strings.Trim(parsed.Path, "/"), "@")
	name, tag, _ := strings.Cut(name, ":")
	r.name, r.reference = name, cmp.Or(digest, tag)
	return r, nil
}

// Forget implements remote.Remote.
func (r *Registry) Forget() {
	clear(r.tags)
	r.down = nil
}

// Resolve implements remote.Remote.
func (r *Registry) Resolve(ctx context.Context, target remote.Target, progress func(string)) (version *remote.Version, err error) {
	resolveIn := func(name string) error {
		return r.in(name, func(repo *oras.Repository) (err error) {
			version, err = r.resolve(ctx, repo, target, progress)
			return err
		})
	}
	err = resolveIn(path.Join(r.name, target.Chart))
	// Helm expects the URL without the chart's name, and Argo CD expects it with the name. Users write both,
	// so both are tried.
	if err != nil && path.Base(r.name) == target.Chart && resolveIn(r.name) == nil {
		err = nil
	}
	return version, err
}

// Pull downloads the chart that the URL names, at version unless the URL has a tag.
func (r *Registry) Pull(ctx context.Context, version string, progress func(string)) (files archive.Files, err error) {
	err = r.in(r.name, func(repo *oras.Repository) (err error) {
		files, err = pull(ctx, repo, cmp.Or(r.reference, tagOf(version)), remote.Target{}, progress)
		return err
	})
	return files, err
}

// in runs work on a repository, and explains its failure.
func (r *Registry) in(name string, work func(*oras.Repository) error) error {
	repo := &oras.Repository{Client: r.client, PlainHTTP: r.plainHTTP, Reference: registry.Reference{Registry: r.address.Host, Repository: name}}
	shown := "oci://" + r.address.Host + "/" + name
	if repo.Reference.Validate() != nil {
		return remote.Unusable("Write it as oci://host/path, in lower case.", "%q is not the address of a repository in a registry", shown)
	}
	if r.down != nil {
		return r.down
	}
	err := work(repo)
	// As in Docker, a registry on this machine need not have TLS.
	if errors.Is(err, http.ErrSchemeMismatch) && remote.Loopback(r.address.Hostname()) {
		r.plainHTTP, repo.PlainHTTP = true, true
		err = work(repo)
	}
	if refusal, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		err = &remote.StatusError{Code: refusal.StatusCode}
	} else if errors.Is(err, auth.ErrBasicCredentialNotFound) {
		err = &remote.StatusError{Code: http.StatusUnauthorized}
	}
	explained := remote.Explain(err, shown, r.loginRemedy())
	if remote.TimedOut(err) {
		r.down = explained
	}
	return explained
}

func (r *Registry) resolve(ctx context.Context, repo *oras.Repository, target remote.Target, progress func(string)) (*remote.Version, error) {
	wanted := cmp.Or(target.Revision, r.reference)
	if wanted == "" && target.Chart == "" {
		wanted = "latest"
	}
	digest, tag, err := r.find(ctx, repo, cmp.Or(wanted, "*"), target.Reader)
	if err != nil {
		return nil, err
	}
	// Under the bare reference, earlier releases cached only the first layer.
	key := strings.Join([]string{repo.Reference.String() + "@" + digest, string(target.Reader), target.Layer}, "\n")
	version, err := r.Obtain(key, func() (archive.Files, error) { return pull(ctx, repo, digest, target, progress) })
	if err != nil {
		return nil, err
	}
	version.Revision, version.Fixed = digest, tag == ""
	if target.Chart != "" && tag != "" {
		version.Revision = versionOf(tag)
	}
	return version, nil
}

var (
	digestForm = regexp.MustCompile(`^sha(256|512):[0-9a-f]{64,128}$`)
	tagForm    = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
)

// Helm writes a version's "+" as "_" in tags.
func tagOf(version string) string { return strings.ReplaceAll(version, "+", "_") }
func versionOf(tag string) string { return strings.ReplaceAll(tag, "_", "+") }

// find returns the digest for a digest, a tag or a semver range. It asks with
// HEAD, which registries do not count as a pull.
func (r *Registry) find(ctx context.Context, repo *oras.Repository, wanted string, reader remote.Reader) (digest, tag string, err error) {
	if pinned := wanted[strings.LastIndex(wanted, "@")+1:]; digestForm.MatchString(pinned) {
		return pinned, "", nil
	}
	if tag = tagOf(wanted); tagForm.MatchString(tag) {
		if found, err := repo.Resolve(ctx, tag); !errors.Is(err, errdef.ErrNotFound) {
			return found.Digest.String(), tag, err
		}
	}
	if _, notRange := semver.NewConstraint(wanted); notRange != nil {
		return "", "", absent(repo, wanted)
	}
	versions, err := r.versions(ctx, repo)
	if err != nil {
		return "", "", err
	}
	best, inRange := reader.HighestTag(versions, wanted)
	if !inRange {
		return "", "", absent(repo, wanted)
	}
	found, err := repo.Resolve(ctx, tagOf(best))
	return found.Digest.String(), tagOf(best), err
}

func absent(repo *oras.Repository, wanted string) error {
	return remote.NotFound("Check the address, and set targetRevision to a tag, a digest or a semver range.", "oci://%s has no tag or digest %q", repo.Reference, wanted)
}

func (r *Registry) versions(ctx context.Context, repo *oras.Repository) ([]string, error) {
	versions, listed := r.tags[repo.Reference.Repository]
	if listed {
		return versions, nil
	}
	err := repo.Tags(ctx, "", func(page []string) error {
		for _, tag := range page {
			versions = append(versions, versionOf(tag))
		}
		if len(versions) > archive.MaxEntries {
			return remote.Unusable("Name one tag.", "oci://%s has more than %d tags", repo.Reference, archive.MaxEntries)
		}
		return nil
	})
	if err == nil {
		r.tags[repo.Reference.Repository] = versions
	}
	return versions, err
}
