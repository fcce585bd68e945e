package sources

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
)

func planRevert(t *testing.T, s *Store, r Request, revisions ...string) (*RevertPlan, error) {
	t.Helper()
	past, err := s.OpenPast(t.Context(), r, Earlier{Revisions: revisions})
	if err != nil {
		return nil, err
	}
	return past.PlanRevert(t.Context(), nil)
}

// revert pushes a revert and merges it. It returns the plan, and the files of the commit as Git lists them.
func revert(t *testing.T, repo *testenv.Repo, r Request, revisions ...string) (*RevertPlan, string) {
	t.Helper()
	newHome(t)
	s := newStore(t, Options{})
	planned, err := planRevert(t, s, r, revisions...)
	must(t, err)
	must(t, planned.CheckBranch(t.Context(), "back"))
	_, err = planned.Revert(t.Context(), KeepOptions{Branch: "back", Push: true})
	must(t, err)
	repo.Git("merge", "--quiet", "--ff-only", "back")
	repo.Git("fsck", "--strict")
	s.Refresh(r)
	if got := values(get(t, s, r)); got != values(planned.After) {
		t.Errorf("the merged branch renders %q, and the plan said %q", got, values(planned.After))
	}
	return planned, strings.Join(strings.Fields(repo.Git("show", "--name-status", "--no-renames", "--format=")), " ")
}

func resources(names ...string) string { return "resources: [" + strings.Join(names, ", ") + "]\n" }

const valueChart = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {value: '{{ .Values.value }}{{ .Files.Get \"note\" }}'}\n"

func TestRevertTakesBackAnAppsOwnFiles(t *testing.T) {
	chart := map[string]string{"app/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n", "app/templates/a.yaml": valueChart,
		"app/prod.yaml": "value: one", "app/staging.yaml": "value: one", "app/note": "!"}
	for name, c := range map[string]struct {
		then, now          map[string]string
		source             Source
		files, left, value string
		broken             bool
	}{
		"files that were changed, added and deleted, and no other app's": {
			then:  map[string]string{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "2"), "app/README.md": "1", "other/a.yaml": "1"},
			now:   map[string]string{"app/a.yaml": configMap("a", "3"), "app/b.yaml": "", "app/c.yaml": configMap("c", "4"), "app/README.md": "2", "other/a.yaml": "2"},
			files: "M app/a.yaml A app/b.yaml D app/c.yaml", value: "1 2",
		},
		"a head that does not render": {
			then:  map[string]string{"app/z.yaml": configMap("z", "1")},
			now:   map[string]string{"app/a.yaml": "{", "app/b.yaml": "{", "app/c.yaml": configMap("c", "2")},
			files: "D app/a.yaml D app/b.yaml D app/c.yaml", value: "1", broken: true,
		},
		"a folder that is gone": {
			then: map[string]string{"app/a.yaml": configMap("a", "1"), "app.txt": "x"}, now: map[string]string{"app/a.yaml": ""},
			files: "A app/a.yaml", value: "1", broken: true,
		},
		"a base, but none that was taken up since": {
			then: map[string]string{"app/kustomization.yaml": resources("../base"), "base/kustomization.yaml": resources("a.yaml"), "base/a.yaml": configMap("a", "1")},
			now: map[string]string{"app/kustomization.yaml": resources("../base", "../extra"), "base/kustomization.yaml": resources("a.yaml", "new/b.yaml"),
				"base/new/b.yaml": configMap("b", "2"), "extra/kustomization.yaml": resources("c.yaml"), "extra/c.yaml": configMap("c", "3")},
			files: "M app/kustomization.yaml M base/kustomization.yaml D base/new/b.yaml", left: "extra/c.yaml extra/kustomization.yaml", value: "1",
		},
		"a chart's files, but not another environment's values": {
			then: chart, now: map[string]string{"app/prod.yaml": "value: two", "app/staging.yaml": "value: two", "app/note": "?"},
			source: Source{Helm: &Helm{ValueFiles: []string{"prod.yaml"}}},
			files:  "M app/note M app/prod.yaml", left: "app/staging.yaml", value: "one!",
		},
	} {
		t.Run(name, func(t *testing.T) {
			repo := testenv.NewRepo(t)
			good := commitAs(repo, "ana", c.then)
			commitAs(repo, "bob", c.now)
			c.source.RepoURL, c.source.Path = repo.URL, "app"
			planned, files := revert(t, repo, request(c.source), good[:7])
			if files != c.files || strings.Join(planned.Left, " ") != c.left || (planned.Broken != nil) != c.broken {
				t.Errorf("it changes %q and leaves %q; today's render: %v", files, planned.Left, planned.Broken)
			}
			if values(planned.After) != c.value || values(planned.Earlier) != c.value || len(planned.Undone) != 1 || planned.Undone[0].Author != "bob" {
				t.Errorf("it renders %q for %q, and undoes %+v", values(planned.After), values(planned.Earlier), planned.Undone)
			}
		})
	}
}

