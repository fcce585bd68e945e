package testenv

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
)

// Requests returns, in order, every request of user that the API server has answered so far.
func (c *Cluster) Requests(t testing.TB, user *User) []Request {
	t.Helper()
	// The log is written in order, so once a request made now is in it, all earlier ones are.
	marker := unique("marker")
	config, err := c.sandbox.User(marker)
	check(t, err)
	config.NextProtos = []string{"http/1.1"} // lets the connection be closed after one request
	client, err := kubernetes.NewForConfig(config)
	check(t, err)
	check(t, client.RESTClient().Get().AbsPath("/version").SetHeader("Connection", "close").Do(t.Context()).Error())
	Eventually(t, "the audit log to catch up", func() bool { return len(c.audit.of(t, marker)) > 0 })
	return c.audit.of(t, user.Name)
}

// Writes returns the Requests that tried to change something, refused ones, Leases and Events included.
func (c *Cluster) Writes(t testing.TB, user *User) []Request {
	t.Helper()
	return slices.DeleteFunc(c.Requests(t, user), func(r Request) bool { return !r.IsWrite() })
}

// auditLog reads the API server's audit log, each line once.
type auditLog struct {
	path string

	mu     sync.Mutex
	offset int64
	byUser map[string][]Request
}

type auditEvent struct {
	Stage, Verb, RequestURI  string
	RequestReceivedTimestamp time.Time

	User           struct{ Username string }
	ObjectRef      struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	ResponseStatus struct{ Code int }
	RequestObject  struct{ DryRun []string }
}

func (l *auditLog) of(t testing.TB, user string) []Request {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	check(t, l.readOn())
	return slices.Clone(l.byUser[user])
}

func (l *auditLog) readOn() error {
	file, err := os.Open(l.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(l.offset, io.SeekStart); err != nil {
		return err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil // an unfinished line is read again next time
		}
		var event auditEvent
		if err := errors.Join(err, json.Unmarshal(line, &event)); err != nil {
			return err
		}
		l.offset += int64(len(line))
		// A watch is logged when it starts and when it ends; it counts from the start.
		if (event.Verb == "watch") == (event.Stage == "ResponseStarted") {
			l.byUser[event.User.Username] = append(l.byUser[event.User.Username], event.request())
		}
	}
}

func (e auditEvent) request() Request {
	address, err := url.Parse(e.RequestURI)
	return Request{
		Verb: e.Verb, Group: e.ObjectRef.APIGroup, Resource: e.ObjectRef.Resource, Subresource: e.ObjectRef.Subresource,
		Namespace: e.ObjectRef.Namespace, Name: e.ObjectRef.Name, URI: e.RequestURI, Code: e.ResponseStatus.Code, At: e.RequestReceivedTimestamp,
		DryRun: len(e.RequestObject.DryRun) > 0 || err == nil && address.Query().Has("dryRun"),
	}
}
