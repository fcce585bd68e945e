package oci

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	oras "oras.land/oras-go/v2/registry/remote"

	"github.com/reconsole/reconsole/sources/internal/archive"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

const (
	maxManifest = 4 << 20
	chartLayer  = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	helmConfig  = "application/vnd.cncf.helm.config.v1+json"
	// unpackMark is on the layers that oras push makes of folders.
	unpackMark = "io.deis.oras.content.unpack"
)

func pull(ctx context.Context, repo *oras.Repository, reference string, progress func(string)) (archive.Files, error) {
	manifest, err := manifestOf(ctx, repo, reference)
	if err != nil {
		return nil, err
	}
	layers := manifest.Layers
	if len(layers) == 0 {
		return nil, remote.Unusable("Name a chart, or an artifact pushed with flux or oras.", "oci://%s is an image index, or has no layers", repo.Reference)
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
	// A chart may also have a provenance layer. Of other archives Flux takes the first, and so do we.
	chart := slices.IndexFunc(layers, func(layer ocispec.Descriptor) bool { return layer.MediaType == chartLayer })
	isChart := chart >= 0 || manifest.Config.MediaType == helmConfig
	if !isChart && isOrasLayer(layers[0]) {
		return looseFiles(layers, download)
	}
	packed, err := download(layers[max(chart, 0)])
	switch {
	case err != nil:
		return nil, err
	case isChart:
		return archive.UnpackChart(packed)
	}
	return archive.Unpack(packed)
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

// isOrasLayer reports whether a layer is a single file or folder, as oras push makes them.
func isOrasLayer(layer ocispec.Descriptor) bool {
	title := layer.Annotations[ocispec.AnnotationTitle]
	packed := slices.ContainsFunc([]string{".tar", ".tgz", ".gz"}, func(end string) bool { return strings.HasSuffix(title, end) })
	return layer.Annotations[unpackMark] == "true" || title != "" && !packed && !strings.HasSuffix(layer.MediaType, "gzip")
}

func looseFiles(layers []ocispec.Descriptor, download func(ocispec.Descriptor) ([]byte, error)) (archive.Files, error) {
	files, room := archive.Files{}, archive.MaxUnpacked
	for _, layer := range layers {
		data, err := download(layer)
		more := archive.Files{}
		if err == nil && layer.Annotations[unpackMark] == "true" {
			more, err = archive.Unpack(data)
		} else if err == nil {
			err = more.Add(layer.Annotations[ocispec.AnnotationTitle], archive.File{Content: data})
		}
		if err != nil {
			return nil, err
		}
		for _, file := range more {
			room -= len(file.Content)
		}
		if maps.Copy(files, more); len(files) > archive.MaxEntries {
			return nil, archive.TooMany()
		} else if room < 0 {
			return nil, remote.TooLarge("the unpacked artifact", archive.MaxUnpacked)
		}
	}
	return files, nil
}
