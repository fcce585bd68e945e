package webhook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
)

// Push says which references of which repository have moved. Other events have no Refs.
type Push struct {
	// URLs are the repository's addresses.
	URLs []string
	// Refs are full names, such as refs/heads/main.
	Refs []string
	// DefaultBranch is empty when the sender does not say.
	DefaultBranch string
}

// payload is the union of all senders' formats, whose keys do not clash.
type payload struct {
	Ref        string     `json:"ref"` // GitHub, GitLab
	Repository repository `json:"repository"`
	Project    repository `json:"project"` // GitLab
	Push       struct {   // Bitbucket Cloud
		Changes []struct{ Old, New *namedRef }
	} `json:"push"`
	Changes json.RawMessage `json:"changes"` // a list from Bitbucket Server
}

type namedRef struct{ Type, Name string }

type repository struct {
	CloneURL      string `json:"clone_url"`
	SSHURL        string `json:"ssh_url"`
	HTMLURL       string `json:"html_url"`
	URL           string `json:"url"`
	GitHTTPURL    string `json:"git_http_url"`
	GitSSHURL     string `json:"git_ssh_url"`
	WebURL        string `json:"web_url"`
	DefaultBranch string `json:"default_branch"`
	Links         struct {
		HTML  link
		Clone []link
	} `json:"links"`
}

type link struct{ Href string }

func (r repository) urls() []string {
	urls := []string{r.CloneURL, r.SSHURL, r.HTMLURL, r.URL, r.GitHTTPURL, r.GitSSHURL, r.WebURL, r.Links.HTML.Href}
	for _, clone := range r.Links.Clone {
		urls = append(urls, clone.Href)
	}
	return urls
}

// Parse reads an event, as JSON or in GitHub's form encoding.
func Parse(body []byte) (Push, error) {
	if form, ok := bytes.CutPrefix(body, []byte("payload=")); ok {
		decoded, err := url.QueryUnescape(string(form))
		if err != nil {
			return Push{}, err
		}
		body = []byte(decoded)
	}
	var event payload
	if err := json.Unmarshal(body, &event); err != nil {
		return Push{}, err
	}
	empty := func(text string) bool { return text == "" }
	return Push{
		URLs:          slices.DeleteFunc(append(event.Repository.urls(), event.Project.urls()...), empty),
		Refs:          slices.DeleteFunc(event.refs(), empty),
		DefaultBranch: cmp.Or(event.Repository.DefaultBranch, event.Project.DefaultBranch),
	}, nil
}

func (p payload) refs() []string {
	refs := []string{p.Ref}
	for _, change := range p.Push.Changes {
		switch ref := cmp.Or(change.New, change.Old); {
		case ref == nil:
		case ref.Type == "tag" || ref.Type == "annotated_tag":
			refs = append(refs, "refs/tags/"+ref.Name)
		default:
			refs = append(refs, "refs/heads/"+ref.Name)
		}
	}
	var changes []struct {
		RefID string
		Ref   struct{ ID string }
	}
	_ = json.Unmarshal(p.Changes, &changes) // other events have an object here
	for _, change := range changes {
		refs = append(refs, cmp.Or(change.RefID, change.Ref.ID))
	}
	return refs
}
