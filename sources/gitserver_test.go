package sources

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/testenv/servers"
)

func withLogin(address, password string) string {
	return strings.Replace(address, "://", "://deploy:"+password+"@", 1)
}

func wantNoLogin(t *testing.T, server *servers.HTTP) {
	t.Helper()
	if len(server.Requests("")) == 0 {
		t.Error("the other server was never asked")
	}
	for _, r := range server.Requests("") {
		if r.Header.Get("Authorization") != "" || strings.Contains(r.URL.String()+r.Referer(), token) {
			t.Errorf("a credential went to another server with %s", r.URL.Path)
		}
	}
}

func redirectTo(base string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, base+r.URL.RequestURI(), http.StatusFound)
	})
}

func TestGitOverHTTP(t *testing.T) {
	t.Run("every kind of revision resolves, with no git installed", func(t *testing.T) {
		repo, first := releases(t)
		server := servers.NewGit(t, repo.Dir)
		withoutGit(t)
		testRevisions(t, server.URL, first)
	})
	t.Run("a thousand apps cost one listing and one download", func(t *testing.T) {
		server, s := servers.NewGit(t, repoWith(t, "one").Dir), newStore(t, Options{})
		var apps sync.WaitGroup
		for i := range 1000 {
			apps.Go(func() {
				r := at(server.URL, "")
				r.App = fmt.Sprint("app-", i)
				if _, err := s.Fetch(t.Context(), r); err != nil {
					t.Error(err)
				}
			})
		}
		if apps.Wait(); len(server.Requests("")) != 2 {
			t.Errorf("made %d requests", len(server.Requests("")))
		}
	})
	t.Run("a server that insists on multi_ack, as Azure DevOps does, can be followed", func(t *testing.T) {
		repo, s := repoWith(t, "one"), newStore(t, Options{})
		backend, err := url.Parse(servers.NewGit(t, repo.Dir).Base)
		must(t, err)
		strict := servers.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if r.Body = io.NopCloser(bytes.NewReader(body)); len(body) > 0 && !bytes.Contains(body, []byte("multi_ack")) {
				http.Error(w, "clients must support multi-ack", http.StatusInternalServerError)
				return
			}
			httputil.NewSingleHostReverseProxy(backend).ServeHTTP(w, r)
		}))
		r := at(strict.Base+"/"+filepath.Base(repo.Dir), "")
		for _, value := range []string{"two", "three"} {
			commitValue(repo, value)
			s.Refresh(r)
			wantValues(t, s, r, value)
		}
	})
	t.Run("refusals are classified and show no token", func(t *testing.T) {
		server := servers.NewGit(t, repoWith(t, "one").Dir)
		for status, cause := range map[int]fault.Cause{401: fault.Credentials, 403: fault.Credentials, 404: fault.NotFound, 429: fault.RateLimit, 502: fault.Network} {
			server.Fail(status)
			if failure := wantFault(t, newStore(t, Options{}), at(withLogin(server.URL, token)+"?access_token="+token, ""), cause, server.URL); failure.Phase != fault.Read {
				t.Errorf("%d fails in phase %s", status, failure.Phase)
			}
		}
		wantFault(t, newStore(t, Options{}), at(withLogin(server.URL, token+"/%zz"), ""), fault.Other, "percent-encoded")
	})
}

func TestGitLogins(t *testing.T) {
	server := servers.NewGit(t, repoWith(t, "one").Dir)
	server.RequireLogin("deploy", token)
	for name, file := range map[string][2]string{
		"a credential helper": {".gitconfig", "[credential \"" + server.Base + "\"]\nhelper = \"!f() { echo username=deploy; echo password=" + token + "; }; f\"\n"},
		"~/.git-credentials":  {".git-credentials", withLogin(server.Base, token) + "\n"},
		"~/.netrc":            {".netrc", "machine other.example login x password y\nmachine 127.0.0.1\n login deploy\n password " + token + "\n"},
	} {
		t.Run(name+" is used as soon as it has the login", func(t *testing.T) {
			home, s, r := newHome(t), newStore(t, Options{}), at(server.URL, "")
			wantFault(t, s, r, fault.Credentials, "credential helper")
			write(t, home+"/"+file[0], file[1])
			s.Refresh(r)
			wantValues(t, s, r, "one")
		})
	}
	t.Run("a login in the URL is used, and never reaches the cache", func(t *testing.T) {
		cache := t.TempDir()
		s := newStore(t, Options{CacheDir: cache})
		wantFault(t, s, at(withLogin(server.URL, token+"-old"), ""), fault.Credentials, "401")
		wantValues(t, s, at(withLogin(server.URL, token), ""), "one")
		eachFile(t, cache, func(name string) {
			if content, _ := os.ReadFile(name); bytes.Contains(content, []byte(token)) {
				t.Errorf("%s holds the token", name)
			}
		})
		if stat, err := os.Stat(cache + "/sources-v1"); err != nil || stat.Mode().Perm() != 0o700 {
			t.Errorf("the cache is %v, %v", stat.Mode(), err)
		}
	})
	t.Run("a redirect to another server is followed without the login", func(t *testing.T) {
		public := servers.NewGit(t, repoWith(t, "moved").Dir)
		old := servers.Serve(t, redirectTo(public.Base))
		wantValues(t, newStore(t, Options{}), at(withLogin(strings.Replace(public.URL, public.Base, old.Base, 1), token), ""), "moved")
		wantNoLogin(t, public.HTTP)
	})
	t.Run("a login stored for one server is not offered to another", func(t *testing.T) {
		home, other := newHome(t), servers.Serve(t, nil)
		other.Fail(http.StatusUnauthorized)
		write(t, home+"/.git-credentials", withLogin(server.Base, token)+"\n")
		write(t, home+"/.netrc", "default login deploy password "+token+"\n")
		withoutGit(t)
		wantFault(t, newStore(t, Options{}), at(other.Base+"/shop.git", ""), fault.Credentials, "401")
		wantNoLogin(t, other)
	})
}

