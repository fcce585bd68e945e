package helm

import (
	"bytes"
	"io"
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// rehearsal is a transport that turns every write into a dry run, and notes what would have become of each object.
type rehearsal struct {
	next http.RoundTripper

	mu sync.Mutex
	// read has the last answer to a GET of each path.
	read   map[string][]byte
	writes []write
}

// write is one object before and after, as JSON. before is nil if it is created, and after if it is deleted.
type write struct{ before, after []byte }

func (r *rehearsal) RoundTrip(request *http.Request) (*http.Response, error) {
	path := request.URL.Path
	switch request.Method {
	case http.MethodGet:
	case http.MethodDelete:
		// A deletion takes its options from its body, so it is not sent at all.
		if request.Body != nil {
			request.Body.Close()
		}
		r.note(path, nil)
		return &http.Response{
			StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Request: request,
			Body: io.NopCloser(bytes.NewBufferString(`{"apiVersion":"v1","kind":"Status","status":"Success"}`)),
		}, nil
	default:
		request = request.Clone(request.Context())
		query := request.URL.Query()
		query.Set("dryRun", "All")
		request.URL.RawQuery = query.Encode()
	}
	response, err := r.next.RoundTrip(request)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	if request.Method == http.MethodGet {
		r.remember(path, body)
	} else {
		r.note(path, body)
	}
	return response, nil
}

func (r *rehearsal) remember(path string, object []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.read == nil {
		r.read = map[string][]byte{}
	}
	r.read[path] = object
}

// note relies on Helm reading each object before it writes it.
func (r *rehearsal) note(path string, after []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writes = append(r.writes, write{r.read[path], after})
}

// parse reads an object that the server has sent.
func parse(encoded []byte) (*cluster.Object, error) {
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(encoded); err != nil {
		return nil, err
	}
	return &cluster.Object{
		Key:        kinds.Key(object.GroupVersionKind().GroupKind(), object.GetNamespace(), object.GetName()),
		APIVersion: object.GetAPIVersion(), UID: string(object.GetUID()), ResourceVersion: object.GetResourceVersion(), JSON: encoded,
	}, nil
}
