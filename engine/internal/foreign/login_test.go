package foreign

import (
	"encoding/json"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/sources"
)

func TestKeysAndRegistryLogins(t *testing.T) {
	type data = map[string]string
	const scp, registry = "git@git.example.com:team/shop.git", "oci://registry.example.com/team/shop"
	for name, c := range map[string]struct {
		url    string
		secret data
		want   Login
	}{
		"Argo CD's key":           {scp, data{"url": "git@git.example.com:team", "sshPrivateKey": "k"}, Login{scp, sources.SSHKey{Private: "k"}}},
		"in the other spelling":   {scp, data{"url": "ssh://git@git.example.com/team", "sshPrivateKey": "k"}, Login{scp, sources.SSHKey{Private: "k"}}},
		"another host's key":      {scp, data{"url": "git@git.example.co", "sshPrivateKey": "k"}, Login{URL: scp}},
		"Flux's key":              {scp, data{"identity": "k", "password": "p", "known_hosts": "h"}, Login{scp, sources.SSHKey{Private: "k", Passphrase: "p", KnownHosts: "h"}}},
		"a registry of charts":    {"registry.example.com/team", data{"url": "registry.example.com", "username": "u", "password": "p"}, Login{URL: "oci://u:p@registry.example.com/team"}},
		"a web server's password": {registry, data{"url": "https://registry.example.com", "username": "u", "password": "p"}, Login{URL: registry}},
		"a Docker configuration":  {registry, data{".dockerconfigjson": `{"auths":{"registry.example.com":{"auth":"dTpw"}}}`}, Login{URL: "oci://u:p@registry.example.com/team/shop"}},
		"Docker Hub's old name":   {"oci://docker.io/a/b", data{".dockerconfigjson": `{"auths":{"https://index.docker.io/v1/":{"username":"u","password":"p"}}}`}, Login{URL: "oci://u:p@docker.io/a/b"}},
		"another registry's":      {registry, data{".dockerconfigjson": `{"auths":{"example.com":{"auth":"dTpw"}}}`}, Login{URL: registry}},
		"a folder":                {"/srv/shop", data{"username": "u", "password": "p"}, Login{URL: "/srv/shop"}},
	} {
		encoded := map[string][]byte{}
		for key, value := range c.secret {
			encoded[key] = []byte(value)
		}
		document, _ := json.Marshal(map[string]any{"metadata": data{}, "data": encoded})
		app := &App{Definition: &definition.App{}}
		if c.secret["url"] == "" {
			app.Secrets.Fields = "metadata.name=login"
		}
		if got := app.LoginFor(c.url, []*cluster.Object{{JSON: document}}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
