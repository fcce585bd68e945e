// Package helmrepo reads charts from a Helm repository: an index.yaml and the archives that it names. It must
// not send the repository's login to another host, unless the user has allowed that.
package helmrepo

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/worker"
	"github.com/reconsole/reconsole/sources/internal/archive"
	"github.com/reconsole/reconsole/sources/internal/cache"
	"github.com/reconsole/reconsole/sources/internal/oci"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

const maxIndex = 256 << 20

// Repo is a remote.Remote.
type Repo struct {
	*archive.Cache
	env     remote.Env
	address *url.URL

	listed   bool
	access   access
	index    *index
	indexErr error
}

// New returns the repository at a URL, without contacting it.
func New(env remote.Env, address string) (*Repo, error) {
	if scheme, _, _ := strings.Cut(strings.ToLower(address), "://"); scheme != "http" && scheme != "https" {
		return nil, remote.Unusable("Use https:// or oci://. For a chart in Git, set path in place of chart.", "%s is not a chart repository", remote.Redact(address))
	}
	parsed, err := remote.Parse(address)
	return &Repo{Cache: archive.NewCache(env.Cache), env: env, address: parsed}, err
}

// Forget implements remote.Remote.
func (r *Repo) Forget() { r.listed = false }

// Resolve implements remote.Remote.
func (r *Repo) Resolve(ctx context.Context, target remote.Target, progress func(string)) (*remote.Version, error) {
	if !r.listed {
		r.listed, r.indexErr = true, r.explain(r.list(ctx, progress), r.address)
	}
	if r.indexErr != nil {
		return nil, r.indexErr
	}
	chosen, err := r.choose(ctx, target)
	if err != nil {
		return nil, err
	}
	location, err := r.locate(chosen)
	if err != nil {
		return nil, err
	}
	if location.Scheme == "oci" {
		return r.fromRegistry(ctx, location, chosen, progress)
	}
	key := strings.Join([]string{r.name(), target.Chart, chosen.Version, chosen.Digest, chosen.Created}, "\n")
	version, err := r.Obtain(key, func() (archive.Files, error) { return r.download(ctx, location, chosen, progress) })
	if err != nil {
		return nil, r.explain(err, location)
	}
	version.Revision = chosen.Version
	return version, nil
}

func (r *Repo) name() string { return remote.Redact(r.address.String()) }

func (r *Repo) explain(err error, failed *url.URL) error {
	login := "Store a login with helm repo add --username, or in ~/.netrc."
	if !remote.SameServer(r.address, failed) {
		login = "The repository's login is not sent to " + failed.Host + ": store one for that host in ~/.netrc, or use helm repo add --pass-credentials."
	}
	return remote.Explain(err, failed.String(), login)
}

func (r *Repo) list(ctx context.Context, progress func(string)) (err error) {
	if r.access, err = accessTo(r.env, r.address); err != nil {
		return err
	}
	get := remote.Get{URL: *r.address.JoinPath("index.yaml"), Login: r.access.login, Limit: maxIndex, Progress: progress}
	if r.index != nil {
		get.Known = r.index.Download
	}
	download, err := get.Do(ctx, r.access.client)
	if err == nil && (r.index == nil || !slices.Equal(download.Content, r.index.Content)) {
		r.index = &index{charts: map[string]listing{}, failures: map[string]*worker.LimitError{}}
	}
	if err == nil {
		r.index.Download = download
	}
	return err
}

func (r *Repo) choose(ctx context.Context, target remote.Target) (entry, error) {
	listed, err := r.index.chart(ctx, r.name(), target.Chart)
	if err != nil {
		return entry{}, err
	}
	entries := listed.Entries
	if !listed.IsIndex {
		// This is not a PermanentError. A proxy's error page or a half-written index is temporary.
		return entry{}, fault.New(fault.Read, fault.Other, "Check that the address is a Helm repository's.", "the index.yaml of %s is not a chart index", r.name())
	}
	if len(entries) == 0 {
		return entry{}, remote.NotFound("Check the chart's name with helm search repo.", "%s has no chart %q", r.name(), target.Chart)
	}
	versions := make([]string, len(entries))
	for i, one := range entries {
		versions[i] = one.Version
	}
	wanted, found := target.Revision, slices.Contains(versions, target.Revision)
	if !found {
		wanted, found = target.Reader.HighestListed(versions, cmp.Or(wanted, "*"))
	}
	if !found {
		return entry{}, remote.NotFound("Set targetRevision to a version or range. The chart's versions include "+remote.Scrub(strings.Join(versions[:min(len(versions), 5)], ", "))+".",
			"%s has no version %q of chart %s", r.name(), cmp.Or(target.Revision, "*"), target.Chart)
	}
	return entries[slices.Index(versions, wanted)], nil
}

func (r *Repo) locate(chosen entry) (*url.URL, error) {
	base := *r.address.JoinPath("index.yaml")
	base.User = nil
	location, err := base.Parse(cmp.Or(chosen.URLs...))
	if err != nil || len(chosen.URLs) == 0 || !slices.Contains([]string{"http", "https", "oci"}, location.Scheme) {
		return nil, remote.Unusable("Ask the repository's owner to repair its index.", "%s gives no web address for version %s", r.name(), remote.Scrub(chosen.Version))
	}
	if location.RawQuery == "" && remote.SameServer(r.address, location) {
		location.RawQuery = r.address.RawQuery
	}
	return location, nil
}

func (r *Repo) download(ctx context.Context, location *url.URL, chosen entry, progress func(string)) (archive.Files, error) {
	access := r.access
	if !remote.SameServer(r.address, location) && !access.everywhere {
		access.client, access.login = r.env.HTTP, cmp.Or(location.User, remote.Netrc(location))
	}
	download, err := remote.Get{URL: *location, Login: access.login, Limit: archive.MaxDownload, Packed: true, Progress: progress}.Do(ctx, access.client)
	if err != nil {
		return nil, err
	}
	if sum := strings.ToLower(strings.TrimPrefix(chosen.Digest, "sha256:")); len(sum) == 64 && cache.Digest(download.Content) != "sha256:"+sum {
		return nil, fault.New(fault.Read, fault.Other, "Ask the repository's owner to run helm repo index again.",
			"%s does not have the digest that the index gives", remote.Redact(location.String()))
	}
	return archive.UnpackChart(download.Content)
}

// fromRegistry serves an index that only points to a registry.
func (r *Repo) fromRegistry(ctx context.Context, location *url.URL, chosen entry, progress func(string)) (*remote.Version, error) {
	registry, err := oci.New(r.env, location.String())
	if err != nil {
		return nil, err
	}
	key := strings.Join([]string{remote.Redact(location.String()), chosen.Digest, chosen.Created}, "\n")
	version, err := r.Obtain(key, func() (archive.Files, error) { return registry.Pull(ctx, chosen.Version, progress) })
	if err == nil {
		version.Revision = chosen.Version
	}
	return version, err
}
