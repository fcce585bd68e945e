package oci

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/archive"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

const (
	chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	helmConfig = "application/vnd.cncf.helm.config.v1+json"
	// unpackMark is on the layers that oras push makes of folders.
	unpackMark = "io.deis.oras.content.unpack"
)

var (
	// aboutContent matches the media types of layers that describe an artifact, and are no part of it.
	aboutContent = regexp.MustCompile(`provenance|in-toto|dsse|spdx|cyclonedx|sbom|cosign|sigstore|signature|vnd\.oci\.empty`)
	// argoContent matches the media types that Argo CD takes for content.
	argoContent = regexp.MustCompile(`tar([+.]gzip)?$`)
	// imageLayer matches the media types of layers that may delete the files of earlier ones.
	imageLayer = regexp.MustCompile(`\.image\.(layer|rootfs)\.`)
)

// artifact is a manifest whose layers can be downloaded.
type artifact struct {
	ocispec.Manifest
	name     string
	download func(ocispec.Descriptor) ([]byte, error)
}

// files reads the artifact as the target's reader would.
func (a artifact) files(target remote.Target) (archive.Files, error) {
	if len(a.Layers) == 0 {
		return nil, remote.Unusable("Name a chart, or an artifact pushed with flux or oras.", "%s is an image index, or has no layers", a.name)
	}
	charts := a.layersWith(func(mediaType string) bool { return mediaType == chartLayer })
	content := a.layersWith(func(mediaType string) bool { return !aboutContent.MatchString(mediaType) })
	switch {
	case target.Reader == remote.Flux:
		return a.asFlux(target.Layer)
	case len(charts) > 0:
		return a.only(charts, archive.UnpackChart)
	case a.Config.MediaType == helmConfig:
		// Helm before 3.7 gave the chart's layer another type.
		return a.only(content, archive.UnpackChart)
	case target.Reader == remote.ArgoCD:
		return a.only(a.layersWith(argoContent.MatchString), archive.Unpack)
	case len(content) == 0:
		return nil, remote.Unusable("Name the artifact that has the manifests.", "%s holds only signatures or the like", a.name)
	}
	return a.merged(content)
}

func (a artifact) layersWith(wanted func(mediaType string) bool) []ocispec.Descriptor {
	return slices.DeleteFunc(slices.Clone(a.Layers), func(layer ocispec.Descriptor) bool { return !wanted(layer.MediaType) })
}

func (a artifact) only(layers []ocispec.Descriptor, unpack func([]byte) (archive.Files, error)) (archive.Files, error) {
	if len(layers) != 1 {
		return nil, remote.Unusable("Push it again with all its files in one layer.", "%s has %d layers of content, and its tool reads exactly one", a.name, len(layers))
	}
	packed, err := a.download(layers[0])
	if err != nil {
		return nil, err
	}
	return unpack(packed)
}

// asFlux takes the first layer of a media type, or of all. Flux leaves out symlinks, and keeps a chart's folder.
func (a artifact) asFlux(mediaType string) (archive.Files, error) {
	layers := a.layersWith(func(other string) bool { return other == cmp.Or(mediaType, other) })
	if len(layers) == 0 {
		return nil, remote.NotFound("Correct the OCIRepository's layerSelector.", "%s has no layer of the type %q", a.name, mediaType)
	}
	files, err := a.only(layers[:1], archive.Unpack)
	maps.DeleteFunc(files, func(_ string, file archive.File) bool { return file.Type == fs.ModeSymlink })
	return files, err
}

// merged puts each layer over those before it.
func (a artifact) merged(layers []ocispec.Descriptor) (archive.Files, error) {
	files, room := archive.Files{}, archive.MaxUnpacked
	// Among files that were pushed one by one, an archive is a file too, such as a chart's dependency.
	loose := isFile(layers[0], false) || layers[0].Annotations[unpackMark] == "true"
	for i, layer := range layers {
		data, err := a.download(layer)
		if err != nil {
			return nil, err
		}
		more := archive.Files{}
		if isFile(layer, loose) {
			err = more.Add(layer.Annotations[ocispec.AnnotationTitle], archive.File{Content: data})
		} else {
			more, err = archive.Unpack(data)
		}
		if err != nil {
			failure := *fault.From(err, fault.Read)
			failure.Message = fmt.Sprintf("layer %d (%s): %s", i+1, remote.Scrub(layer.MediaType), failure.Message)
			return nil, remote.PermanentError{Fault: &failure}
		}
		if imageLayer.MatchString(layer.MediaType) {
			applyWhiteouts(files, more)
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

// isFile reports whether a layer is a single file, as oras push makes them.
func isFile(layer ocispec.Descriptor, evenIfPacked bool) bool {
	title := layer.Annotations[ocispec.AnnotationTitle]
	packed := slices.Contains([]string{".tar", ".tgz", ".gz"}, path.Ext(title)) || strings.HasSuffix(layer.MediaType, "gzip")
	return title != "" && layer.Annotations[unpackMark] != "true" && (evenIfPacked || !packed)
}

// applyWhiteouts deletes from lower what upper marks as deleted, and takes those marks out of upper.
func applyWhiteouts(lower, upper archive.Files) {
	deleted, emptied := map[string]bool{}, map[string]bool{}
	for name := range upper {
		base, isMark := strings.CutPrefix(path.Base(name), ".wh.")
		switch {
		case !isMark:
			continue
		case base == ".wh..opq":
			emptied[path.Dir(name)] = true
		default:
			deleted[path.Join(path.Dir(name), base)] = true
		}
		delete(upper, name)
	}
	maps.DeleteFunc(lower, func(name string, _ archive.File) bool {
		for ; name != "."; name = path.Dir(name) {
			if deleted[name] || emptied[path.Dir(name)] {
				return true
			}
		}
		return false
	})
}
