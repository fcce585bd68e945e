package flux

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

const madeBySet = "labels: {resourceset.fluxcd.controlplane.io/name: apps, resourceset.fluxcd.controlplane.io/namespace: prod}"

func resourceSet(spec string) string {
	return "{apiVersion: " + operatorGroup + "/v1, kind: ResourceSet, metadata: {name: apps, namespace: prod}, spec: {" + spec + "}, status: {" + readyIs("True", "Done") + "}}"
}

func TestWhatAResourceSetUndoes(t *testing.T) {
	for name, c := range map[string]struct {
		manager, set string
		undoes       bool
	}{
		"not a field that is absent":       {set: "resources: [{spec: {suspend: null}}]"},
		"one that it has applied":          {manager: "flux-operator", set: "inputs: []", undoes: true},
		"one that kubectl has set":         {manager: "kubectl-patch", set: "inputs: []", undoes: true},
		"not one that flux has set":        {manager: "flux", set: "inputs: [{note: suspended}]"},
		"unless a template has it too":     {manager: "reconsole", set: `resourcesTemplate: "spec:\nsuspend: false"`, undoes: true},
		"or the templates cannot be known": {manager: "reconsole", undoes: true},
	} {
		child := fixture{helm: true}
		if c.manager != "" {
			child.spec = "suspend: true"
			child.metadata = "managedFields: [{manager: " + c.manager + ", operation: Update, fieldsType: FieldsV1, fieldsV1: {'f:spec': {'f:suspend': {}}}}]"
		}
		var set *cluster.Object
		if c.set != "" {
			set = kubetest.Object(t, resourceSet(c.set))
		}
		if got := SetUndoes(set, child.object(t), []string{"/metadata/annotations/reconsole.dev~1pause", "/spec/suspend"}); got != c.undoes {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestUpstream(t *testing.T) {
	ready := readyIs("True", "Succeeded")
	for name, c := range map[string]struct {
		fixture
		others []string
		want   string
	}{
		"a HelmChart hangs on its repository": {
			fixture{helm: true, metadata: madeBySet, spec: fmt.Sprintf(template, "1.x", "")},
			[]string{resourceSet(""), builtChart("1.2.3", ready), strings.Replace(sourceOf("HelmRepository", "", readyIs("False", "Failed")), "https://", "https://me:pw@", 1)},
			`[0 Sources Degraded, 1 apps Healthy, 1 prod-shop Healthy Chart=web Version=1.x Revision=1.2.3, "2 repo Degraded Failed: text URL=https://git.example.com/shop"]`,
		},
		"includes may be missing, or form a cycle": {
			fixture{},
			[]string{sourceOf("GitRepository", "suspend: true, include: [{repository: {name: repo}}, {repository: {name: gone}}]",
				"artifact: {revision: 'main@sha1:"+strings.Repeat("3f2a", 10)+"', lastUpdateTime: "+at2+"}")},
			"[0 Sources Missing, '1 repo Suspended suspended URL=https://git.example.com/shop Revision=main@3f2a3f2 Fetched=2026-01-05T02:00:00Z', 2 gone Missing]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var rows []string
			Upstream(c.object(t), kubetest.Lookup(t, c.others...)).Walk(func(node *api.Node, depth int) {
				row := strings.TrimSpace(fmt.Sprintln(depth, node.ID.Name, node.Health, node.Reason))
				for _, column := range node.Columns {
					row += " " + column.Name + "=" + column.Value
				}
				rows = append(rows, row)
			})
			kubetest.WantYAML(t, rows, c.want)
		})
	}
}
