package git

import (
	"net/url"
	"regexp"
	"strings"
)

// PullRequest asks for a branch to be merged into another. An empty Base is the default branch.
type PullRequest struct{ Branch, Base string }

// forge is a kind of server that has pull requests.
type forge int

const (
	gitHub forge = iota + 1
	gitLab
	bitbucketCloud
	bitbucketServer
)

// answers match the links with which servers answer the push of a new branch. The group is the repository's page.
var answers = []struct {
	forge forge
	path  *regexp.Regexp
}{
	{bitbucketServer, regexp.MustCompile(`^(.*/(?:projects|users)/[^/]+/repos/[^/]+)/(?:pull-requests|compare/commits)$`)},
	{bitbucketCloud, regexp.MustCompile(`^(.+)/pull-requests/new$`)},
	{gitLab, regexp.MustCompile(`^(.+?)(?:/-)?/merge_requests/new$`)},
	{gitHub, regexp.MustCompile(`^(.+?)/pull/new/.`)},
}

var (
	webLink = regexp.MustCompile(`https?://[[:graph:]]+`)
	// publicName leaves out the aliases of an SSH configuration, such as github.com-work, which no browser can open.
	publicName = regexp.MustCompile(`^([a-z0-9-]+\.)+[a-z]+$`)
)

// Link gives the page that opens the pull request, or "" if the kind of server is not known. answer is what the server has said
// to the push, and may be empty. Only a scheme, a host and a path are taken from either text, so the link has no credentials.
func (p PullRequest) Link(repository, answer string) string {
	for _, written := range webLink.FindAllString(answer, -1) {
		link, err := url.Parse(written)
		if err != nil || link.Host == "" {
			continue
		}
		for _, known := range answers {
			if found := known.path.FindStringSubmatch(link.Path); found != nil {
				return p.on(known.forge, url.URL{Scheme: link.Scheme, Host: link.Host, Path: found[1]})
			}
		}
	}
	at, err := parseAddress(strings.TrimSpace(repository))
	if err != nil || at.local() {
		return ""
	}
	return p.on(pageOf(at))
}

// pageOf goes by the host's name.
func pageOf(at address) (forge, url.URL) {
	host, name := strings.ToLower(at.Hostname()), strings.TrimSuffix(strings.Trim(at.Path, "/"), ".git")
	page := url.URL{Scheme: at.Scheme, Host: at.Host, Path: "/" + name}
	if !strings.HasPrefix(at.Scheme, "http") {
		if !publicName.MatchString(host) {
			return 0, page
		}
		host = strings.TrimPrefix(strings.TrimPrefix(host, "altssh."), "ssh.")
		page.Scheme, page.Host = "https", host
	}
	switch parts := strings.Split(name, "/"); {
	case len(parts) < 2:
	case strings.Contains(host, "github"), strings.HasSuffix(host, ".ghe.com"):
		return gitHub, page
	case strings.Contains(host, "gitlab"):
		return gitLab, page
	case host == "bitbucket.org":
		return bitbucketCloud, page
	case strings.Contains(host, "bitbucket"):
		// It clones [PREFIX/scm/]PROJECT/NAME, where the project of a person is ~NAME.
		last := len(parts) - 1
		owner := "projects/" + strings.ToUpper(parts[last-1])
		if person, is := strings.CutPrefix(parts[last-1], "~"); is {
			owner = "users/" + person
		}
		page.Path = "/"
		return bitbucketServer, *page.JoinPath(append(parts[:max(last-2, 0)], owner, "repos", parts[last])...)
	}
	return 0, page
}

func (p PullRequest) on(kind forge, page url.URL) string {
	query := func(branchKey, baseKey, prefix string) string {
		values := url.Values{branchKey: {prefix + p.Branch}}
		if p.Base != "" {
			values.Set(baseKey, prefix+p.Base)
		}
		return values.Encode()
	}
	switch kind {
	case gitHub:
		page.Path, page.RawQuery = page.Path+"/compare/"+strings.TrimPrefix(p.Base+"..."+p.Branch, "..."), "expand=1"
	case gitLab:
		page.Path, page.RawQuery = page.Path+"/-/merge_requests/new", query("merge_request[source_branch]", "merge_request[target_branch]", "")
	case bitbucketCloud:
		page.Path, page.RawQuery = page.Path+"/pull-requests/new", query("source", "dest", "")
	case bitbucketServer:
		page.Path, page.RawQuery = page.Path+"/pull-requests", "create&"+query("sourceBranch", "targetBranch", branches)
	default:
		return ""
	}
	return page.String()
}
