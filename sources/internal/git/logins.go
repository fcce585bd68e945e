package git

import (
	"cmp"
	"context"
	"iter"
	"net/url"
	"os"
	"strings"

	"github.com/reconsole/reconsole/sources/internal/remote"
)

func loginRemedy(a address) string {
	if a.Scheme == "ssh" {
		return "Load a key that may read the repository with ssh-add, or name it as IdentityFile in ~/.ssh/config."
	}
	return "Store a token for " + a.Hostname() + " in a Git credential helper, ~/.git-credentials or ~/.netrc."
}

// storedLogins yields the logins that the user keeps for exactly this server.
func storedLogins(ctx context.Context, env remote.Env, server url.URL, named *url.Userinfo) iter.Seq[*url.Userinfo] {
	return func(yield func(*url.Userinfo) bool) {
		tried := map[string]bool{}
		for _, find := range []func(*url.URL) *url.Userinfo{
			func(server *url.URL) *url.Userinfo { return helperLogin(ctx, env, server, named) },
			credentialsFileLogin, remote.Netrc, tokenLogin,
		} {
			login := find(&server)
			if login == nil || tried[login.String()] {
				continue
			}
			if tried[login.String()] = true; !yield(login) {
				return
			}
		}
	}
}

func tokenLogin(server *url.URL) *url.Userinfo {
	token := ""
	switch server.Scheme + "://" + strings.ToLower(server.Host) {
	case "https://github.com":
		token = cmp.Or(os.Getenv("GH_TOKEN"), os.Getenv("GITHUB_TOKEN"))
	case "https://gitlab.com":
		token = os.Getenv("GITLAB_TOKEN")
	}
	if token == "" {
		return nil
	}
	return url.UserPassword("oauth2", token)
}

// credentialsFileLogin reads the file of git's "store" helper, for machines without git.
func credentialsFileLogin(server *url.URL) *url.Userinfo {
	content, _ := os.ReadFile(remote.Home(".git-credentials"))
	for line := range strings.Lines(string(content)) {
		stored, err := url.Parse(strings.TrimSpace(line))
		if err != nil || stored.User == nil || !remote.SameServer(stored, server) {
			continue
		}
		if name := strings.Trim(stored.Path, "/"); name == "" || name == strings.Trim(server.Path, "/") {
			return stored.User
		}
	}
	return nil
}

func helperLogin(ctx context.Context, env remote.Env, server *url.URL, named *url.Userinfo) *url.Userinfo {
	question := []string{"protocol=" + server.Scheme, "host=" + server.Host, "path=" + strings.TrimPrefix(server.Path, "/")}
	if _, hasPassword := named.Password(); named.Username() != "" && !hasPassword {
		question = append(question, "username="+named.Username())
	}
	// A line break in a URL could otherwise ask for another host's login.
	if strings.ContainsAny(strings.Join(question, ""), "\r\n\x00") {
		return nil
	}
	output, err := program{env: env, input: strings.Join(question, "\n") + "\n\n"}.run(ctx, "credential", "fill")
	if err != nil {
		return nil
	}
	answer := map[string]string{}
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		answer[key] = value
	}
	return url.UserPassword(answer["username"], answer["password"])
}
