// Package archive holds the files of charts, artifacts and buckets in memory, and caches them as archives.
//
// It must not unpack anything onto the disk, so that no entry can land outside its source.
package archive

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/sources/internal/remote"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// The limits on one chart, artifact or bucket prefix.
const (
	MaxDownload = 128 << 20
	MaxUnpacked = 256 << 20
	MaxEntries  = 100_000
	maxDepth    = 64
)

// File is an entry. A symlink's content is its target.
type File struct {
	Type    fs.FileMode
	Content []byte
	// backslashed is the entry's name as it was given, if that has a backslash.
	backslashed string
	// packaged marks the Chart.yaml of a chart that `helm package` has made.
	packaged bool
}

// packagedRecord keeps File.packaged in the cache.
const packagedRecord = "RECONSOLE.packaged"

func (f File) isEmpty() bool { return f.Type.IsRegular() && len(f.Content) == 0 }

// Files maps clean relative paths to entries.
type Files map[string]File

// Clean gives an entry's name in Files. Programs on Windows separate folders with backslashes.
func Clean(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// Add refuses a name that leaves the root, and an entry past the limits.
func (f Files) Add(name string, file File) error {
	clean := Clean(name)
	if file.isEmpty() && strings.TrimRight(name, `/\`) != name {
		file = File{Type: fs.ModeDir}
	}
	if file.backslashed = ""; strings.Contains(name, `\`) && !file.Type.IsDir() {
		file.backslashed = name
	}
	switch {
	case !fs.ValidPath(clean):
		return unusable("the entry %q leaves the source's root", name)
	case strings.Count(clean, "/") >= maxDepth:
		return unusable("the entry %.80q nests over the limit of %d folders", name, maxDepth)
	case len(f) >= MaxEntries:
		return TooMany()
	case clean != ".":
		f[clean] = file
	}
	return nil
}

// TooMany is the error for a source with more than MaxEntries files.
func TooMany() error { return unusable("the source has more than the limit of %d files", MaxEntries) }

func unusable(format string, args ...any) error {
	return remote.Unusable("Publish it again with only its manifests, under relative paths.", format, args...)
}

// Unpack reads a tar archive, compressed with gzip or not.
func Unpack(content []byte) (Files, error) {
	files, err := unpack(content)
	if _, permanent := errors.AsType[remote.PermanentError](err); err != nil && !permanent {
		return nil, unusable("the download is not a whole tar archive: %v", err)
	}
	return files, err
}

func unpack(content []byte) (files Files, err error) {
	var stream io.Reader = bytes.NewReader(content)
	if remote.IsGzip(content) {
		if stream, err = gzip.NewReader(stream); err != nil {
			return nil, err
		}
	}
	// Headers take room too: at most about 2 KiB for each entry.
	bounded := &io.LimitedReader{R: stream, N: MaxUnpacked + MaxEntries<<11}
	files, entries, room := Files{}, tar.NewReader(bounded), int64(MaxUnpacked)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return nil, err
		}
		if room -= max(header.Size, int64(len(files[Clean(header.Linkname)].Content))); room < 0 {
			return nil, remote.TooLarge("the unpacked archive", MaxUnpacked)
		}
		if err := files.read(header, entries); err != nil {
			return nil, err
		}
	}
	// gzip checks its sum only at the end.
	if _, err = io.Copy(io.Discard, bounded); bounded.N <= 0 {
		return nil, remote.TooLarge("the unpacked archive", MaxUnpacked)
	}
	// The sum was right, and what follows is no gzip stream. BSD tar pads what it writes to a pipe.
	if errors.Is(err, gzip.ErrHeader) {
		err = nil
	}
	return files, err
}

// appleDouble starts the files named ._x in which tar on macOS stores the attributes of x.
const appleDouble = "\x00\x05\x16\x07"

func (f Files) read(header *tar.Header, body io.Reader) error {
	switch header.Typeflag {
	case tar.TypeXGlobalHeader:
		return nil
	case tar.TypeDir:
		return f.Add(header.Name, File{Type: fs.ModeDir})
	case tar.TypeSymlink:
		return f.Add(header.Name, File{Type: fs.ModeSymlink, Content: []byte(header.Linkname)})
	case tar.TypeLink:
		if original, found := f[Clean(header.Linkname)]; found {
			return f.Add(header.Name, original)
		}
		return unusable("the entry %q links to a file outside the archive", header.Name)
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		if header.Size > tree.MaxFileSize {
			return remote.TooLarge(remote.Scrub(header.Name), tree.MaxFileSize)
		}
		content := make([]byte, header.Size)
		if _, err := io.ReadFull(body, content); err != nil {
			return err
		}
		if strings.HasPrefix(path.Base(header.Name), "._") && bytes.HasPrefix(content, []byte(appleDouble)) {
			return nil
		}
		return f.Add(header.Name, File{Content: content, packaged: header.PAXRecords[packagedRecord] != ""})
	}
	return unusable("the entry %q is a device or a pipe", header.Name)
}

const chartFile = "Chart.yaml"

// UnpackChart is Unpack without the folder that Helm packs a chart in.
func UnpackChart(content []byte) (Files, error) {
	packed, err := Unpack(content)
	if err != nil {
		return nil, err
	}
	files := Files{}
	for _, name := range slices.Sorted(maps.Keys(packed)) {
		if _, inner, nested := strings.Cut(name, "/"); nested {
			files[inner] = File{Type: packed[name].Type, Content: packed[name].Content, packaged: inner == chartFile}
		}
	}
	if _, found := files[chartFile]; !found {
		return nil, remote.Unusable("Package it with helm package.", "the download is not a Helm chart: it has no Chart.yaml")
	}
	return files, nil
}

// pack writes a tar archive. The same names and contents always give the same bytes, and so the same digest.
func (f Files) pack() ([]byte, error) {
	var packed bytes.Buffer
	out := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		header, content := &tar.Header{Name: cmp.Or(f[name].backslashed, name), Typeflag: tar.TypeReg, Mode: 0o600}, f[name].Content
		if f[name].packaged {
			header.PAXRecords = map[string]string{packagedRecord: "true"}
		}
		switch f[name].Type {
		case fs.ModeDir:
			header.Typeflag = tar.TypeDir
		case fs.ModeSymlink:
			header.Typeflag, header.Linkname, content = tar.TypeSymlink, string(content), nil
		}
		header.Size = int64(len(content))
		if err := out.WriteHeader(header); err != nil {
			return nil, unusable("the entry %q has an unusable name", name)
		}
		_, _ = out.Write(content)
	}
	err := out.Close()
	return packed.Bytes(), err
}
