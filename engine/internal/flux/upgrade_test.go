package flux

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

const (
	chartRef  = "chartRef: {kind: HelmChart, name: prod-shop}"
	template  = "chart: {spec: {chart: web, version: %s, sourceRef: {kind: HelmRepository, name: repo}, %s}}"
	noValues  = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	ociDigest = "sha256:0123456789abcdef"
)

func recorded(number int, status, more string) string {
	return fmt.Sprintf("{name: shop, namespace: prod, version: %d, status: %s, chartName: web, configDigest: '%s', %s}", number, status, noValues, cmp.Or(more, "chartVersion: 1.2.3"))
}

// released is a HelmRelease whose second release is that of the chart web 1.2.3, without values.
func released(spec string) fixture {
	if !strings.Contains(spec, "Ref:") {
		spec = chartRef + ", " + spec
	}
	return fixture{helm: true, metadata: "generation: 2", spec: spec, status: "observedGeneration: 1, history: [" + recorded(2, "deployed", "") + "]"}
}

// storedRelease is by default the release that released records.
type storedRelease struct {
	number                             int
	status, values, manifest, storedIn string
}

func (r storedRelease) secret(t *testing.T) string {
	number := cmp.Or(r.number, 2)
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(kubetest.JSON(t, kubetest.Value(t, fmt.Sprintf(
		"{name: shop, namespace: prod, version: %d, info: {status: %s}, config: %s, manifest: %q, chart: {metadata: {name: web, version: 1.2.3}}}",
		number, cmp.Or(r.status, "deployed"), cmp.Or(r.values, "null"), r.manifest)))))
	kubetest.Must(t, errors.Join(err, writer.Close()))
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: sh.helm.release.v1.shop.v%d, namespace: %s}, data: {release: %s}}",
		number, cmp.Or(r.storedIn, "prod"), kubetest.JSON(t, []byte(base64.StdEncoding.EncodeToString(packed.Bytes()))))
}

func builtChart(version, status string) string {
	return fmt.Sprintf(`{apiVersion: %s/v1, kind: HelmChart, metadata: {name: prod-shop, namespace: prod, generation: 4},
  spec: {chart: web, version: 1.x, reconcileStrategy: ChartVersion, sourceRef: {kind: HelmRepository, name: repo}},
  status: {artifact: {revision: %s, digest: 'sha256:ab'}, %s}}`, sourceGroup, version, cmp.Or(status, "observedGeneration: 4, observedChartName: web"))
}

// failedAfter is the status of a HelmChart that is failing, and has the artifact of some generation.
func failedAfter(generation int) string {
	return fmt.Sprintf("observedGeneration: 4, observedChartName: web, conditions: [{type: Ready, status: 'False'}, {type: ArtifactInStorage, status: 'True', observedGeneration: %d}]", generation)
}

func TestAnUnbuiltChartIsRefreshedThroughItsRepository(t *testing.T) {
	for repository, want := range map[string]string{"": "HelmRepository/prod/repo", "type: oci": "HelmChart/prod/prod-shop"} {
		app := released("").read(t, storedRelease{}.secret(t), builtChart("1.2.3", failedAfter(3)), sourceOf("HelmRepository", repository, ""))
		if app.Refresh.Object.String() != want || app.RenderInputs.Release.Unbuilt == "" || app.RenderInputs.Artifact != nil {
			t.Errorf("%q: %s is refreshed for %+v", repository, app.Refresh.Object, app.RenderInputs)
		}
	}
}

