package definition

import (
	"encoding/json"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func FuzzTargetURL(f *testing.F) {
	for _, seed := range []string{"https://git.example.com/shop.git//overlays/prod?ref=v1", "git@example.com:a/b.git", "oci://example.com/a:1@sha256:0", "s3://b/p?region=", "https://[//?%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		source, name, err := parseURL(target)
		if err != nil {
			return
		}
		loaded, err := Bare{}.target(source, name, "default")
		if err != nil {
			return
		}
		if problems := validation.IsDNS1123Subdomain("reconsole." + loaded.Apps[0].Name); len(problems) > 0 {
			t.Errorf("%q gives the name %q, which no record can have: %v", target, loaded.Apps[0].Name, problems)
		}
	})
}

func FuzzApplication(f *testing.F) {
	f.Add([]byte(`{"apiVersion":"argoproj.io/v1alpha1","kind":"Application","metadata":{"name":"shop"},"spec":{"destination":{"name":"in-cluster"},
		"source":{"repoURL":"https://git.example.com/shop.git","path":"a","helm":{"values":"a: b"}},"syncPolicy":{"automated":{},"retry":{"limit":1}}}}`))
	f.Fuzz(func(t *testing.T, document []byte) {
		app, _, err := Parse(document, "apps.yaml", 1, "")
		if err != nil || app == nil {
			return
		}
		if _, err := json.Marshal(app.Stored()); err != nil || app.Name == "" {
			t.Errorf("the app %q was accepted and cannot be stored: %v", app.Name, err)
		}
	})
}
