package foreign

import (
	"fmt"
	"testing"
)

func TestAnArtifactIsLookedForOnlyInTheCluster(t *testing.T) {
	for address, want := range map[string]string{
		"http://source-controller.flux-system.svc.cluster.local./git/a/b/c.tar.gz": "{flux-system source-controller 80} /git/a/b/c.tar.gz",
		"http://source-watcher.gitops.svc:8080/a.tgz":                              "{gitops source-watcher 8080} /a.tgz",
		"http://elsewhere.example:81/a.tgz?x=y":                                    "{flux-system source-controller 80} /a.tgz",
		"http://a.b.svc/../../../secrets":                                          "",
		"http://a.b.svc/%2e%2e/secrets":                                            "",
		"https://a.b.svc/a.tgz":                                                    "",
		"file:///etc/hosts":                                                        "",
		"":                                                                         "",
	} {
		got := ""
		if service, file, ok := (&Artifact{URL: address}).Address(); ok {
			got = fmt.Sprint(service, " ", file)
		}
		if got != want {
			t.Errorf("%s is at %q, want %q", address, got, want)
		}
	}
}