// linksAndModes has two commits, between which files, folders and symlinks have changed places.
func linksAndModes(t *testing.T) (repo *testenv.Repo, good string) {
	repo = testenv.NewRepo(t)
	repo.Write("app/kustomization.yaml", resources("link.yaml", "mode.yaml", "file", "dir/a.yaml"))
	for _, name := range []string{"real.yaml", "mode.yaml", "file", "dir/a.yaml"} {
		repo.Write("app/"+name, configMap(name[:3], name[:3]))
	}
	must(t, os.Symlink("real.yaml", repo.Dir+"/app/link.yaml"))
	must(t, os.Chmod(repo.Dir+"/app/mode.yaml", 0o755))
	good = repo.Commit("Good")
	for _, name := range []string{"link.yaml", "file", "dir"} {
		must(t, os.RemoveAll(repo.Dir+"/app/"+name))
	}
	must(t, os.Chmod(repo.Dir+"/app/mode.yaml", 0o644))
	commitAs(repo, "bob", map[string]string{"app/link.yaml": "real.yaml", "app/file/unread.txt": "x", "app/dir": "x", "app/real.yaml": configMap("rea", "2")})
	return repo, good
}

func TestRevertRestoresSymlinksAndModes(t *testing.T) {
	repo, good := linksAndModes(t)
	revert(t, repo, at(repo.URL, "main"), good)
	if rest := repo.Git("diff", "--raw", good, "HEAD"); rest != "" {
		t.Errorf("the branch still differs:\n%s", rest)
	}

	repo, good = linksAndModes(t)
	s := newStore(t, Options{})
	repo.Write("app/file/mine.txt", "not committed")
	if _, err := planRevert(t, s, bare(repo.Dir+"/app"), good); err == nil || !strings.Contains(err.Error(), "uncommitted") {
		t.Fatalf("with an untracked file in the way, got %v", err)
	}
	repo.Remove("app/file/mine.txt")
	planned, err := planRevert(t, s, bare(repo.Dir+"/app"), good)
	must(t, err)
	_, err = planned.Revert(t.Context(), KeepOptions{})
	must(t, err)
	repo.Commit("Back")
	if rest := repo.Git("diff", "--raw", good, "HEAD"); rest != "" {
		t.Errorf("the work tree still differs:\n%s", rest)
	}
}

func TestRevertInAWorkTreeLosesNoEdit(t *testing.T) {
	repo, s := testenv.NewRepo(t), newStore(t, Options{})
	good := commitAs(repo, "ana", map[string]string{"app/a.yaml": configMap("a", "1"), "app/b.yaml": configMap("b", "2")})
	commitAs(repo, "bob", map[string]string{"app/a.yaml": configMap("a", "bad")})
	app := bare(repo.Dir + "/app")

	repo.Write("app/a.yaml", configMap("a", "mine"))
	if _, err := planRevert(t, s, app, good); err == nil || !strings.Contains(err.Error(), "uncommitted changes of "+filepath.Join(repo.Dir, "app/a.yaml")) {
		t.Fatalf("got %v", err)
	}
	repo.Git("restore", ".")
	repo.Write("app/b.yaml", configMap("b", "mine"))
	repo.Write("app/c.yaml", configMap("c", "new"))
	must(t, os.Chmod(repo.Dir+"/app/a.yaml", 0o600))
	planned, err := planRevert(t, s, app, good)
	must(t, err)
	if len(planned.Uncommitted) != 2 || values(planned.After) != "1 mine new" || values(planned.Earlier) != "1 2" {
		t.Errorf("it renders %q for %q, with the edits of %q", values(planned.After), values(planned.Earlier), planned.Uncommitted)
	}
	repo.Write("app/a.yaml", configMap("a", "late"))
	if _, err := planned.Revert(t.Context(), KeepOptions{}); err == nil || !strings.Contains(repo.Read("app/a.yaml"), "late") {
		t.Fatalf("after an edit since the preview, got %v", err)
	}
	repo.Write("app/a.yaml", configMap("a", "bad"))
	_, err = planned.Revert(t.Context(), KeepOptions{})
	must(t, err)
	wantValues(t, s, app, "1 mine new")
	if info, _ := os.Stat(repo.Dir + "/app/a.yaml"); info.Mode() != 0o600 {
		t.Errorf("the file has the mode %v", info.Mode())
	}
	if again, err := planRevert(t, s, app, good); err != nil || len(again.Files) > 0 {
		t.Errorf("a second revert gives %+v, %v", again, err)
	}
}

