package definition

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/sources"
)

func TestAChildSaysWhenItIsReadApartFromItsParent(t *testing.T) {
	const repository = "https://git.example/deploy.git"
	at := func(location, revision string) sources.Source {
		return sources.Source{RepoURL: location, TargetRevision: revision}
	}
	for name, c := range map[string]struct {
		parent, child sources.Source
		want          string
	}{
		"a checkout":                     {at("/srv/deploy/root", ""), at(repository, "main"), repository + " at main, not from the files on this machine"},
		"a checkout, and its repository": {at("/srv/deploy/root", ""), at("file:///srv/deploy", "main"), "not from the files on this machine"},
		"a clone":                        {at("file:///srv/deploy", ""), at(repository, ""), "at HEAD, not from the files on this machine"},
		"a clone on any branch":          {at("file:///srv/deploy", ""), at("file:///srv/deploy", "main"), "at main, not from HEAD"},
		"a branch":                       {at("git@git.example:deploy.git", "fix"), at(repository, "HEAD"), "at HEAD, not from fix like its parent root"},
		"no login is shown":              {at(repository, "fix"), at("https://me:hunter2@git.example/deploy.git", ""), "from " + repository},
		"the same branch":                {at(repository, "fix"), at(repository, "fix"), ""},
		"a pinned child":                 {at(repository, "HEAD"), at(repository, "v1"), ""},
		"another repository":             {at(repository, "fix"), at("https://git.example/other.git", "main"), ""},
		"a folder":                       {at("/srv/deploy/root", ""), at("/srv/deploy/shop", ""), ""},
		"a chart":                        {at("/srv/deploy/root", ""), sources.Source{RepoURL: "https://charts.example", Chart: "web"}, ""},
	} {
		got := (&App{Sources: []sources.Source{c.child}}).ReadApartFrom(&App{Name: "root", Sources: []sources.Source{c.parent}})
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
