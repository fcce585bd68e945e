package text

import "testing"

func TestNearestFindsOnlyCloseWords(t *testing.T) {
	candidates := []string{"replicas", "selector", "name", "Deployment"}
	for word, want := range map[string]string{
		"replcias": "replicas", "naem": "name", "deployments": "Deployment", "strategy": "", "": "",
	} {
		if got := Nearest(word, candidates); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