func TestWhatHelmControllerDoesNext(t *testing.T) {
	const oci = "chartRef: {kind: OCIRepository, name: repo}"
	tracked := released(oci)
	tracked.status = "history: [" + recorded(2, "deployed", "chartVersion: 1.2.3+0123456789ab, ociDigest: '"+ociDigest+"'") + "]"
	failed := released("")
	failed.status = "history: [" + recorded(3, "failed", "") + ", " + recorded(2, "deployed", "") + "]"
	patched := released("postRenderers: [{kustomize: {images: [{name: a, newTag: b}]}}]")
	seen := patched
	seen.metadata = "generation: 1"
	pushed := func(digest string) string {
		return sourceOf("OCIRepository", "", "artifact: {revision: '1.2.3@"+digest+"'}")
	}
	for name, c := range map[string]struct {
		fixture
		others []string
		// number is that of the release which is rendered, or 0 if the stored one is used.
		number           int
		pending, unknown string
	}{
		"nothing has changed":               {fixture: released("")},
		"nor with the same template":        {fixture: released(fmt.Sprintf(template, "1.x", ""))},
		"nor with the same OCI digest":      {fixture: tracked, others: []string{pushed(ociDigest)}},
		"a new chart":                       {released(""), []string{builtChart("1.3.0", "")}, 3, "from 1.2.3 to 1.3.0", ""},
		"only the files tell of a push":     {tracked, []string{pushed("sha256:fedcba9876543210")}, 3, "", ""},
		"or of a template that is ahead":    {released(fmt.Sprintf(template, "2.x", "")), nil, 3, "", ""},
		"or of a HelmChart that has failed": {released(""), []string{builtChart("1.3.0", failedAfter(3))}, 3, "", ""},
		"unless it has built this spec":     {released(""), []string{builtChart("1.3.0", failedAfter(4))}, 3, "from 1.2.3 to 1.3.0", ""},
		"new values":                        {released("values: {a: b}"), nil, 3, "values have changed", ""},
		"new post-renderers":                {patched, nil, 3, "post-renderers", ""},
		"count only in a new generation":    {fixture: seen},
		"new common metadata":               {released("commonMetadata: {labels: {a: b}}"), nil, 3, "commonMetadata", ""},
		"a failed release":                  {failed, []string{storedRelease{number: 3, status: "failed"}.secret(t)}, 4, "release 3 has failed", ""},
		"an upgrade under way":              {released(""), []string{storedRelease{number: 3, status: "pending-upgrade"}.secret(t)}, 3, "not finished", ""},
		"an upgrade by hand":                {released(""), []string{storedRelease{number: 3}.secret(t)}, 4, "no record of release 3", ""},
		"an uninstalled release":            {released(""), []string{storedRelease{status: "uninstalled"}.secret(t)}, 1, "install is pending", ""},
		"the first release":                 {fixture{helm: true, spec: chartRef}, nil, 1, "install is pending", ""},
		"another release name":              {released("releaseName: other"), nil, 1, "uninstalled", ""},
		"another target namespace":          {released("releaseName: shop, targetNamespace: other"), nil, 1, "uninstalled", ""},
		"another chart name":                {released(""), []string{builtChart("1.2.3", "observedGeneration: 4, observedChartName: api")}, 1, "uninstalled", ""},
		"values that are missing":           {released("valuesFrom: [{kind: Secret, name: absent}]"), nil, 0, "", "does not exist"},
		"a chart that is missing":           {released("chartRef: {kind: HelmChart, name: absent}, values: {a: b}"), nil, 0, "values have changed", "does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			app := c.read(t, slices.Concat([]string{storedRelease{}.secret(t), builtChart("1.2.3", ""), sourceOf("HelmRepository", "", "")}, c.others)...)
			release, number := app.RenderInputs.Release, 0
			for _, source := range app.Definition.Sources {
				if number = source.Fallback.Release.Number; source.Fallback.Release.Upgrade != (number > 1) {
					t.Errorf("release %d is rendered as %+v", number, source.Fallback.Release)
				}
			}
			if number != c.number || !strings.Contains(release.Pending, c.pending) || (release.Pending == "") != (c.pending == "") ||
				(release.Unknown == nil) != (c.unknown == "") || !strings.Contains(fmt.Sprint(release.Unknown), c.unknown) {
				t.Errorf("release %d is rendered for %+v", number, release)
			}
		})
	}
}