func TestUsersOwnGit(t *testing.T) {
	t.Run("insteadOf is followed, to every kind of revision", func(t *testing.T) {
		repo, first := releases(t)
		server, unused := servers.NewGit(t, repo.Dir), servers.Serve(t, http.NotFoundHandler())
		write(t, newHome(t)+"/.gitconfig", fmt.Sprintf("[url %q]\ninsteadOf = %s\n", server.Base, unused.Base))
		testRevisions(t, strings.Replace(server.URL, server.Base, unused.Base, 1), first)
		if len(unused.Requests("")) > 0 {
			t.Error("the replaced address was contacted")
		}
	})
	t.Run("a server of plain files is read through git", func(t *testing.T) {
		repo := repoWith(t, "one")
		repo.Git("update-server-info")
		server := servers.Serve(t, http.FileServer(http.Dir(repo.Dir)))
		wantValues(t, newStore(t, Options{}), at(server.Base+"/.git", ""), "one")
	})
}

func TestGitOverSSH(t *testing.T) {
	repo, first := releases(t)
	server := servers.NewSSH(t, repo.Dir)
	_, port, _ := net.SplitHostPort(server.Address)
	// Without git, nothing falls back on OpenSSH, which would read the real home folder.
	trusting := func(t *testing.T) string {
		home := newHome(t)
		server.Trust(t, home)
		withoutGit(t)
		return home + "/.ssh/"
	}
	t.Run("a default key and one of two host key types are enough", func(t *testing.T) {
		trusting(t)
		testRevisions(t, server.URL, first)
		wantFault(t, newStore(t, Options{}), at(server.URL+"-gone", ""), fault.NotFound, "does not appear")
	})
	t.Run("a controller's key and host keys need nothing in the home folder", func(t *testing.T) {
		newHome(t)
		withoutGit(t)
		locked, err := ssh.MarshalPrivateKeyWithPassphrase(server.Key, "", []byte("sesame"))
		must(t, err)
		r, s := at(server.URL, first), newStore(t, Options{})
		r.Sources[0].SSHKey = SSHKey{Private: string(pem.EncodeToMemory(locked)), Passphrase: "wrong"}
		wantFault(t, s, r, fault.Credentials, "repository's Secret")
		r.Sources[0].SSHKey.Passphrase = "sesame"
		wantFault(t, s, r, fault.Credentials, "not in known_hosts")
		r.Sources[0].SSHKey.KnownHosts = server.KnownHosts
		if got := get(t, s, r).Revisions[0]; got != first {
			t.Errorf("read %s, want %s", got, first)
		}
	})
	t.Run("the ssh config gives host, port, user and key", func(t *testing.T) {
		dir := trusting(t)
		must(t, os.Rename(dir+"id_ed25519", dir+"deploy"))
		wantFault(t, newStore(t, Options{}), at(server.URL, ""), fault.Credentials, "IdentityFile")
		write(t, dir+"config", "Host work\n  HostName 127.0.0.1\n  Port "+port+"\n  User git\n  IdentityFile ~/.ssh/deploy\n  IdentitiesOnly yes\n")
		wantValues(t, newStore(t, Options{}), at("work:"+repo.Dir, ""), "main")
	})
	t.Run("a locked key is named, and works from the agent", func(t *testing.T) {
		dir := trusting(t)
		locked, err := ssh.MarshalPrivateKeyWithPassphrase(server.Key, "", []byte("phrase"))
		must(t, err)
		write(t, dir+"id_ed25519", string(pem.EncodeToMemory(locked)))
		wantFault(t, newStore(t, Options{}), at(server.URL, ""), fault.Credentials, "id_ed25519 needs a passphrase")
		t.Setenv("SSH_AUTH_SOCK", serveAgent(t, server))
		wantValues(t, newStore(t, Options{}), at(server.URL, ""), "main")
	})
	t.Run("an unknown or changed host key is refused", func(t *testing.T) {
		dir := trusting(t)
		must(t, os.Remove(dir+"known_hosts"))
		wantFault(t, newStore(t, Options{}), at(server.URL, ""), fault.Credentials, "not in known_hosts")
		t.Run("changed", func(t *testing.T) {
			key, err := ssh.NewPublicKey(server.Key.Public())
			must(t, err)
			write(t, dir+"known_hosts", "[127.0.0.1]:"+port+" "+string(ssh.MarshalAuthorizedKey(key)))
			wantFault(t, newStore(t, Options{}), at(server.URL, ""), fault.Credentials, "differs")
		})
	})
	t.Run("a setting that needs ssh itself is named", func(t *testing.T) {
		write(t, trusting(t)+"config", "Host *\n  ProxyJump bastion\n")
		wantFault(t, newStore(t, Options{}), at(server.URL, ""), fault.Other, "ProxyJump")
	})
	t.Run("GIT_SSH_COMMAND is followed", func(t *testing.T) {
		if _, err := exec.LookPath("ssh"); err != nil {
			t.Skip("OpenSSH is not installed")
		}
		dir := t.TempDir()
		server.Trust(t, dir)
		t.Setenv("GIT_SSH_COMMAND", fmt.Sprintf("ssh -F /dev/null -o IdentitiesOnly=yes -i %[1]s/.ssh/id_ed25519 -o UserKnownHostsFile=%[1]s/.ssh/known_hosts", dir))
		wantValues(t, newStore(t, Options{}), at(server.URL, ""), "main")
	})
}

