package flux

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/sources"
)

func TestAHelmReleaseOfV2beta1(t *testing.T) {
	f := fixture{helm: true, spec: chartRef, status: "lastReleaseRevision: 2, lastAppliedRevision: 1.2.3"}
	app := f.read(t, storedRelease{}.secret(t), builtChart("1.2.3", ""))
	if release := app.RenderInputs.Release; release.Pending != "" || release.Number != 2 || app.LastApplied != "1.2.3" || app.Revision != "1.2.3" {
		t.Errorf("got %+v", release)
	}
	if release := f.read(t, storedRelease{values: "{a: b}"}.secret(t), builtChart("1.2.3", "")).RenderInputs.Release; !strings.Contains(release.Pending, "values") {
		t.Errorf("with other values stored, got %+v", release)
	}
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
