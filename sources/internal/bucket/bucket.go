// Package bucket reads a prefix of an S3 or compatible bucket. It must not write to the bucket, return a
// partial listing, or send the user's credentials to an endpoint that they did not configure.
package bucket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/archive"
	"github.com/reconsole/reconsole/sources/internal/remote"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// Bucket is a remote.Remote. Its revision is a digest of the files under the prefix.
type Bucket struct {
	*archive.Cache
	env     remote.Env
	address *url.URL
	prefix  string
	client  *minio.Client
	// guessed says that the client's region is only the user's usual one.
	guessed bool
	// held keeps the last download of each object, so that an unchanged one is not downloaded again.
	held map[object][]byte
}

type object struct {
	key, etag string
	size      int64
}

// New returns s3://bucket/prefix, without contacting it.
func New(env remote.Env, address string) (*Bucket, error) {
	parsed, err := remote.Parse(address)
	if err != nil {
		return nil, err
	}
	return &Bucket{Cache: archive.NewCache(env.Cache), env: env, address: parsed, prefix: strings.Trim(parsed.Path, "/")}, nil
}

// Forget implements remote.Remote.
func (b *Bucket) Forget() {}

// Resolve implements remote.Remote.
func (b *Bucket) Resolve(ctx context.Context, target remote.Target, progress func(string)) (*remote.Version, error) {
	if strings.HasPrefix(target.Revision, "sha256:") {
		if version, err := b.Pinned(target.Revision); err == nil {
			version.Fixed = true
			return version, nil
		}
	} else if target.Revision != "" {
		return nil, remote.Unusable("Leave targetRevision empty.", "a bucket has no revision %q", target.Revision)
	}
	version, err := b.current(ctx, progress)
	if errors.Is(err, errChanged) {
		version, err = b.current(ctx, progress)
	}
	if err != nil {
		b.client = nil // settings and credentials are read again
		return nil, b.explain(err)
	}
	if target.Revision != "" {
		return b.Pinned(target.Revision)
	}
	return version, nil
}

