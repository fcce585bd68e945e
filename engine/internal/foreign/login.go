package foreign

import (
	"net/url"
	"strings"

	"github.com/reconsole/reconsole/cluster"
)

// Selection picks objects of a namespace by labels or fields. The zero value picks none.
type Selection struct {
	Namespace string
	cluster.ListOptions
}

// WithLogin returns a repository's HTTP URL with the user name and password that
// one of the controller's Secrets holds for it, or else as it is. A Secret counts
// if its url is the longest prefix on the same server, or if the app has named it.
func (a *App) WithLogin(repository string, secrets []*cluster.Object) string {
	address, err := url.Parse(repository)
	if err != nil || (address.Scheme != "https" && address.Scheme != "http") {
		return repository
	}
	normalize := func(location string) string {
		return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(location), "/"), ".git")
	}
	best := -1
	for _, secret := range secrets {
		var secretData struct {
			Data struct{ URL, Username, Password, Project []byte }
		}
		if secret.Decode(&secretData) != nil || len(secretData.Data.Password) == 0 {
			continue
		}
		stored, project := normalize(string(secretData.Data.URL)), string(secretData.Data.Project)
		server, err := url.Parse(stored)
		matches := err == nil && server.Host == strings.ToLower(address.Host) && strings.HasPrefix(normalize(repository), stored)
		if MetadataOf(secret).Labels["argocd.argoproj.io/secret-type"] == "repository" {
			matches = stored == normalize(repository)
		}
		if (matches || a.Secrets.Fields != "") && (project == "" || project == a.Definition.Project) && len(stored) > best {
			best, address.User = len(stored), url.UserPassword(string(secretData.Data.Username), string(secretData.Data.Password))
		}
	}
	if best < 0 {
		return repository
	}
	return address.String()
}
