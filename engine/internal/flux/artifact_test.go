package flux

import "testing"

func TestWhenOnlyTheArtifactHasTheFiles(t *testing.T) {
	const stored = "artifact: {revision: 'main@sha1:3f2a', url: 'http://sc/a.tgz', digest: 'sha256:ab'}"
	for _, c := range []struct {
		kind, spec string
		only       bool
	}{
		{"GitRepository", "", false},
		{"OCIRepository", "", false},
		{"GitRepository", "include: [{}]", true},
		{"OCIRepository", "layerSelector: {operation: copy}", true},
		{"Bucket", "", true},
		{"ExternalArtifact", "", true},
	} {
		app := fixture{spec: "sourceRef: {kind: " + c.kind + ", name: repo}"}.read(t, sourceOf(c.kind, c.spec, stored))
		if a := app.RenderInputs.Artifact; whyNoDiff(app) != "" || a.Only != c.only || a.Revision != "3f2a" || a.Digest != "sha256:ab" || a.URL != "http://sc/a.tgz" {
			t.Errorf("a %s with %q has %+v, and no diff because of %q", c.kind, c.spec, a, whyNoDiff(app))
		}
	}
}
