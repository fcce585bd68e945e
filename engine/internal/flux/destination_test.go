package flux

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func TestWhatAKubeConfigSaysOfItsCluster(t *testing.T) {
	file := func(server string) string {
		return base64.StdEncoding.EncodeToString([]byte(`{current-context: b, users: [{name: u, user: {token: sesame}}],
  contexts: [{name: a, context: {cluster: x}}, {name: b, context: {cluster: c, user: u}}],
  clusters: [{name: x, cluster: {server: "https://x.example"}}, {name: c, cluster: {server: "` + server + `"}}]}`))
	}
	const secret, eu = "secretRef: {name: eu-kubeconfig}", "https://eu.example"
	for name, c := range map[string]struct{ ref, data, want string }{
		"the current context":     {secret, "value: " + file(eu), "[eu b c] " + eu},
		"the other default key":   {secret, "value.yaml: " + file(eu), "[eu b c] " + eu},
		"a key of its own":        {"secretRef: {name: eu, key: k}", "value: " + file("https://other") + ", k: " + file(eu), "[eu b c] " + eu},
		"the hub, as a tenant":    {secret, "value: " + file("https://kubernetes.default.svc:443"), "[eu b c] https://kubernetes.default.svc:443 local"},
		"no kubeconfig":           {secret, "value: e3t7", "[eu]"},
		"a Secret that is denied": {secret, "", "[eu] the Secret prod/eu-kubeconfig"},
		"an address":              {"configMapRef: {name: cm}", "provider: generic, address: '" + eu + "'", "[cm] " + eu},
		"a cloud's name":          {"configMapRef: {name: cm}", "provider: gcp, cluster: projects/p/locations/l/clusters/eu", "[cm projects/p/locations/l/clusters/eu eu]"},
	} {
		d := Kustomizations().Destination(fixture{spec: "kubeConfig: {" + c.ref + "}"}.object(t), func(kind string, _ foreign.Selection) ([]*cluster.Object, error) {
			if c.data == "" {
				return nil, errors.New("forbidden")
			}
			return []*cluster.Object{kubetest.Object(t, "{apiVersion: v1, kind: "+kind+", metadata: {name: it}, data: {"+c.data+"}}")}, nil
		})
		got := strings.TrimSpace(fmt.Sprint(d.Names, " ", d.Server+d.Unread, map[bool]string{true: " local"}[d.Local]))
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
