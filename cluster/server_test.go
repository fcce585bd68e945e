package cluster

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// memoryServer answers gets, lists and watches of one kind. It is a transport and not a listener,
// so that tests can run on synctest's clock.
type memoryServer struct {
	mu      sync.Mutex
	version int
	// objects has JSON by namespace/name.
	objects map[string]string
	watches map[chan string]string
	// requests has an entry such as "list prod", "watch * from 3" or "get prod/a" for each request.
	requests []string
	faults
}

type faults struct {
	// refusals has a status code for the requests that begin with a key.
	refusals map[string]int
	// losesEvents keeps changes from the watches, and hangs keeps watches open past their timeout.
	losesEvents, hangs bool
	// cutsLists leaves out the end of each list.
	cutsLists bool
}

func (s *memoryServer) set(f faults) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = f
}

// takeRequests returns the requests since the last call.
func (s *memoryServer) takeRequests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// write makes a change to namespace/name. kind is that of its watch event, and metadata has further JSON entries.
func (s *memoryServer) write(kind, path string, metadata ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version++
	namespace, name, _ := strings.Cut(path, "/")
	metadata = append(metadata, fmt.Sprintf(`"namespace":%q,"name":%q,"resourceVersion":"%d"`, namespace, name, s.version))
	object := `{"metadata":{` + strings.Join(metadata, ",") + `}}`
	if s.objects[path] = object; kind == "DELETED" {
		delete(s.objects, path)
	}
	for events, scope := range s.watches {
		if !s.losesEvents && (scope == "*" || scope == namespace) {
			events <- fmt.Sprintf(`{"type":%q,"object":%s}`, kind, object)
		}
	}
}

// send puts raw text on every watch. An empty text ends them.
func (s *memoryServer) send(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for events := range s.watches {
		events <- text
	}
}

func (s *memoryServer) openWatches() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Values(s.watches))
}

func (s *memoryServer) RoundTrip(request *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	scope, name, query := "*", "", request.URL.Query()
	if _, rest, namespaced := strings.Cut(request.URL.Path, "/namespaces/"); namespaced {
		parts := append(strings.Split(rest, "/"), "")
		scope, name = parts[0], parts[2]
	}
	line := "list " + scope
	if query.Has("watch") {
		line = "watch " + scope + " from " + query.Get("resourceVersion")
	} else if name != "" {
		line = "get " + scope + "/" + name
	}
	s.requests = append(s.requests, line)
	respond := func(code int, body io.Reader) (*http.Response, error) {
		return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body), Request: request}, nil
	}
	for prefix, code := range s.refusals {
		if strings.HasPrefix(line, prefix) {
			return respond(code, http.NoBody)
		}
	}
	switch object, exists := s.objects[scope+"/"+name]; {
	case query.Has("watch"):
		return respond(http.StatusOK, s.watch(request, scope))
	case name == "":
		return respond(http.StatusOK, strings.NewReader(s.list(scope, query.Get("continue"))))
	case exists:
		return respond(http.StatusOK, strings.NewReader(object))
	}
	return respond(http.StatusNotFound, http.NoBody)
}

// list gives three objects a page.
func (s *memoryServer) list(scope, from string) string {
	var items []string
	next := ""
	for _, path := range slices.Sorted(maps.Keys(s.objects)) {
		if path < from || (scope != "*" && !strings.HasPrefix(path, scope+"/")) {
			continue
		}
		if len(items) == 3 {
			next = path
			break
		}
		items = append(items, s.objects[path])
	}
	list := fmt.Sprintf(`{"metadata":{"resourceVersion":"%d","continue":%q},"items":[%s]`, s.version, next, strings.Join(items, ","))
	if s.cutsLists {
		return list
	}
	return list + "}"
}

func (s *memoryServer) watch(request *http.Request, scope string) io.Reader {
	events := make(chan string, 16)
	s.watches[events] = scope
	var timeout <-chan time.Time
	if seconds, _ := strconv.Atoi(request.URL.Query().Get("timeoutSeconds")); !s.hangs {
		timeout = time.After(time.Duration(seconds) * time.Second)
	}
	reader, writer := io.Pipe()
	go func() {
		for {
			var text string
			select {
			case text = <-events:
			case <-timeout:
			case <-request.Context().Done():
			}
			if text == "" {
				break
			}
			_, _ = io.WriteString(writer, text) // fails only if the reader has gone
		}
		s.mu.Lock()
		delete(s.watches, events)
		s.mu.Unlock()
		writer.CloseWithError(request.Context().Err())
	}()
	return reader
}
