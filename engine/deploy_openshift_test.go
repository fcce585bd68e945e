package engine

import (
	"encoding/json"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
)

// OpenShift assigns a Pod's user and groups, and refuses a Pod that names others.
func TestTheRunnerWorksAsAnyUser(t *testing.T) {
	apps, err := Render(t.Context(), Options{Targets: []string{"../deploy"}, CacheDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	secrets := 0
	for _, object := range apps[0].Objects {
		var runner appsv1.Deployment
		if json.Unmarshal(object, &runner) != nil || runner.Kind != "Deployment" {
			continue
		}
		pod := runner.Spec.Template.Spec
		if named := pod.SecurityContext; named.FSGroup != nil || named.RunAsUser != nil || named.RunAsGroup != nil {
			t.Errorf("the Pod names a user or a group: %v", named)
		}
		for _, volume := range pod.Volumes {
			if volume.Secret == nil {
				continue
			}
			if secrets++; *volume.Secret.DefaultMode&0o004 == 0 {
				t.Errorf("only root can read %s", volume.Name)
			}
		}
	}
	if secrets == 0 {
		t.Error("no Secret is mounted")
	}
}
