package flux

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/sources"
)

func TestAHelmReleaseOfV2beta1(t *testing.T) {
	const released = "lastReleaseRevision: 2, lastAppliedRevision: 1.2.3"
	stored := storedRelease(t, "prod", "{apiVersion: v1, kind: Service, metadata: {name: web}}")
	for spec, namespace := range map[string]string{"targetNamespace: live": "live", "releaseName: live-shop": "prod"} {
		app := fixture{helm: true, spec: spec, status: released}.read(t, stored)
		if whyNoDiff(app) != "" || app.LastApplied != "1.2.3" || app.Revision != "1.2.3" || app.Definition.Destination.Namespace != namespace {
			t.Errorf("%s: got %+v", spec, app)
		}
	}
	app := fixture{helm: true, status: released}.read(t)
	if patch, err := Releases().Sync(app, map[string]any{"apiVersion": helmGroup + "/v2beta1"}, foreign.SyncRequest{Drifted: true}); err == nil {
		t.Errorf("a controller that knows no forced upgrade is sent %v", patch)
	}
}

func TestAnUnsetVariableIsEmptyUnlessFluxRefusesIt(t *testing.T) {
	const spec = "postBuild: {substitute: {v: text}}"
	objects := []*sources.Object{{Kind: "ConfigMap", Name: "a", JSON: []byte(`{"kind":"ConfigMap","metadata":{"name":"a"},"data":{"k":"${v}-${unset}"}}`)}}
	finished, warnings, err := fixture{spec: spec}.read(t).Finish(objects)
	kubetest.Must(t, err)
	kubetest.WantYAML(t, finished[0].Value()["data"], "k: text-")
	if len(warnings) != 1 || !strings.Contains(warnings[0], `"unset"`) {
		t.Errorf("the warnings are %q", warnings)
	}
	strict := fixture{spec: spec, status: `conditions: [{type: Ready, status: "False", message: 'post build failed: variable not set (strict mode): "unset"'}]`}
	if _, _, err := strict.read(t).Finish(objects); err == nil {
		t.Error("a build that Flux refuses has a diff")
	}
}
