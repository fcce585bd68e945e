// Package webfile reads a single file from a web server, since kustomizations and Helm values may name one. It
// must not take a sign-in page for the file.
package webfile

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/sources/internal/archive"
	"github.com/reconsole/reconsole/sources/internal/cache"
	"github.com/reconsole/reconsole/sources/internal/remote"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// Name returns the file's name, if an address looks like a file's and not a Git repository's.
func Name(address string) (name string, isFile bool) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", false
	}
	extensions := []string{".yaml", ".yml", ".json", ".jsonnet", ".env", ".txt", ".properties"}
	return path.Base(parsed.Path), slices.Contains(extensions, strings.ToLower(path.Ext(parsed.Path)))
}

// File is a remote.Remote whose root holds one file.
type File struct {
	*archive.Cache
	env     remote.Env
	address *url.URL
	last    *remote.Download
}

// New returns the file at a URL, without contacting its server.
func New(env remote.Env, address string) (*File, error) {
	parsed, err := remote.Parse(address)
	return &File{Cache: archive.NewCache(env.Cache), env: env, address: parsed}, err
}

// Forget implements remote.Remote.
func (f *File) Forget() {}

// Resolve implements remote.Remote.
func (f *File) Resolve(ctx context.Context, target remote.Target, progress func(string)) (*remote.Version, error) {
	if target.Revision != "" {
		return f.Pinned(target.Revision)
	}
	get := remote.Get{URL: *f.address, Login: cmp.Or(f.address.User, remote.Netrc(f.address)), Limit: tree.MaxFileSize, Known: f.last, Progress: progress}
	download, err := get.Do(ctx, f.env.HTTP)
	if err != nil {
		return nil, remote.Explain(err, f.address.String(), "Store a login for "+f.address.Hostname()+" in ~/.netrc.")
	}
	name := path.Base(f.address.Path)
	if download.IsPage() {
		return nil, remote.Unusable("Use the address of the raw file.", "%s is a web page", remote.Redact(f.address.String()))
	}
	f.last = download
	return f.Obtain(name+"\n"+cache.Digest(download.Content), func() (archive.Files, error) {
		files := archive.Files{}
		return files, files.Add(name, archive.File{Content: download.Content})
	})
}
