package helmrepo

import (
	"bytes"
	"context"
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/worker"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

type index struct {
	*remote.Download
	charts map[string]listing
	// failures has the charts whose parse went over a limit.
	failures map[string]*worker.LimitError
}

type entry struct {
	Version, Digest, Created string
	URLs                     []string
}

// listing is what an index says of one chart.
type listing struct {
	Entries []entry
	// IsIndex is false if the text is something else, such as a proxy's error page.
	IsIndex bool
}

// chart returns a chart's listing. A public index can hold tens of megabytes, and parsing it takes much more
// memory. So if the index is laid out as Helm writes it, only the chart's section is parsed.
func (i *index) chart(ctx context.Context, repository, name string) (listing, error) {
	if known, parsed := i.charts[name]; parsed {
		return known, nil
	}
	if failure := i.failures[name]; failure.Stands() {
		return listing{}, failure
	}
	found, err := parse(ctx, repository, search{append([]byte("entries:"), section(i.Content, name)...), name})
	if err == nil && len(found.Entries) == 0 {
		found, err = parse(ctx, repository, search{i.Content, name})
	}
	if err != nil {
		i.failures[name], _ = errors.AsType[*worker.LimitError](err)
		return listing{}, err
	}
	i.charts[name] = found
	return found, nil
}

// search asks for one chart in the text of an index.
type search struct {
	Text  []byte
	Chart string
}

func (s search) run() listing {
	var file struct {
		APIVersion string `yaml:"apiVersion"`
		Entries    map[string][]entry
	}
	if yaml.Unmarshal(s.Text, &file) != nil {
		return listing{}
	}
	return listing{file.Entries[s.Chart], file.APIVersion != "" || file.Entries != nil}
}

var searching = worker.NewTask("chart index", func(_ *worker.Parent, s search) (listing, error) { return s.run(), nil })

// maxInProcess is the most text that is parsed outside a worker. YAML can take a hundred times its size in memory.
const maxInProcess = 1 << 20

func parse(ctx context.Context, repository string, s search) (listing, error) {
	if len(s.Text) <= maxInProcess || !worker.Available() {
		return s.run(), nil
	}
	return searching.Run(ctx, s, worker.Call{Fail: func(_, cause string) error {
		return fault.New(fault.Read, fault.Other, "Check the chart's name, or ask the repository's owner for a smaller index.",
			"reading the index.yaml of %s %s", repository, cause)
	}})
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