func TestRevertOfSeveralSources(t *testing.T) {
	charts, settings := testenv.NewRepo(t), testenv.NewRepo(t)
	oldChart := commitAs(charts, "ana", map[string]string{"app/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n", "app/templates/a.yaml": valueChart, "app/note": "!"})
	oldValues := commitAs(settings, "ana", map[string]string{"prod.yaml": "value: one", "staging.yaml": "value: one"})
	commitAs(charts, "bob", map[string]string{"app/note": "?"})
	commitAs(settings, "bob", map[string]string{"prod.yaml": "value: two", "staging.yaml": "value: two"})
	app := request(Source{RepoURL: charts.URL, Path: "app", Helm: &Helm{ValueFiles: []string{"$values/prod.yaml"}}}, Source{RepoURL: settings.URL, Ref: "values"})

	both, err := planRevert(t, newStore(t, Options{}), app, oldChart, oldValues)
	if err != nil || len(both.Files) != 2 || values(both.After) != "one!" {
		t.Fatalf("with a revision for each, got %+v, %v", both, err)
	}
	if planned, files := revert(t, settings, app, oldValues); files != "M prod.yaml" || values(planned.After) != "one?" {
		t.Errorf("with one revision it changes %q, and renders %q", files, values(planned.After))
	}
}

func TestRevertNamesWhatElseItReaches(t *testing.T) {
	repo, s := testenv.NewRepo(t), newStore(t, Options{})
	files := map[string]string{"base/kustomization.yaml": resources("a.yaml"), "base/a.yaml": configMap("a", "1"), "alone/a.yaml": configMap("a", "1")}
	for _, name := range []string{"app", "staging", "far"} {
		files[name+"/kustomization.yaml"] = resources("../base")
	}
	files["pinned/kustomization.yaml"] = resources("../base") + "patches: [{patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {value: x}}'}]\n"
	good := commitAs(repo, "ana", files)
	commitAs(repo, "bob", map[string]string{"base/a.yaml": configMap("a", "2")})
	planned, err := planRevert(t, s, at(repo.URL, "main"), good)
	must(t, err)
	reach, overlays, err := planned.Reach(t.Context(), []Request{
		request(Source{RepoURL: repo.URL, Path: "staging"}), request(Source{RepoURL: repo.URL, Path: "pinned"}), request(Source{RepoURL: repo.URL, Path: "alone"}),
		request(Source{RepoURL: repo.URL, Path: "staging", TargetRevision: good}), request(Source{RepoURL: repo.URL, Path: "moved"}),
	})
	if got := fmt.Sprint(reach, overlays, err, planned.Files[0].Outside); got != "[{true <nil>} {false <nil>} {false <nil>} {false <nil>} {false <nil>}] [far] <nil> true" {
		t.Errorf("got %s", got)
	}
}

func TestTheRevisionOfARevert(t *testing.T) {
	repo, s := testenv.NewRepo(t), newStore(t, Options{})
	first := commitValue(repo, "one")
	repo.Git("tag", "v1")
	repo.Git("switch", "--quiet", "--create", "feature")
	merged := commitValue(repo, "two")
	repo.Git("switch", "--quiet", "--create", "unmerged")
	foreign := commitValue(repo, "three")
	repo.Git("switch", "--quiet", "main")
	neighbour := commitAs(repo, "bob", map[string]string{"other.txt": "x"})
	repo.Git("merge", "--quiet", "--no-edit", "feature")
	for _, c := range []struct {
		revision string
		before   bool
		want     string
	}{
		{"v1", false, first}, {merged[:8], true, neighbour}, {neighbour, true, first}, {first, true, "first commit"},
		{foreign, false, "not in the tracked history"}, {"unmerged", false, "not in the tracked history"}, {"nonsense", false, "not a commit hash"},
		{"", false, "give one revision"},
	} {
		past, err := s.OpenPast(t.Context(), at(repo.URL, "main"), Earlier{Revisions: []string{c.revision}, Before: c.before})
		if err == nil && past.Revision != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q (before: %t) gives %+v, %v; want %s", c.revision, c.before, past, err, c.want)
		}
	}
	past, err := s.OpenPast(t.Context(), at(repo.URL, "v1"), Earlier{Revisions: []string{first}})
	if must(t, err); fmt.Sprint(past.Unfollowed()) != "[v1]" {
		t.Error("a tag counts as a branch")
	}
}

