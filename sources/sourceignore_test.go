package sources

import (
	"path/filepath"
	"testing"
)

func TestFluxLeavesOutWhatItsSourceIgnores(t *testing.T) {
	for name, c := range map[string]struct {
		files        map[string]string
		ignore, want string
	}{
		"the defaults":                {map[string]string{"apps/.sops.yaml": "creation_rules: []", "apps/.github/x.yaml": "on: push"}, "", "a b c"},
		"a file above the folder":     {map[string]string{".sourceignore": "# drafts\r\nb.yaml\r\n"}, "", "a c"},
		"a file inside it":            {map[string]string{"apps/deep/.sourceignore": "*.yaml"}, "", "a b"},
		"a pattern that takes back":   {map[string]string{".sourceignore": "apps/\n!c.yaml"}, "", "c"},
		"the source's own come last":  {map[string]string{".sourceignore": "*.yaml"}, "!a.yaml", "a"},
		"any pattern ends a default":  {map[string]string{"apps/cloudbuild.yaml": configMap("build", "build")}, "b.yaml", "a build c"},
		"an ignored kustomization":    {map[string]string{"apps/deep/kustomization.yaml": "resources: [absent.yaml]"}, "kustomization.yaml", "a b c"},
		"a folder that has its own":   {map[string]string{"apps/deep/kustomization.yaml": "resources: [c.yaml]"}, "deep/", "a b"},
		"a pattern for another place": {map[string]string{"other/.sourceignore": "*.yaml"}, "", "a b c"},
	} {
		t.Run(name, func(t *testing.T) {
			repo := repoWith(t, "outside")
			c.files["apps/a.yaml"], c.files["apps/b.yaml"], c.files["apps/deep/c.yaml"] = configMap("a", "a"), configMap("b", "b"), configMap("c", "c")
			for name, content := range c.files {
				write(t, filepath.Join(repo.Dir, name), content)
			}
			repo.Commit("Add the apps")
			wantValues(t, newStore(t, Options{}), request(Source{RepoURL: repo.URL, Path: "apps", Fallback: &Fallback{Flux: true, Ignore: c.ignore}}), c.want)
		})
	}
}
