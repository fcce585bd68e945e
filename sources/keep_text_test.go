package sources

import (
	"strings"
	"testing"
)

func TestKeepAValueWithAnAnchor(t *testing.T) {
	const manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  first: &same one\n  second: *same\n"
	first, second := handEdit{"ConfigMap", "data.first", "two"}, handEdit{"ConfigMap", "data.second", "two"}
	for name, c := range map[string]struct {
		edits []handEdit
		want  string
	}{
		"the aliases follow if they have changed too": {[]handEdit{first, second}, "-  first: &same one\n+  first: &same two"},
		"the aliases keep their value otherwise":      {[]handEdit{first}, "-  first: &same one\n-  second: *same\n+  first: &same two\n+  second: one"},
		"the anchor may go":                           {[]handEdit{{"ConfigMap", "data.first", nil}}, "-  first: &same one\n-  second: *same\n+  second: one"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir() + "/app"
			write(t, dir+"/a.yaml", manifest)
			wantRoundTrip(t, bare(dir), "app/a.yaml\n"+c.want, c.edits...)
		})
	}
}

func TestKeepCommitsNothingThatATerminalActsOn(t *testing.T) {
	newHome(t)
	repo, s := repoWith(t, "one"), newStore(t, Options{})
	repo.Write("app/settings.yaml", configMap(`"r\e]0;title\a\nSigned-off-by: x"`, "one"))
	repo.Commit("Rename")
	kept := planValue(t, s, at(repo.URL, "main"), "two")
	for want, options := range map[string]KeepOptions{
		`- ConfigMap/r\x1b]0;title\x07\nSigned-off-by: x data.value`: {Branch: "names"},
		"why\\x1b[2J\n\nmore":             {Branch: "message", Message: "why\x1b[2J\r\n\r\nmore"},
		`A\x1b[31m <a\u009b@example.com>`: {Branch: "author", Author: "A\x1b[31m <a\u009b@example.com>"},
	} {
		options.Push = true
		_, err := s.Keep(t.Context(), kept, options)
		must(t, err)
		if got := repo.Git("cat-file", "commit", options.Branch); !strings.Contains(got, want) || strings.ContainsAny(got, "\x1b\a\r\u009b") {
			t.Errorf("the commit is %q, want %q in it", got, want)
		}
	}
	for _, branch := range []string{"a\x1b[2J", "a\u009b2J", "a\u202eb"} {
		if _, err := s.Keep(t.Context(), kept, KeepOptions{Branch: branch}); err == nil || !strings.Contains(err.Error(), "not a valid branch name") {
			t.Errorf("the branch %q gives %v", branch, err)
		}
	}
}
