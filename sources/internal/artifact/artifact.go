// Package artifact reads the archives in which a controller keeps what it has fetched, such as those of Flux's
// source-controller. It must not use an archive that does not have its digest, or know how one is reached.
package artifact

import (
	"context"
	// A digest can be checked only if its algorithm is linked in.
	_ "crypto/sha256"
	_ "crypto/sha512"
	"io"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/singleflight"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/archive"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

// Artifact is one revision of a source as a controller has packed it.
type Artifact struct {
	// Name names the source's resource in errors.
	Name             string
	Revision, Digest string
	// Chart says that it is a packaged Helm chart.
	Chart bool
	// Only says that the source's own URL does not give these files. Otherwise the artifact is used only if that cannot be read.
	Only bool
	// Open gives the archive.
	Open func(context.Context) (io.ReadCloser, error)
}

// Cache has the artifacts that were read. The apps of one artifact share one download.
type Cache struct {
	env       remote.Env
	downloads singleflight.Group

	mu       sync.Mutex
	archives *archive.Cache
}

// NewCache returns an empty Cache.
func NewCache(env remote.Env) *Cache { return &Cache{env: env, archives: archive.NewCache(env.Cache)} }

// Get returns an artifact's files. It asks for none that is on disk already.
func (c *Cache) Get(ctx context.Context, a *Artifact) (*remote.Version, error) {
	key := "artifact\n" + a.Digest
	if a.Chart {
		key += "\nchart"
	}
	answer := c.downloads.DoChan(key, func() (any, error) {
		if version, err := c.obtain(key, nil); err == nil {
			return version, nil
		}
		// Other apps may be waiting, so the caller's end does not end the download.
		ctx, cancel := context.WithTimeout(c.env.Lifetime, remote.LongestFetch)
		defer cancel()
		files, err := a.download(ctx, c.env.Timeout)
		if err != nil {
			return nil, err
		}
		return c.obtain(key, files)
	})
	select {
	case got := <-answer:
		version, _ := got.Val.(*remote.Version)
		return version, got.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// obtain stores files. Without any, it gives those that are stored.
func (c *Cache) obtain(key string, files archive.Files) (*remote.Version, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.archives.Obtain(key, func() (archive.Files, error) {
		if files == nil {
			return nil, io.EOF
		}
		return files, nil
	})
}

// download gives up on a server that is silent for longer than patience.
func (a *Artifact) download(ctx context.Context, patience time.Duration) (archive.Files, error) {
	wanted, err := digest.Parse(a.Digest)
	if err != nil {
		return nil, fault.New(fault.Read, fault.Other, "Run source-controller with --artifact-digest-algo sha256, sha384 or sha512.",
			"the artifact of %s cannot be checked against its digest: %v", a.Name, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(patience, cancel)
	defer silence.Stop()
	body, err := a.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	content, err := io.ReadAll(io.LimitReader(watched{body, func() { silence.Reset(patience) }}, archive.MaxDownload+1))
	switch {
	case err != nil:
		return nil, fault.New(fault.Read, fault.Network, remote.CheckNetwork, "the download of the artifact of %s has broken off: %v", a.Name, err)
	case len(content) > archive.MaxDownload:
		return nil, fault.From(remote.TooLarge("the artifact of "+a.Name, archive.MaxDownload), fault.Read)
	case wanted.Algorithm().FromBytes(content) != wanted:
		return nil, fault.New(fault.Read, fault.Other, "Refresh the app. If that does not help, read the log of source-controller.",
			"the artifact of %s does not have the digest that its status gives, so it is not used", a.Name)
	case a.Chart:
		return archive.UnpackChart(content)
	}
	return archive.Unpack(content)
}

// watched tells of each read that has ended.
type watched struct {
	io.Reader
	moved func()
}

func (w watched) Read(p []byte) (int, error) {
	defer w.moved()
	return w.Reader.Read(p)
}
