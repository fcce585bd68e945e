package argocd

import (
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func TestWhatTheClusterSecretsAddToADestination(t *testing.T) {
	const eu, local = "https://eu.example", "https://kubernetes.default.svc"
	var secrets []*cluster.Object
	for _, entry := range [][2]string{{"eu", eu}, {"main", local}, {"twice", "https://a.example"}, {"twice", "https://b.example"}} {
		encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
		secrets = append(secrets, kubetest.Object(t, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {name: %q, server: %q}}", encode(entry[0]), encode(entry[1]))))
	}
	for _, c := range []struct {
		destination string
		refusal     error
		want        foreign.Destination
	}{
		{"name: in-cluster", nil, foreign.Destination{Local: true}},
		{"name: eu", nil, foreign.Destination{Names: []string{"eu"}, Server: eu, MayBeLocal: true}},
		{"server: '" + eu + "/'", nil, foreign.Destination{Names: []string{"eu"}, Server: eu + "/"}},
		{"name: main", nil, foreign.Destination{Names: []string{"main"}, Server: local, Local: true, MayBeLocal: true}},
		{"name: twice", nil, foreign.Destination{Names: []string{"twice"}, MayBeLocal: true}},
		{"name: eu", errors.New("forbidden"), foreign.Destination{Names: []string{"eu"}, MayBeLocal: true, Unread: "Argo CD's cluster Secrets"}},
	} {
		got := Driver{}.Destination(resource{spec: "destination: {" + c.destination + "}"}.object(t), func(string, foreign.Selection) ([]*cluster.Object, error) {
			if c.refusal != nil {
				return nil, c.refusal
			}
			return secrets, nil
		})
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %#v", c.destination, got)
		}
	}
}
