package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/tree"
)

// tarOf packs regular files, given as name=content.
func tarOf(entries ...string) []byte {
	var packed bytes.Buffer
	out := tar.NewWriter(&packed)
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		_ = out.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeReg, Size: int64(len(content))})
		_, _ = out.Write([]byte(content))
	}
	_ = out.Close()
	return packed.Bytes()
}

func zipped(content []byte) []byte {
	var packed bytes.Buffer
	out := gzip.NewWriter(&packed)
	_, _ = out.Write(content)
	_ = out.Close()
	return packed.Bytes()
}

// filesIn lists the regular files as name=content.
func filesIn(root *node) (all []string) {
	files := &tree.FS{Root: root}
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := files.ReadFile(name)
			all = append(all, name+"="+string(content))
		}
		return nil
	})
	return all
}

var realArchives = map[string]struct {
	content []byte
	want    string
}{
	"from Windows":                {tarOf(`shop\Chart.yaml=c`, `shop\templates\=`, `shop\templates\a.yaml=a`), "shop/Chart.yaml=c shop/templates/a.yaml=a"},
	"an empty file for a folder":  {tarOf("db=", "db/a.yaml=a", "empty="), "db/a.yaml=a empty="},
	"attributes from macOS":       {tarOf("._a.yaml="+appleDouble+"x", "._b=b", "a.yaml=a"), "._b=b a.yaml=a"},
	"padded after the gzip":       {append(zipped(tarOf("a.yaml=a")), make([]byte, 4000)...), "a.yaml=a"},
	"a file that was added twice": {tarOf("./a.yaml=old", "a.yaml=new"), "a.yaml=new"},
	"a backslash leads no higher": {tarOf(`db\..\..\a.yaml=a`), "leaves the source's root"},
	"a full file is no folder":    {tarOf("db=x", "db/a.yaml=a"), "lies under a file"},
}

func TestArchivesOfRealPrograms(t *testing.T) {
	for name, c := range realArchives {
		var root *node
		files, err := Unpack(c.content)
		if err == nil {
			root, err = files.tree()
		}
		if err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", name, err)
		} else if err == nil && strings.Join(filesIn(root), " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, filesIn(root), c.want)
		}
	}
}

// FuzzUnpack checks that no name leaves the root, and that the cache gives back what was downloaded.
func FuzzUnpack(f *testing.F) {
	for _, c := range realArchives {
		f.Add(c.content, `a\b/../c`)
	}
	f.Fuzz(func(t *testing.T, content []byte, name string) {
		_, _ = UnpackChart(content)
		files, err := Unpack(content)
		if err != nil {
			files = Files{}
		}
		_ = files.Add(name, File{Content: []byte("x")})
		for name := range files {
			if !fs.ValidPath(name) || strings.Contains(name, `\`) {
				t.Fatalf("it has the entry %q", name)
			}
		}
		root, err := files.tree()
		packed, packErr := files.pack()
		if err != nil || packErr != nil {
			return
		}
		var again *node
		if files, err = Unpack(packed); err == nil {
			again, err = files.tree()
		}
		if err != nil || !slices.Equal(filesIn(root), filesIn(again)) {
			t.Fatalf("the cache does not give back %q: %v", filesIn(root), err)
		}
	})
}
