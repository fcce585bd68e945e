package changelog

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// mostNamed is how many names a gap's sentence lists.
	mostNamed = 5
	// eventLifetime is the API server's default.
	eventLifetime = time.Hour
)

// gaps collects what cannot be known. Each kind of gap is one sentence, with the names of all that it concerns.
type gaps struct {
	mu    sync.Mutex
	names map[string][]string
}

func (g *gaps) add(what string, names ...string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.names == nil {
		g.names = map[string][]string{}
	}
	what = strings.TrimSuffix(what, ".")
	g.names[what] = append(g.names[what], names...)
}

func (g *gaps) sentences() (sentences []string) {
	for _, what := range slices.Sorted(maps.Keys(g.names)) {
		names := slices.Compact(slices.Sorted(slices.Values(g.names[what])))
		if len(names) > mostNamed {
			names = append(names[:mostNamed], fmt.Sprintf("and %d more", len(names)-mostNamed))
		}
		if len(names) > 0 {
			what += " (" + strings.Join(names, ", ") + ")"
		}
		sentences = append(sentences, what+".")
	}
	return sentences
}

// limits are the gaps that any cluster has.
func (s *session) limits(since time.Time) []string {
	var watched time.Time
	for _, c := range s.Loop.Clusters.All() {
		if c.Versions != nil {
			if _, from := c.Versions.All(); from.After(watched) {
				watched = from
			}
		}
	}
	var limits []string
	switch unwatched := "of an edit outside a Pod template only each manager's last write is kept, without old values; a deletion or a healed edit may have left no trace."; {
	case watched.IsZero():
		limits = append(limits, strings.ToUpper(unwatched[:1])+unwatched[1:])
	case since.Before(watched):
		limits = append(limits, "Before "+watched.Local().Format("Jan 2 15:04")+" the console was not watching: "+unwatched)
	}
	if time.Since(since) > eventLifetime+time.Minute {
		limits = append(limits, "Events, which tell of scaling and pruning, are usually kept for an hour.")
	}
	return append(limits, "The cluster names the tool that wrote, such as kubectl-edit. Only its audit log names the person.")
}