func TestWhereTheChartComesFrom(t *testing.T) {
	const fromGit = "chart: {spec: {chart: ./charts/web, sourceRef: {kind: GitRepository, name: repo}, reconcileStrategy: Revision, valuesFiles: [a.yaml]}}"
	const pushed = "artifact: {revision: '1.2.3@" + ociDigest + "'}"
	for name, c := range map[string]struct{ spec, source, want string }{
		"a HelmChart's artifact": {chartRef, "", "[HelmChart/prod/prod-shop, '', '', '', true]"},
		"an OCI artifact":        {"chartRef: {kind: OCIRepository, name: repo}", sourceOf("OCIRepository", "", pushed), "[OCIRepository/prod/repo, '', '', 0123456789ab, true]"},
		"an external artifact":   {"chartRef: {kind: ExternalArtifact, name: repo}", sourceOf("ExternalArtifact", "", "artifact: {revision: 1.2.3}"), "[ExternalArtifact/prod/repo, '', '', '', true]"},
		"a version not yet built": {
			fmt.Sprintf(template, "2.0.0", "valuesFiles: [a.yaml]"), sourceOf("HelmRepository", "", ""), "['https://git.example.com/shop', '', 2.0.0, '5', false]",
		},
		"a folder not yet built": {fromGit, "", "[GitRepository/prod/repo, charts/web, '', 3f2a.5, false]"},
	} {
		t.Run(name, func(t *testing.T) {
			app := released(c.spec+", values: {a: b}").read(t, storedRelease{}.secret(t), builtChart("1.2.3", ""), cmp.Or(c.source, builtChart("1.2.3", "")))
			source, artifact := app.Definition.Sources[0], app.RenderInputs.Artifact
			kubetest.WantYAML(t, []any{source.RepoURL, source.Path, source.TargetRevision, source.Fallback.Release.Build, artifact != nil && artifact.Chart}, c.want)
			if behind := app.RenderInputs.Release.Unbuilt != ""; behind != strings.Contains(name, "not yet") {
				t.Errorf("its HelmChart is behind: %t", behind)
			}
		})
	}
}

func TestALongReleaseNameIsShortened(t *testing.T) {
	r := decode([]byte(`{"spec": {"targetNamespace": "a-very-lengthy-target-namespace"}}`))
	// This is the example in Flux's documentation.
	if got := r.releaseName(cluster.Key{Name: "with-a-nice-object-name"}); got != "a-very-lengthy-target-namespace-with-a-n-97af5d7f41f3" {
		t.Errorf("got %s", got)
	}
}

func TestAnUpgradePrunesWhatTheDeployedReleaseHas(t *testing.T) {
	const object = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: prod, %s}}\n"
	f := released("")
	f.status = "history: [" + recorded(3, "failed", "") + ", " + recorded(2, "deployed", "") + "]"
	app := f.read(t, builtChart("1.2.3", ""), storedRelease{manifest: fmt.Sprintf(object, "old", "")}.secret(t),
		storedRelease{number: 3, status: "failed", manifest: fmt.Sprintf(object, "tried", "")}.secret(t))
	if got := fmt.Sprint(slices.Collect(maps.Keys(app.Objects))); got != "[ConfigMap/prod/old]" {
		t.Errorf("its objects are %s", got)
	}
	for _, c := range []struct {
		name, more      string
		untracked, keep bool
	}{{"old", "", false, false}, {"old", "annotations: {helm.sh/resource-policy: keep}", false, true}, {"tried", "", true, false}} {
		if got := app.Removal(kubetest.Object(t, fmt.Sprintf(object, c.name, c.more)[4:])); got.Untracked != c.untracked || got.Keep != c.keep {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestTheStoredReleaseGetsOnlyHelmsMarks(t *testing.T) {
	stored := storedRelease{storedIn: "helm", manifest: "---\n# Source: empty.yaml\n---\n{apiVersion: v1, kind: Service, metadata: {name: web}}\n"}
	app := released("storageNamespace: helm, commonMetadata: {labels: {team: a}}").read(t, stored.secret(t))
	objects, _, err := app.Finish(nil)
	kubetest.Must(t, err)
	const annotations = "annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: prod}"
	kubetest.WantYAML(t, objects[0].Value()["metadata"], "{name: web, labels: {app.kubernetes.io/managed-by: Helm}, "+annotations+"}")
	objects, _, err = app.Finish(objects)
	kubetest.Must(t, err)
	kubetest.WantYAML(t, objects[0].Value()["metadata"],
		"{name: web, labels: {app.kubernetes.io/managed-by: Helm, team: a, helm.toolkit.fluxcd.io/name: shop, helm.toolkit.fluxcd.io/namespace: prod}, "+annotations+"}")
}
