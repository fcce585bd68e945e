package kustomize

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/sources/internal/spec"
)

var (
	remoteHost = regexp.MustCompile(`(?i)^(file://|(?:https?|ssh)://[^/]+/|[a-z][\w.-]*@[^/:]+[:/]|github\.com[:/])(.+)`)
	// repositoryEnd finds the marks that Kustomize knows: Azure's _git, a double slash and .git.
	repositoryEnd = []*regexp.Regexp{
		regexp.MustCompile(`^(.*?_git/[^/]+)/*(.*)`),
		regexp.MustCompile(`^(.+?)//(.*)`),
		regexp.MustCompile(`^(.+?\.git)(?:/(.*))?$`),
	}
)

// parseRemote reads Kustomize's form of a remote entry. The URL of a single
// file comes back whole, as a source with no path.
func parseRemote(name string) (spec.Source, bool) {
	name = strings.TrimPrefix(name, "git::")
	address, rawQuery, _ := strings.Cut(name, "?")
	found := remoteHost.FindStringSubmatch(address)
	if found == nil {
		return spec.Source{}, false
	}
	host, rest := found[1], found[2]
	if strings.HasPrefix(strings.ToLower(host), "github.com") {
		host = "https://github.com/"
	} else if !strings.Contains(host, "://") {
		host = host[:len(host)-1] + ":"
	}
	query, _ := url.ParseQuery(rawQuery)
	source := spec.Source{RepoURL: host + rest, TargetRevision: cmp.Or(query.Get("ref"), query.Get("version"))}
	for _, end := range repositoryEnd {
		if parts := end.FindStringSubmatch(rest); parts != nil {
			source.RepoURL, source.Path = host+parts[1], parts[2]
			return source, true
		}
	}
	isFile := slices.Contains([]string{".yaml", ".yml", ".json", ".env"}, strings.ToLower(path.Ext(rest)))
	if isFile && source.TargetRevision == "" && strings.HasPrefix(name, "http") {
		return spec.Source{RepoURL: name}, true
	}
	if segments := strings.SplitN(rest, "/", 3); host != "file://" && len(segments) == 3 {
		source.RepoURL, source.Path = host+segments[0]+"/"+segments[1], segments[2]
	}
	return source, true
}
