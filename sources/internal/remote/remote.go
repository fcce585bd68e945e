// Package remote holds what all kinds of server share: the interface that the store polls, an HTTP client, and
// the classification of errors.
//
// It must not know any one kind of source, or let a credential into an error.
package remote

import (
	"context"
	"net/http"
	"time"

	"github.com/reconsole/reconsole/sources/internal/cache"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// Remote is one repository, registry entry or bucket prefix. Its methods are called one at a time.
type Remote interface {
	// Resolve finds what a target means now and brings its files into the cache.
	// It may reuse the server's listing, or its failure, until Forget.
	Resolve(ctx context.Context, target Target, progress func(line string)) (*Version, error)
	// Cached opens an earlier answer's ID without the server.
	Cached(id string) (tree.Node, error)
	Forget()
	Close()
}

// Target is what an app tracks in a Remote.
type Target struct {
	Chart    string // in a Helm repository
	Revision string
	// TagPrefix limits a version or a range to the Git tags that start with it.
	TagPrefix string
	// Layer is the media type of the layer that Flux reads. Empty means the first.
	Layer  string
	Reader Reader
}

// Reader is the program whose way of reading a source is followed, where programs differ.
type Reader string

// The readers.
const (
	Own    Reader = ""
	ArgoCD Reader = "argocd"
	Flux   Reader = "flux"
)

// Version is one state of a Target.
type Version struct {
	Revision string // as shown to users
	ID       string // names the content: a commit hash or a digest
	Root     tree.Node
	// Fixed says that the target always means this version, as a commit hash does. It need not be polled.
	Fixed bool
}

// Env is what every Remote is built from.
type Env struct {
	// Lifetime ends when the store closes.
	Lifetime context.Context
	Cache    *cache.Cache
	HTTP     *http.Client
	// Timeout is how long a server may stay silent.
	Timeout time.Duration
}

// LongestFetch bounds a server that keeps sending, however slowly.
const LongestFetch = 15 * time.Minute
