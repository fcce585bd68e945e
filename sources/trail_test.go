package sources

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
)

func commitAs(repo *testenv.Repo, author string, files map[string]string) string {
	for name, content := range files {
		if content == "" {
			repo.Remove(name)
		} else {
			repo.Write(name, content)
		}
	}
	repo.Git("add", "--all")
	repo.Git("commit", "--quiet", "--author", author+" <a@example.com>", "--message", "By "+author)
	return repo.Git("rev-parse", "HEAD")
}

// authorsOf renders, whether that succeeds or not, and then lists the authors of the app's commits.
func authorsOf(t *testing.T, s *Store, sources ...Source) (authors string, gaps []string) {
	t.Helper()
	_, _ = try(t, s, request(sources...))
	commits, gaps := s.Trail(request(sources...)).Commits(t.Context(), time.Time{})
	var names []string
	for _, commit := range commits {
		names = append(names, commit.Author)
	}
	return strings.Join(names, " "), gaps
}

func monorepo(t *testing.T) *testenv.Repo {
	repo := testenv.NewRepo(t)
	commitAs(repo, "first", map[string]string{
		"base/kustomization.yaml":    "resources: [map.yaml]\n",
		"base/map.yaml":              configMap("base", "1"),
		"prod/kustomization.yaml":    "resources: [../base, extra.yaml]\n",
		"prod/extra.yaml":            configMap("extra", "1"),
		"staging/kustomization.yaml": "resources: [../base]\n",
		"plain/a.yaml":               configMap("a", "1"),
		"plain/b.yaml":               configMap("b", "1"),
		"plain/below/c.yaml":         configMap("c", "1"),
		"chart/Chart.yaml":           "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
		"chart/.helmignore":          "*.md\n",
		"chart/templates/map.yaml":   configMap("chart", "{{ .Values.value }}"),
		"values/prod.yaml":           "value: one\n",
		"values/staging.yaml":        "value: one\n",
	})
	return repo
}

func TestACommitBelongsToTheAppsThatReadItsFiles(t *testing.T) {
	t.Parallel()
	repo, s := monorepo(t), newStore(t, Options{})
	for _, commit := range []struct {
		author string
		files  map[string]string
	}{
		{"base", map[string]string{"base/map.yaml": configMap("base", "2")}},
		{"staging", map[string]string{"staging/kustomization.yaml": "resources: [../base]\nnamePrefix: s-\n"}},
		{"extra", map[string]string{"prod/extra.yaml": configMap("extra", "2")}},
		{"dropper", map[string]string{"prod/extra.yaml": "", "prod/kustomization.yaml": "resources: [../base]\n"}},
		{"writer", map[string]string{"README.md": "x", "prod/README.md": "x", "plain/README.md": "x", "chart/README.md": "x", "prod/unused.yaml": "a: b"}},
		{"tidier", map[string]string{"plain/README.md": "", "prod/unused.yaml": ""}},
		{"adder", map[string]string{"plain/d.yaml": configMap("d", "1")}},
		{"deleter", map[string]string{"plain/b.yaml": ""}},
		{"below", map[string]string{"plain/below": ""}},
		{"values", map[string]string{"values/prod.yaml": "value: two\n"}},
		{"others", map[string]string{"values/staging.yaml": "value: two\n"}},
		{"founder", map[string]string{"late/kustomization.yaml": "resources: [../base]\n"}},
	} {
		commitAs(repo, commit.author, commit.files)
	}
	for _, test := range []struct {
		name    string
		sources []Source
		want    string
	}{
		{"an overlay has its base and a file that it has dropped", []Source{{Path: "prod"}}, "dropper extra base first"},
		{"its sibling", []Source{{Path: "staging"}}, "staging base first"},
		{"a new overlay lacks the base's earlier commits", []Source{{Path: "late"}}, "founder"},
		{"a folder has added and deleted manifests", []Source{{Path: "plain"}}, "deleter adder first"},
		{"with recurse also a deleted subfolder", []Source{{Path: "plain", Directory: &Directory{Recurse: true}}}, "below deleter adder first"},
		{"a glob leaves the folder's other files out", []Source{{Path: "plain", Directory: &Directory{Include: "a.yaml"}}}, "first"},
		{"a values file outside the chart", []Source{{Path: "chart", Helm: &Helm{ValueFiles: []string{"../values/prod.yaml"}}}}, "values first"},
		{"a values file of another source", []Source{{Path: "chart", Helm: &Helm{ValueFiles: []string{"$v/values/prod.yaml"}}}, {Ref: "v"}}, "values first"},
		{"a folder that has been deleted", []Source{{Path: "plain/below"}}, "below first"},
	} {
		for kind, url := range map[string]string{"Git": repo.URL, "work tree": repo.Dir} {
			t.Run(test.name+", "+kind, func(t *testing.T) {
				sources := slices.Clone(test.sources)
				for i := range sources {
					sources[i].RepoURL = url
				}
				if got, _ := authorsOf(t, s, sources...); got != test.want {
					t.Errorf("got %q, want %q", got, test.want)
				}
			})
		}
	}
	if last := get(t, s, request(Source{RepoURL: repo.URL, Path: "prod"})).LastChange; last == nil || last.Author != "dropper" {
		t.Errorf("the last change is %v", last)
	}
}