func (b *Bucket) current(ctx context.Context, progress func(string)) (version *remote.Version, err error) {
	if b.client == nil {
		if b.client, b.guessed, err = connect(ctx, b.env, b.address, true); err != nil {
			return nil, err
		}
	}
	objects, stamps, err := b.list(ctx)
	// The bucket need not be in the user's usual region. If it is not, Amazon is asked where it is.
	if b.guessed && mayBeElsewhere(err) {
		if b.client, b.guessed, err = connect(ctx, b.env, b.address, false); err == nil {
			objects, stamps, err = b.list(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	key := fmt.Sprint(b.client.EndpointURL(), b.name(), objects, stamps)
	return b.Obtain(key, func() (archive.Files, error) { return b.download(ctx, objects, progress) })
}

// mayBeElsewhere reports whether another region may give another answer. A region in China or GovCloud does not
// know the buckets of the others.
func mayBeElsewhere(err error) bool {
	return slices.Contains([]int{http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusBadRequest, http.StatusNotFound},
		minio.ToErrorResponse(err).StatusCode)
}

func (b *Bucket) name() string { return remote.Redact(b.address.String()) }

// list returns the objects under the prefix, or else the single object that the prefix names. For objects with
// no ETag it also returns their times, which then show a change.
func (b *Bucket) list(ctx context.Context) (objects []object, stamps []int64, err error) {
	room := int64(archive.MaxUnpacked)
	for _, options := range []minio.ListObjectsOptions{{Prefix: strings.TrimPrefix(b.prefix+"/", "/"), Recursive: true}, {Prefix: b.prefix}} {
		for found := range b.client.ListObjectsIter(ctx, b.address.Host, options) {
			switch {
			case found.Err != nil:
				return nil, nil, found.Err
			// An empty object with the prefix's own name marks a folder, whose files have all gone.
			case strings.HasSuffix(found.Key, "/"), !options.Recursive && (found.Key != b.prefix || found.Size == 0):
				continue
			case found.Size > tree.MaxFileSize:
				return nil, nil, remote.TooLarge(remote.Scrub(found.Key), tree.MaxFileSize)
			case found.Size > room:
				return nil, nil, remote.TooLarge(b.name(), archive.MaxUnpacked)
			case len(objects) >= archive.MaxEntries:
				return nil, nil, archive.TooMany()
			case found.ETag == "":
				stamps = append(stamps, found.LastModified.UnixNano())
			}
			objects, room = append(objects, object{found.Key, found.ETag, found.Size}), room-found.Size
		}
		// A cancelled listing ends without an error. Using the partial list would prune the objects that it
		// lacks.
		if len(objects) > 0 || ctx.Err() != nil {
			return objects, stamps, ctx.Err()
		}
	}
	return nil, nil, remote.NotFound("Check the prefix, or upload the manifests.", "%s holds no objects", b.name())
}

func (b *Bucket) download(ctx context.Context, objects []object, progress func(string)) (archive.Files, error) {
	contents := make([][]byte, len(objects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	// Objects that are stored compressed take more room than the listing says.
	var total atomic.Int64
	for i, wanted := range objects {
		group.Go(func() (err error) {
			if contents[i] = b.held[wanted]; contents[i] == nil || wanted.etag == "" {
				contents[i], err = b.get(ctx, wanted)
			}
			if total.Add(int64(len(contents[i]))) > archive.MaxUnpacked {
				return remote.TooLarge(b.name(), archive.MaxUnpacked)
			}
			return err
		})
		if i%500 == 499 {
			progress(fmt.Sprintf("fetching %s: %d of %d objects", b.name(), i+1, len(objects)))
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	files := archive.Files{}
	b.held = make(map[object][]byte, len(objects))
	for i, got := range objects {
		name := strings.TrimLeft(strings.TrimPrefix(got.key, b.prefix), "/")
		if name == "" {
			name = path.Base(got.key)
		}
		if other, taken := files[archive.Clean(name)]; taken && !bytes.Equal(other.Content, contents[i]) {
			return nil, remote.Unusable("Delete one of the two.", "the object %q and another are both the file %q", got.key, archive.Clean(name))
		}
		if err := files.Add(name, archive.File{Content: contents[i]}); err != nil {
			return nil, err
		}
		b.held[got] = contents[i]
	}
	return files, nil
}

var errChanged = errors.New("its objects changed while they were being read")

func (b *Bucket) get(ctx context.Context, wanted object) ([]byte, error) {
	var options minio.GetObjectOptions
	options.Set("Accept-Encoding", "gzip") // net/http then leaves the decoding to us, and the stored size can be checked
	body, info, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.address.Host, wanted.key, options)
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, errChanged
	} else if err != nil {
		return nil, err
	}
	defer body.Close()
	name := remote.Scrub(wanted.key)
	sent, err := remote.ReadAtMost(body, tree.MaxFileSize, name)
	if err != nil {
		return nil, err
	}
	packed := slices.Contains([]string{".tgz", ".gz"}, path.Ext(wanted.key))
	content, err := remote.Decode(sent, info.ContentEncoding, packed, tree.MaxFileSize, name)
	// An object may be stored compressed. Or a proxy compresses it on the way, and then marks its ETag as weak.
	sameSize := int64(len(sent)) == wanted.size || int64(len(content)) == wanted.size
	if etag := strings.TrimPrefix(info.ETag, `W/"`); err == nil && (!sameSize || wanted.etag != "" && etag != "" && etag != wanted.etag) {
		return nil, errChanged
	}
	return content, err
}

const login = "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, to a login with s3:ListBucket and s3:GetObject."

func (b *Bucket) explain(err error) error {
	if errors.Is(err, errChanged) {
		return fault.New(fault.Read, fault.Other, "It is read again at the next poll.", "cannot read %s: %v", b.name(), err)
	}
	if refusal, ok := errors.AsType[minio.ErrorResponse](err); ok && refusal.StatusCode != 0 {
		status := &remote.StatusError{Code: refusal.StatusCode}
		switch refusal.Code {
		case "SlowDown", "SlowDownRead", "RequestLimitExceeded":
			status.Code = http.StatusTooManyRequests
		case "ExpiredToken", "InvalidToken", "TokenRefreshRequired":
			status.Code = http.StatusForbidden
		case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
			return fault.New(fault.Read, fault.NotFound, "Add ?region= to the address, or set AWS_REGION.", "%s is in another region", b.name())
		}
		err = fmt.Errorf("%w (%s)", status, refusal.Code)
	}
	return remote.Explain(err, b.address.String(), login)
}
