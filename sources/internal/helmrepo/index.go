package helmrepo

import (
	"bytes"
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/reconsole/reconsole/sources/internal/remote"
)

type index struct {
	*remote.Download
	charts map[string][]entry
}

type entry struct {
	Version, Digest, Created string
	URLs                     []string
}

// chart returns a chart's entries. A public index can hold tens of megabytes, and parsing it takes much more
// memory. So if the index is laid out as Helm writes it, only the chart's section is parsed.
func (i *index) chart(name string) ([]entry, error) {
	if entries, parsed := i.charts[name]; parsed {
		return entries, nil
	}
	var file struct {
		APIVersion string `yaml:"apiVersion"`
		Entries    map[string][]entry
	}
	if yaml.Unmarshal(section(i.Content, name), &file.Entries) != nil || len(file.Entries[name]) == 0 {
		if err := yaml.Unmarshal(i.Content, &file); err != nil || file.APIVersion == "" && file.Entries == nil {
			return nil, errors.New("not an index")
		}
	}
	i.charts[name] = file.Entries[name]
	return file.Entries[name], nil
}

func section(content []byte, name string) []byte {
	_, entries, _ := bytes.Cut(content, []byte("\nentries:"))
	heading := []byte("\n  " + name + ":\n")
	start := bytes.Index(entries, heading)
	if start < 0 {
		return nil
	}
	end := start + len(heading)
	for line := range bytes.Lines(entries[end:]) {
		text := bytes.TrimSpace(line)
		if len(text) > 0 && text[0] != '#' && !bytes.HasPrefix(line, []byte("   ")) && !bytes.HasPrefix(line, []byte("  -")) {
			break
		}
		end += len(line)
	}
	return entries[start:end]
}
