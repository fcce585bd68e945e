package cluster

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
)

func TestWhichStreamsIntoAPodLeaveTheClient(t *testing.T) {
	pod := Key{Kind: "Pod", Namespace: "shop", Name: "web"}
	exec := func(c *Client) error {
		_, err := Exec(t.Context(), c, pod, "app", []string{"true"}, remotecommand.StreamOptions{Stdout: io.Discard})
		return err
	}
	forward := func(c *Client) error { return Forward(t.Context(), c, pod, 0, 80, func(string, error) {}) }
	artifact := func(c *Client) error {
		_, err := c.dialPod(t.Context(), pod, 80)
		return err
	}
	for name, c := range map[string]struct {
		open     func(*Client) error
		readOnly bool
		sent     []string
	}{
		"a shell falls back on SPDY":          {exec, false, []string{"GET exec", "POST exec"}},
		"a port-forward falls back on SPDY":   {forward, false, []string{"GET portforward", "POST portforward"}},
		"read-only sends no shell":            {exec, true, nil},
		"read-only sends no port-forward":     {forward, true, nil},
		"read-only still reads from a tunnel": {artifact, true, []string{"GET portforward", "GET portforward"}},
	} {
		var mu sync.Mutex
		var sent []string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			sent = append(sent, r.Method+" "+path.Base(r.URL.Path))
			w.WriteHeader(http.StatusBadRequest)
		}))
		// Proxies such as Rancher's put the API below a path.
		client, err := (&Config{connected: &rest.Config{Host: server.URL + "/k8s/clusters/c-1"}}).Connect("", ClientOptions{ReadOnly: c.readOnly})
		if err != nil {
			t.Fatal(err)
		}
		err = c.open(client)
		if server.Close(); !slices.Equal(sent, c.sent) || errors.Is(err, ErrReadOnly) != (c.sent == nil) {
			t.Errorf("%s: sent %q, and got %v", name, sent, err)
		}
	}
}