func TestTheCommitThatBreaksARenderIsFound(t *testing.T) {
	t.Parallel()
	for name, files := range map[string]map[string]string{
		"a broken base":  {"base/map.yaml": "a: [\n"},
		"a deleted file": {"base/map.yaml": ""},
		"a deleted base": {"base": ""},
	} {
		repo := monorepo(t)
		source, watching := Source{RepoURL: repo.URL, Path: "prod"}, newStore(t, Options{Interval: time.Millisecond})
		get(t, watching, request(source))
		commitAs(repo, "breaker", files)
		commitAs(repo, "staging", map[string]string{"staging/kustomization.yaml": "resources: []\n"})
		for when, s := range map[string]*Store{"before": watching, "after": newStore(t, Options{})} {
			if got, _ := authorsOf(t, s, source); got != "breaker first" {
				t.Errorf("%s, opened %s the commit: got %q", name, when, got)
			}
		}
	}
}

func TestAMergeGivesItsAuthorsAndItsOwnTime(t *testing.T) {
	repo, s := monorepo(t), newStore(t, Options{})
	at := func(hours int) time.Time {
		when := time.Now().Add(time.Duration(hours) * time.Hour).Truncate(time.Second)
		t.Setenv("GIT_COMMITTER_DATE", fmt.Sprint(when.Unix(), " +0000"))
		return when
	}
	at(1)
	repo.Git("switch", "--quiet", "--create", "topic")
	commitAs(repo, "ann", map[string]string{"plain/a.yaml": configMap("a", "2")})
	commitAs(repo, "elsewhere", map[string]string{"values/prod.yaml": "value: two\n"})
	commitAs(repo, "tried", map[string]string{"plain/e.yaml": configMap("e", "1")})
	commitAs(repo, "undid", map[string]string{"plain/e.yaml": ""})
	repo.Git("switch", "--quiet", "main")
	commitAs(repo, "bob", map[string]string{"plain/b.yaml": configMap("b", "2")})
	repo.Git("switch", "--quiet", "topic")
	repo.Git("merge", "--quiet", "--no-edit", "main")
	repo.Git("switch", "--quiet", "main")
	merged := at(5)
	repo.Git("merge", "--quiet", "--no-ff", "--no-edit", "topic")

	source := Source{RepoURL: repo.URL, Path: "plain"}
	if got, gaps := authorsOf(t, s, source); got != "ann bob first" || gaps != nil {
		t.Errorf("got %q, with gaps %q", got, gaps)
	}
	commits, _ := s.Trail(request(source)).Commits(t.Context(), merged.Add(-time.Minute))
	if len(commits) != 1 || !commits[0].Time.Equal(merged) || !slices.Equal(commits[0].Files, []string{"plain/a.yaml"}) {
		t.Errorf("since the merge: %+v", commits)
	}
}

func TestTheOldestCommitOfAShallowCloneIsNotBlamed(t *testing.T) {
	t.Parallel()
	repo, clone := monorepo(t), filepath.Join(t.TempDir(), "clone")
	commitAs(repo, "elsewhere", map[string]string{"README.md": "x"})
	commitAs(repo, "ann", map[string]string{"plain/a.yaml": configMap("a", "2")})
	repo.Git("clone", "--quiet", "--depth=2", repo.URL, clone)
	got, gaps := authorsOf(t, newStore(t, Options{}), Source{RepoURL: filepath.Join(clone, "plain")})
	if got != "ann" || !strings.Contains(strings.Join(gaps, " "), "shallow") {
		t.Errorf("got %q, with gaps %q", got, gaps)
	}
}

func TestATrailRendersBothSidesOfACommit(t *testing.T) {
	t.Parallel()
	repo, s := monorepo(t), newStore(t, Options{})
	commitAs(repo, "ann", map[string]string{"values/prod.yaml": "value: two\n"})
	commitAs(repo, "bob", map[string]string{"values/prod.yaml": "value: three\n"})
	helm := &Helm{ValueFiles: []string{"$v/values/prod.yaml"}}
	for _, r := range []Request{
		request(Source{RepoURL: repo.URL, Path: "chart", Helm: helm}, Source{RepoURL: repo.URL, Ref: "v"}),
		request(Source{RepoURL: filepath.Join(repo.Dir, "chart"), Helm: &Helm{ValueFiles: []string{"../values/prod.yaml"}}}),
	} {
		now, trail := get(t, s, r), s.Trail(r)
		commits, _ := trail.Commits(t.Context(), time.Time{})
		var got []string
		for _, commit := range commits[1:] {
			for _, revision := range []string{commit.Hash, commit.Parent} {
				rendered, err := trail.Render(t.Context(), commit, revision)
				must(t, err)
				got = append(got, values(rendered))
			}
		}
		if !slices.Equal(got, []string{"two", "one", "one", ""}) {
			t.Errorf("got %q", got)
		}
		if get(t, s, r).Objects[0] != now.Objects[0] {
			t.Error("the app's own render has been dropped")
		}
	}
}
