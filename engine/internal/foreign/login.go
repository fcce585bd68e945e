package foreign

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/sources"
)

// Selection picks objects of a namespace by labels or fields. The zero value picks none.
type Selection struct {
	Namespace string
	cluster.ListOptions
}

// Login is how a controller reads one source.
type Login struct {
	// URL is the source's, with the user name and password if there are any.
	URL string
	SSH sources.SSHKey
}

// repositorySecret is the data of a repository Secret of Argo CD's, or of one that a source of Flux's names.
type repositorySecret struct {
	URL, Username, Password, Project []byte
	SSHPrivateKey, Identity          []byte
	KnownHosts                       []byte `json:"known_hosts"`
	DockerConfig                     []byte `json:".dockerconfigjson"`
}

// LoginFor finds the login that one of the controller's Secrets holds for a repository or a registry.
// A Secret counts if its url is the longest prefix on the same server, or if the app has named it.
func (a *App) LoginFor(repository string, secrets []*cluster.Object) Login {
	found, best, address := Login{URL: repository}, -1, parseRepository(repository)
	for _, secret := range secrets {
		var decoded struct{ Data repositorySecret }
		if secret.Decode(&decoded) != nil {
			continue
		}
		stored, project := parseRepository(string(decoded.Data.URL)), string(decoded.Data.Project)
		matches := strings.EqualFold(stored.Host, address.Host) && strings.HasPrefix(normalize(address), normalize(stored))
		if MetadataOf(secret).Labels["argocd.argoproj.io/secret-type"] == "repository" {
			matches = normalize(stored) == normalize(address)
		}
		if (matches || a.Secrets.Fields != "") && (project == "" || project == a.Definition.Project) && len(stored.Path) > best {
			if login, has := decoded.Data.loginFor(repository, address); has {
				found, best = login, len(stored.Path)
			}
		}
	}
	return found
}

// parseRepository also takes user@host:path, and a registry's host/path as Argo CD writes it. What it cannot parse has no scheme.
func parseRepository(location string) url.URL {
	if server, _, _ := strings.Cut(location, "/"); strings.Contains(server, "@") {
		location = "ssh://" + strings.Replace(location, ":", "/", 1)
	} else if server != "" && !strings.Contains(location, "://") {
		location = "oci://" + location
	}
	if address, err := url.Parse(location); err == nil {
		return *address
	}
	return url.URL{}
}

func normalize(address url.URL) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(address.String()), "/"), ".git")
}

func (s repositorySecret) loginFor(repository string, address url.URL) (_ Login, has bool) {
	user, password := string(s.Username), string(s.Password)
	switch address.Scheme {
	case "ssh":
		key := sources.SSHKey{Private: cmp.Or(string(s.SSHPrivateKey), string(s.Identity)), Passphrase: password, KnownHosts: string(s.KnownHosts)}
		return Login{URL: repository, SSH: key}, key.Private != ""
	case "oci":
		if password == "" {
			user, password = registryLogin(s.DockerConfig, address.Host)
		}
	case "http", "https":
	default:
		return Login{}, false
	}
	address.User = url.UserPassword(user, password)
	return Login{URL: address.String()}, password != ""
}

// registryLogin reads one registry's entry in a Docker configuration. It runs no credential helper that this may name.
func registryLogin(config []byte, host string) (user, password string) {
	var stored struct {
		Auths map[string]struct{ Username, Password, Auth string }
	}
	// A configuration that does not parse has no login.
	_ = json.Unmarshal(config, &stored)
	for server, entry := range stored.Auths {
		if strings.TrimPrefix(parseRepository(server).Host, "index.") != strings.TrimPrefix(host, "index.") {
			continue
		}
		if both, err := base64.StdEncoding.DecodeString(entry.Auth); err == nil && entry.Password == "" {
			entry.Username, entry.Password, _ = strings.Cut(string(both), ":")
		}
		return entry.Username, entry.Password
	}
	return "", ""
}