func serveAgent(t *testing.T, server *servers.SSH) (socket string) {
	dir, err := os.MkdirTemp("", "agent") // a socket's path must be short
	must(t, err)
	listener, err := net.Listen("unix", dir+"/socket")
	must(t, err)
	t.Cleanup(func() { _, _ = listener.Close(), os.RemoveAll(dir) })
	keys := agent.NewKeyring()
	must(t, keys.Add(agent.AddedKey{PrivateKey: server.Key}))
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _, _ = agent.ServeAgent(keys, conn), conn.Close() }()
		}
	}()
	return dir + "/socket"
}

// addSubmodule commits a link to the head of module at vendor/.
func addSubmodule(repo, module *testenv.Repo, url string) {
	repo.Write(".gitmodules", "[submodule \"vendor\"]\n\tpath = vendor\n\turl = "+url+"\n")
	repo.Git("add", ".gitmodules")
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+module.Git("rev-parse", "HEAD")+",vendor")
	repo.Git("commit", "--quiet", "--message", "Link")
}

func TestSubmodules(t *testing.T) {
	module, repo := repoWith(t, "linked"), repoWith(t, "own")
	server := servers.NewGit(t, repo.Dir)
	server.RequireLogin("deploy", token)
	vendored := func(url string) Request { return request(Source{RepoURL: url, Path: "vendor/app"}) }
	private := withLogin(server.URL, token)

	t.Run("a relative URL keeps the server, its login and the recorded commit", func(t *testing.T) {
		addSubmodule(repo, module, "../"+filepath.Base(module.Dir))
		commitValue(module, "newer")
		wantValues(t, newStore(t, Options{}), vendored(private), "linked")
		wantValues(t, newStore(t, Options{}), vendored(repo.URL), "linked")
	})
	t.Run("another server gets no login, and its outage stops only the apps that read it", func(t *testing.T) {
		other := servers.NewGit(t, module.Dir)
		addSubmodule(repo, module, other.URL)
		wantValues(t, newStore(t, Options{}), vendored(private), "newer")
		wantNoLogin(t, other.HTTP)
		other.Fail(http.StatusBadGateway)
		s := newStore(t, Options{Interval: 20 * time.Millisecond})
		f := follow(t, s, vendored(private))
		wantValues(t, s, at(private, ""), "own")
		wantFault(t, s, bare(private), fault.Network, "submodule vendor")
		wantFault(t, s, vendored(private), fault.Network, "submodule vendor")
		other.Recover()
		f.sees("newer")
	})
	t.Run("a repository on a server cannot name a local one", func(t *testing.T) {
		for _, url := range []string{module.URL, module.Dir} {
			addSubmodule(repo, module, url)
			wantFault(t, newStore(t, Options{}), vendored(private), fault.Other, "may not name the local path")
		}
	})
}
