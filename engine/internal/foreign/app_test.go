package foreign

import (
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
	"github.com/reconsole/reconsole/internal/fault"
)

func TestAWriteOfStatusIsNoChange(t *testing.T) {
	meta := MetadataOf(kubetest.Object(t, `metadata: {creationTimestamp: "2026-01-05T01:00:00Z", managedFields: [
  {manager: kubectl, time: "2026-01-05T02:00:00Z"}, {manager: controller, subresource: status, time: "2026-01-05T03:00:00Z"}]}`))
	if got := meta.Changed().UTC().Format(time.TimeOnly); got != "02:00:00" {
		t.Errorf("changed at %s", got)
	}
	if !meta.WrittenBy("controller") || meta.WrittenBy("control") {
		t.Errorf("wrong managers in %+v", meta)
	}
}

func TestWhichSecretGivesARepositoryItsLogin(t *testing.T) {
	const repository = "https://git.example.com/team/shop.git"
	secret := func(kind, url, user, project string) *cluster.Object {
		return kubetest.ObjectOf(t, map[string]any{
			"metadata": map[string]any{"labels": map[string]any{"argocd.argoproj.io/secret-type": kind}},
			"data":     map[string][]byte{"url": []byte(url), "username": []byte(user), "password": []byte(user), "project": []byte(project)},
		})
	}
	prefix := func(url, user string) *cluster.Object { return secret("repo-creds", url, user, "") }
	server, team := prefix("https://git.example.com", "server"), prefix("https://git.example.com/team", "team")
	for name, c := range map[string]struct {
		url     string
		secrets []*cluster.Object
		named   bool
		user    string
	}{
		"the longest prefix":                 {repository, []*cluster.Object{server, team}, false, "team"},
		"in any order":                       {repository, []*cluster.Object{team, server}, false, "team"},
		"a repository in another spelling":   {repository, []*cluster.Object{secret("repository", "https://GIT.example.com/team/shop/", "own", "")}, false, "own"},
		"a repository's URL is no prefix":    {repository, []*cluster.Object{secret("repository", "https://git.example.com/team/sh", "own", "")}, false, ""},
		"a host that only begins alike":      {"https://git.example.com.example.org/shop", []*cluster.Object{server}, false, ""},
		"another port":                       {"https://git.example.com:8443/shop", []*cluster.Object{server}, false, ""},
		"another scheme":                     {"http://git.example.com/shop", []*cluster.Object{server}, false, ""},
		"the app's project":                  {repository, []*cluster.Object{secret("repository", repository, "own", "shop")}, false, "own"},
		"another project":                    {repository, []*cluster.Object{secret("repository", repository, "own", "bank")}, false, ""},
		"a Secret without a password":        {repository, []*cluster.Object{prefix(repository, "")}, false, ""},
		"a Secret that the source names":     {repository, []*cluster.Object{secret("", "", "named", "")}, true, "named"},
		"one without a URL that it does not": {repository, []*cluster.Object{secret("", "", "named", "")}, false, ""},
		"SSH takes no password":              {"ssh://git.example.com/shop", []*cluster.Object{secret("", "", "named", "")}, true, ""},
	} {
		app, want := &App{Definition: &definition.App{Project: "shop"}}, c.url
		if c.named {
			app.Secrets.Fields = "metadata.name=login"
		}
		if c.user != "" {
			want = strings.Replace(want, "//", "//"+c.user+":"+c.user+"@", 1)
		}
		if got := app.LoginFor(c.url, c.secrets).URL; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		phase         fault.Phase
		message, want string
	}{
		{fault.Read, "unauthorized: toomanyrequests", "read/rate-limit"},
		{fault.Read, "authentication required: Repository not found", "read/credentials"},
		{fault.Read, "dial tcp: lookup git: no such host", "read/network"},
		{fault.Read, "unable to resolve 'mian' to a commit SHA", "read/not-found"},
		{fault.Read, "something new", "read/other"},
		{fault.Observe, "pods is forbidden", "observe/rbac"},
		{fault.Observe, "dial tcp: connection refused", "observe/unreachable"},
		{fault.Diff, "kustomize build: file not found", "diff/render"},
		{fault.Apply, `no matches for kind "Gadget"`, "observe/missing-crd"},
		{fault.Apply, `admission webhook "policy" denied the request: no`, "apply/admission"},
		{fault.Apply, `Job.batch "a" is invalid: spec.template: Invalid value: field is immutable`, "apply/immutable"},
		{fault.Apply, `Service "a" is invalid: spec.ports: Required value`, "apply/validation"},
		{fault.Apply, "context deadline exceeded", "apply/timeout"},
	} {
		problem := Classify(c.phase, c.message)
		if got := kubetest.Causes(problem)[0]; got != c.want || problem.Message != c.message || problem.Remedy == "" {
			t.Errorf("%q: got %s, want %s: %+v", c.message, got, c.want, *problem)
		}
	}
}

func TestTheRemedyIsForWhatIsMissing(t *testing.T) {
	for message, want := range map[string]string{
		`error getting cluster by server "https://far": rpc error: code = NotFound desc = cluster "https://far" not found`: registerCluster,
		"there are no clusters with this name: far":                 registerCluster,
		"Application referencing project shop which does not exist": "Create the AppProject, or correct the Application's project.",
		"cluster/shop: app path does not exist":                     "Check the source's URL, revision and path.",
	} {
		if got := Classify(fault.Read, message).Remedy; got != want {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}
