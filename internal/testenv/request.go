package testenv

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"
)

// Request is one call to the API server, as the audit log or the proxy saw it.
type Request struct {
	Verb        string // get, list, watch, create, update, patch, delete or deletecollection
	Group       string
	Resource    string // plural; empty for discovery and other paths
	Subresource string
	Namespace   string
	Name        string // the proxy does not know it for create
	URI         string
	DryRun      bool
	// Only the audit log knows these: the response's status, and when the request arrived.
	Code int
	At   time.Time
}

// IsWrite says whether the request tried to change something. Dry runs and access reviews do not.
func (r Request) IsWrite() bool {
	if r.DryRun || r.Group == "authorization.k8s.io" || r.Group == "authentication.k8s.io" {
		return false
	}
	switch r.Verb {
	case "create", "update", "patch", "delete", "deletecollection":
		return true
	}
	return false
}

func (r Request) String() string {
	target := path.Join(r.Resource, r.Namespace, r.Name, r.Subresource)
	if r.Resource == "" {
		target = r.URI
	}
	if r.DryRun {
		target += " (dry run)"
	}
	return fmt.Sprintf("%s %s: %d", r.Verb, target, r.Code)
}

// parseRequest reads a URL as the API server does.
func parseRequest(method string, address *url.URL) Request {
	query := address.Query()
	r := Request{Verb: strings.ToLower(method), URI: address.RequestURI(), DryRun: query.Has("dryRun")}
	parts := strings.Split(strings.Trim(address.Path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		parts = parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		r.Group, parts = parts[1], parts[3:]
	default:
		return r
	}
	if parts[0] == "namespaces" && len(parts) > 2 && parts[2] != "status" && parts[2] != "finalize" {
		r.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	r.Resource, r.Name, r.Subresource = parts[0], parts[1], parts[2]

	switch {
	case method == http.MethodPost:
		r.Verb = "create"
	case method == http.MethodPut:
		r.Verb = "update"
	case method == http.MethodDelete && r.Name == "":
		r.Verb = "deletecollection"
	case method == http.MethodGet && (query.Get("watch") == "true" || query.Get("watch") == "1"):
		r.Verb = "watch"
	case method == http.MethodGet && r.Name == "":
		r.Verb = "list"
	}
	return r
}
