package flux

import (
	"fmt"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func describeWait(wait *api.Wait) (text string) {
	if wait == nil {
		return ""
	}
	for _, object := range wait.Chain {
		text += object.Name + " "
	}
	return text + string(wait.State)
}

func TestADependsOnChainIsFollowedToItsRoot(t *testing.T) {
	waitsFor := func(name string) string {
		return fmt.Sprintf(`conditions: [{type: Ready, status: "False", reason: DependencyNotReady, message: "dependency 'prod/%s' is not ready"}]`, name)
	}
	db := func(spec, status string) string {
		return fmt.Sprintf("{apiVersion: %s/v1, kind: Kustomization, metadata: {name: db, namespace: prod}, spec: {sourceRef: {kind: GitRepository, name: repo}, %s}, status: {%s}}", kustomizeGroup, spec, status)
	}
	const unfetched = `conditions: [{type: Ready, status: "False", reason: ArtifactFailed, message: "Source artifact not found, retrying in 30s"}]`
	for name, c := range map[string]struct {
		others []string
		want   string
	}{
		"absent":                    {nil, "shop db absent"},
		"further down":              {[]string{db("", waitsFor("disk"))}, "shop db disk absent"},
		"a circle":                  {[]string{db("", waitsFor("shop"))}, "shop db shop circular"},
		"suspended while it waited": {[]string{db("suspend: true", waitsFor("disk"))}, "shop db suspended"},
		"failing":                   {[]string{db("", readyIs("False", "BuildFailed"))}, "shop db failing"},
		"at work":                   {[]string{db("", readyIs("Unknown", "Progressing"))}, "shop db busy"},
		"its source is at work":     {[]string{db("", unfetched), sourceOf("GitRepository", "", readyIs("Unknown", "Progressing"))}, "shop db busy"},
		"its source fails":          {[]string{db("", unfetched), sourceOf("GitRepository", "", readyIs("False", "GitOperationFailed"))}, "shop db failing"},
	} {
		if got := describeWait(DependencyWait(fixture{status: waitsFor("db")}.object(t), kubetest.Lookup(t, c.others...))); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
	if wait := DependencyWait(fixture{spec: "suspend: true", status: waitsFor("db")}.object(t), kubetest.Lookup(t)); wait != nil {
		t.Errorf("a suspended app waits: %+v", wait)
	}
}

func TestTheDeepestUnreadySourceIsBlamed(t *testing.T) {
	chart := func(status string) string {
		return fmt.Sprintf("{apiVersion: %s/v1, kind: HelmChart, metadata: {name: prod-shop, namespace: prod}, spec: {sourceRef: {kind: HelmRepository, name: repo}}, status: {%s}}", sourceGroup, status)
	}
	repository := func(spec, status string) string { return sourceOf("HelmRepository", spec, status) }
	ready, failed := readyIs("True", "Succeeded"), readyIs("False", "Failed")
	release := fixture{helm: true, spec: "chart: {spec: {chart: shop, sourceRef: {kind: HelmRepository, name: repo}}}"}.object(t)
	for name, c := range map[string]struct {
		others []string
		want   string
	}{
		"all are ready":                {[]string{chart(ready), repository("", ready)}, ""},
		"a registry has no status":     {[]string{chart(ready), repository("type: oci", "")}, ""},
		"the chart is not made yet":    {nil, "prod-shop busy"},
		"the chart fails":              {[]string{chart(failed), repository("", ready)}, "prod-shop failing"},
		"its repository fails":         {[]string{chart(failed), repository("", failed)}, "prod-shop repo failing"},
		"its repository is at work":    {[]string{chart(failed), repository("", "")}, "prod-shop repo busy"},
		"its repository is absent":     {[]string{chart(failed)}, "prod-shop repo absent"},
		"suspended before it was read": {[]string{chart(failed), repository("suspend: true", "")}, "prod-shop repo suspended"},
	} {
		lookup := kubetest.Lookup(t, c.others...)
		if got := describeWait(SourceWait(Upstream(release, lookup), lookup)); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}
