package foreign

import (
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/reconsole/reconsole/cluster"
)

// Artifact is the archive in which a controller keeps the files of an app's first source.
type Artifact struct {
	// Source is the resource whose status has it.
	Source                cluster.Key
	URL, Revision, Digest string
	// Chart says that it is a packaged Helm chart. Only says that the source's URL does not give these files.
	Chart, Only bool
}

// sourceController is where Flux serves its artifacts, unless their URLs name another Service.
var sourceController = cluster.ServicePort{Namespace: "flux-system", Name: "source-controller", Port: 80}

// Address says where in the cluster the archive is. The URL is somebody else's input, so its host is never contacted.
func (a *Artifact) Address() (service cluster.ServicePort, file string, ok bool) {
	address, err := url.Parse(a.URL)
	// A path with .. would lead out of the service proxy, to any other part of the API.
	if err != nil || address.Scheme != "http" || address.Path != path.Clean("/"+address.Path) {
		return service, "", false
	}
	service = sourceController
	if labels := strings.Split(address.Hostname(), "."); len(labels) > 2 && labels[2] == "svc" {
		service.Name, service.Namespace = labels[0], labels[1]
		if port, err := strconv.Atoi(address.Port()); err == nil {
			service.Port = port
		}
	}
	return service, address.Path, true
}