func TestRevertOfAValuesFileThatAFlagNames(t *testing.T) {
	repo, s := testenv.NewRepo(t), newStore(t, Options{})
	good := commitAs(repo, "ana", map[string]string{"app/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n", "app/templates/a.yaml": valueChart, "prod.yaml": "value: one"})
	commitAs(repo, "bob", map[string]string{"prod.yaml": "value: two"})
	app := request(Source{RepoURL: repo.Dir + "/app", Fallback: &Fallback{ValueFiles: []string{repo.Dir + "/prod.yaml"}}})
	planned, err := planRevert(t, s, app, good)
	if must(t, err); values(planned.Now) != "two" || values(planned.Earlier) != "one" || values(planned.After) != "one" {
		t.Errorf("it renders %q, then %q, and afterwards %q", values(planned.Now), values(planned.Earlier), values(planned.After))
	}
	_, err = planned.Revert(t.Context(), KeepOptions{})
	must(t, err)
	wantValues(t, s, app, "one")
}

func TestRevertRestoresASealedFileAsItWas(t *testing.T) {
	sealed := func(data string) string {
		return "value: ENC[AES256_GCM,data:" + data + ",iv:AAAA,tag:AAAA,type:str]\nsops: {version: 3.9.0, mac: 'ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]'}\n"
	}
	repo := testenv.NewRepo(t)
	good := commitAs(repo, "ana", map[string]string{"app/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n", "app/templates/a.yaml": valueChart, "app/secrets.yaml": sealed("AAAA")})
	// Both give the same stand-in.
	commitAs(repo, "bob", map[string]string{"app/secrets.yaml": sealed("BBBB")})
	planned, _ := revert(t, repo, request(Source{RepoURL: repo.URL, Path: "app", Helm: &Helm{ValueFiles: []string{"secrets.yaml"}}}), good)
	if repo.Read("app/secrets.yaml") != sealed("AAAA") || len(planned.After.Sealed) != 1 {
		t.Errorf("the file is %s, and the sealed ones are %q", repo.Read("app/secrets.yaml"), planned.After.Sealed)
	}
}

func TestAWatchReportsARevertToARevisionThatWasRenderedLast(t *testing.T) {
	repo, s := testenv.NewRepo(t), newStore(t, Options{Interval: 50 * time.Millisecond})
	good := commitValue(repo, "good")
	commitValue(repo, "bad")
	app := at(repo.URL, "main")
	wantValues(t, s, app, "bad")
	earlier := app
	earlier.Pins = []string{good}
	wantValues(t, s, earlier, "good")
	watching := follow(t, s, app)
	commitValue(repo, "good")
	watching.sees("good")
}

func TestAPushGivesTheLinkThatTheServerHasAnswered(t *testing.T) {
	newHome(t)
	repo, s := repoWith(t, "one"), newStore(t, Options{})
	hook := repo.Dir + "/.git/hooks/post-receive"
	write(t, hook, "#!/bin/sh\necho 'To create a merge request, visit:'\necho '  https://code.example/acme/shop/-/merge_requests/new?x'\n")
	must(t, os.Chmod(hook, 0o700))
	address := strings.Replace(serveForPushes(t, repo), "://", "://me:"+token+"@", 1)
	result, err := s.Keep(t.Context(), planValue(t, s, at(address, "main"), "two"), KeepOptions{Branch: "fix", Push: true})
	must(t, err)
	want := "https://code.example/acme/shop/-/merge_requests/new?merge_request%5Bsource_branch%5D=fix&merge_request%5Btarget_branch%5D=main"
	if got := result.Commits[0].PullRequest; got != want {
		t.Errorf("got %q", got)
	}
}
