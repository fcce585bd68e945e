package oci

import (
	"context"
	"encoding/json"
	"errors"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	oras "oras.land/oras-go/v2/registry/remote"

	"github.com/reconsole/reconsole/sources/internal/archive"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

const maxManifest = 4 << 20

func pull(ctx context.Context, repo *oras.Repository, reference string, target remote.Target, progress func(string)) (archive.Files, error) {
	manifest, err := manifestOf(ctx, repo, reference)
	if err != nil {
		return nil, err
	}
	room := int64(archive.MaxDownload)
	download := func(layer ocispec.Descriptor) ([]byte, error) {
		if room -= layer.Size; room < 0 || layer.Size < 0 {
			return nil, remote.TooLarge("oci://"+repo.Reference.String(), archive.MaxDownload)
		}
		body, err := repo.Blobs().Fetch(ctx, layer)
		if err != nil {
			return nil, err
		}
		defer body.Close()
		return content.ReadAll(remote.Meter(body, "oci://"+repo.Reference.String(), progress), layer)
	}
	return artifact{manifest, "oci://" + repo.Reference.String(), download}.files(target)
}

func manifestOf(ctx context.Context, repo *oras.Repository, reference string) (manifest ocispec.Manifest, err error) {
	descriptor, body, err := repo.FetchReference(ctx, reference)
	if errors.Is(err, errdef.ErrNotFound) {
		return manifest, absent(repo, reference)
	} else if err != nil {
		return manifest, err
	}
	defer body.Close()
	if descriptor.Size > maxManifest {
		return manifest, remote.TooLarge("the artifact's manifest", maxManifest)
	}
	text, err := content.ReadAll(body, descriptor)
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	return manifest, err
}
