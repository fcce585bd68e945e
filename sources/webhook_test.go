package sources

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv/servers"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/webhook"
)

func signature(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}

func post(handler http.Handler, header, value, body string) *httptest.ResponseRecorder {
	r, reply := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set(header, value)
	handler.ServeHTTP(reply, r)
	return reply
}

func postSigned(handler http.Handler, body string) *httptest.ResponseRecorder {
	return post(handler, "X-Hub-Signature-256", signature(token, body), body)
}

func gitHubPush(url, ref string) string {
	return fmt.Sprintf(`{"ref":%q,"repository":{"clone_url":%q,"default_branch":"main"}}`, ref, url)
}

// senders gives each host's header, and its event for a push to main of the repository NAME.
var senders = map[string][2]string{
	"GitHub":           {"X-Hub-Signature-256", gitHubPush("https://127.0.0.1/NAME.git", "refs/heads/main")},
	"GitLab":           {"X-Gitlab-Token", `{"object_kind":"push","ref":"refs/heads/main","project":{"git_ssh_url":"git@127.0.0.1:NAME.git","default_branch":"main"}}`},
	"Bitbucket Cloud":  {"X-Hub-Signature", `{"push":{"changes":[{"old":null,"new":{"type":"branch","name":"main"}}]},"repository":{"links":{"html":{"href":"https://127.0.0.1/NAME"}}}}`},
	"Bitbucket Server": {"X-Hub-Signature", `{"changes":[{"ref":{"id":"refs/heads/main"},"refId":"refs/heads/main"}],"repository":{"links":{"self":[{"href":"x"}],"clone":[{"href":"ssh://git@127.0.0.1:7999/NAME.git"}]}}}`},
}

func TestWebhook(t *testing.T) {
	repo := repoWith(t, "one")
	repo.Git("branch", "stable")
	server, s := servers.NewGit(t, repo.Dir), newStore(t, Options{})
	handler, r := s.Webhook(token), at(withLogin(server.URL, "x"), "")
	f := follow(t, s, r)
	wantValues(t, s, r, "one")
	wantValues(t, s, at(server.URL, "stable"), "one")

	for name, sender := range senders {
		t.Run(name+" refreshes the pushed branch, whatever the URL's spelling", func(t *testing.T) {
			body := strings.ReplaceAll(sender[1], "NAME", strings.TrimPrefix(server.URL, server.Base+"/"))
			good, bad := signature(token, body), signature("guess", body)
			if name == "GitLab" {
				good, bad = token, "guess"
			}
			commitValue(repo, name)
			if reply := post(handler, sender[0], bad, body); reply.Code != http.StatusUnauthorized {
				t.Errorf("a wrong secret got %d", reply.Code)
			}
			if reply := post(handler, sender[0], good, body); reply.Code != http.StatusOK || !strings.Contains(reply.Body.String(), " 1 ") {
				t.Fatalf("got %d %s", reply.Code, reply.Body)
			}
			f.t = t
			f.sees(name)
		})
	}
	t.Run("a form-encoded push counts; other repositories, branches and events do not", func(t *testing.T) {
		for body, count := range map[string]string{
			"payload=" + url.QueryEscape(gitHubPush(server.URL, "refs/heads/stable")): " 1 ",
			gitHubPush(server.URL+"-fork", "refs/heads/main"):                         " 0 ",
			gitHubPush(server.URL, "refs/heads/topic"):                                " 0 ",
			`{"zen":"ping","changes":{"title":{}}}`:                                   " 0 ",
		} {
			if reply := postSigned(handler, body); !strings.Contains(reply.Body.String(), count) {
				t.Errorf("%s got %d %s", body, reply.Code, reply.Body)
			}
		}
	})
	t.Run("it refuses without a secret, past its size, and what is no event", func(t *testing.T) {
		for want, reply := range map[int]*httptest.ResponseRecorder{
			http.StatusForbidden:             post(s.Webhook(""), "X-Hub-Signature-256", signature("", "{}"), "{}"),
			http.StatusUnauthorized:          post(handler, "X-GitHub-Event", "push", "{}"),
			http.StatusRequestEntityTooLarge: postSigned(handler, strings.Repeat(" ", 9<<20)),
			http.StatusBadRequest:            postSigned(handler, "["),
		} {
			if reply.Code != want {
				t.Errorf("got %d, want %d", reply.Code, want)
			}
		}
	})
	t.Run("a flood is limited, and forged requests do not lock out signed ones", func(t *testing.T) {
		fresh := s.Webhook(token)
		limited := func(send func() *httptest.ResponseRecorder) bool {
			for range 10_000 {
				if send().Code == http.StatusTooManyRequests {
					return true
				}
			}
			return false
		}
		if !limited(func() *httptest.ResponseRecorder { return post(fresh, "X-Gitlab-Token", "guess", "{}") }) {
			t.Error("forged requests are not limited")
		}
		if reply := postSigned(fresh, "{}"); reply.Code != http.StatusOK {
			t.Errorf("a signed request got %d", reply.Code)
		}
		if !limited(func() *httptest.ResponseRecorder { return postSigned(fresh, "{}") }) {
			t.Error("signed requests are not limited")
		}
	})
}

func TestWhichRevisionsAPushMoves(t *testing.T) {
	for _, c := range []struct {
		ref, defaultBranch, revision string
		moves                        bool
	}{
		{"refs/tags/v1.4.0", "main", "1.x", true},
		{"refs/tags/stable", "main", "stable", true},
		{"refs/heads/topic", "", "", true},
		{"refs/heads/main", "main", "refs/heads/main", true},
		{"refs/heads/main", "main", "1.x", false},
		{"refs/tags/v1.4.0", "main", "main", false},
		{"refs/tags/v1.4.0", "", "", false},
	} {
		if git.Moves(c.ref, c.defaultBranch, c.revision) != c.moves {
			t.Errorf("wrong for %+v", c)
		}
	}
}

func FuzzWebhook(f *testing.F) {
	for _, sender := range senders {
		f.Add([]byte(sender[1]))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		push, _ := webhook.Parse(body)
		for _, url := range push.URLs {
			if identity := git.Identity(url); url == "" || identity != strings.ToLower(identity) {
				t.Errorf("%q has the identity %q", url, identity)
			}
		}
	})
}
