package git

import "testing"

func TestPullRequestLinks(t *testing.T) {
	const (
		hub    = "/compare/prod...fix/a?expand=1"
		lab    = "/-/merge_requests/new?merge_request%5Bsource_branch%5D=fix%2Fa&merge_request%5Btarget_branch%5D=prod"
		cloud  = "/pull-requests/new?dest=prod&source=fix%2Fa"
		server = "/pull-requests?create&sourceBranch=refs%2Fheads%2Ffix%2Fa&targetBranch=refs%2Fheads%2Fprod"
	)
	for _, c := range []struct{ repository, answer, want string }{
		{"https://github.com/acme/shop.git", "", "https://github.com/acme/shop" + hub},
		{"https://ada:t0ken@github.com/acme/shop/?access_token=t0ken", "", "https://github.com/acme/shop" + hub},
		{"git@github.com:acme/shop.git", "", "https://github.com/acme/shop" + hub},
		{"ssh://git@ssh.github.com:443/acme/shop", "", "https://github.com/acme/shop" + hub},
		{"acme@acme.ghe.com:acme/shop.git", "", "https://acme.ghe.com/acme/shop" + hub},
		{"http://t0ken@github.corp.example:8080/acme/shop", "", "http://github.corp.example:8080/acme/shop" + hub},
		{"ssh://git@gitlab.corp.example:2222/acme/team/shop.git", "", "https://gitlab.corp.example/acme/team/shop" + lab},
		{"https://oauth2:t0ken@gitlab.com/acme/shop.git", "", "https://gitlab.com/acme/shop" + lab},
		{"git@bitbucket.org:acme/shop.git", "", "https://bitbucket.org/acme/shop" + cloud},
		{"https://ada@bitbucket.corp.example/scm/ops/shop.git", "", "https://bitbucket.corp.example/projects/OPS/repos/shop" + server},
		{"https://bitbucket.corp.example/git/scm/ops/shop.git", "", "https://bitbucket.corp.example/git/projects/OPS/repos/shop" + server},
		{"ssh://git@bitbucket.corp.example:7999/~ada/shop.git", "", "https://bitbucket.corp.example/users/ada/repos/shop" + server},

		{"git@git.example:acme/shop.git", "remote: Create a pull request by visiting:\nremote:   https://code.example/acme/shop/pull/new/fix/a  \n", "https://code.example/acme/shop" + hub},
		{"git@git.example:acme/shop.git", "See https://code.example/help\nhttps://ada:t0ken@code.example/lab/acme/shop/-/merge_requests/new?t=t0ken\x1b[K", "https://code.example/lab/acme/shop" + lab},
		{"git@work:acme/shop.git", "https://bitbucket.org/acme/shop/pull-requests/new?source=fix/a&t=1", "https://bitbucket.org/acme/shop" + cloud},
		{"ssh://git@git.example:7999/ops/shop.git", "https://git.example/projects/OPS/repos/shop/compare/commits?sourceBranch=refs/heads/fix/a", "https://git.example/projects/OPS/repos/shop" + server},

		{"https://git.example/acme/shop.git", "To https://ada:t0ken@git.example/acme/shop.git", ""},
		{"git@github.com-work:acme/shop.git", "", ""},
		{"https://github.com/shop", "", ""},
		{"file:///srv/github/acme/shop", "", ""},
		{"not a URL", "", ""},
	} {
		if got := (PullRequest{"fix/a", "prod"}).Link(c.repository, c.answer); got != c.want {
			t.Errorf("%s with the answer %q:\n got %s\nwant %s", c.repository, c.answer, got, c.want)
		}
	}
	if got, want := (PullRequest{Branch: "fix#1%"}).Link("git@github.com:acme/shop", ""), "https://github.com/acme/shop/compare/fix%231%25?expand=1"; got != want {
		t.Errorf("into the default branch: got %s, want %s", got, want)
	}
}
