package sources

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
	"github.com/reconsole/reconsole/internal/worker"
)

// TestMain keeps the tests from the user's own logins, settings and proxies.
func TestMain(m *testing.M) {
	worker.Main()
	home, err := os.MkdirTemp("", "sources-home")
	if err != nil {
		panic(err)
	}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		for _, prefix := range []string{"AWS_", "GIT_", "SSH_", "HELM_", "DOCKER_", "XDG_", "NETRC"} {
			if strings.HasPrefix(name, prefix) {
				_ = os.Unsetenv(name)
			}
		}
	}
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, may choose another
	_ = flag.Set("rapid.checks", "30")
	_ = os.Setenv("HOME", home)
	_ = os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	code := m.Run()
	_ = os.RemoveAll(home)
	os.Exit(code)
}

// never is an interval at which no test sees a poll.
const never = time.Hour

func newStore(t testing.TB, options Options) *Store {
	t.Helper()
	if options.CacheDir == "" {
		options.CacheDir = t.TempDir()
	}
	if options.Interval == 0 {
		options.Interval = never
	}
	s := NewStore(options)
	t.Cleanup(s.Close)
	return s
}

func request(sources ...Source) Request {
	return Request{App: "shop", Namespace: "shop", Sources: sources}
}

func configMap(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  value: %q\n", name, value)
}

// repoWith returns a repository whose one commit has a ConfigMap in app/.
func repoWith(t testing.TB, value string) *testenv.Repo {
	repo := testenv.NewRepo(t)
	commitValue(repo, value)
	return repo
}

func commitValue(repo *testenv.Repo, value string) string {
	repo.Write("app/settings.yaml", configMap("settings", value))
	return repo.Commit("Set " + value)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, name, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, []byte(content), 0o600))
}

func newHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	return home
}

func try(t testing.TB, s *Store, r Request) (*Rendered, error) {
	fetched, err := s.Fetch(t.Context(), r)
	if err != nil {
		return nil, err
	}
	return s.Render(t.Context(), fetched)
}

func get(t testing.TB, s *Store, r Request) *Rendered {
	t.Helper()
	rendered, err := try(t, s, r)
	must(t, err)
	return rendered
}

// values lists the value of each rendered ConfigMap.
func values(rendered *Rendered) string {
	var all []string
	for _, object := range rendered.Objects {
		_, rest, _ := strings.Cut(string(object.JSON), `"value":"`)
		value, _, _ := strings.Cut(rest, `"`)
		all = append(all, value)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func wantValues(t testing.TB, s *Store, r Request, want string) *Rendered {
	t.Helper()
	rendered := get(t, s, r)
	if got := values(rendered); got != want || rendered.Stale != nil {
		t.Fatalf("rendered %q (stale: %v), want %q", got, rendered.Stale, want)
	}
	return rendered
}

func wantStale(t testing.TB, s *Store, r Request, want string, cause fault.Cause) {
	t.Helper()
	rendered := get(t, s, r)
	if got := values(rendered); got != want || rendered.Stale == nil || rendered.Stale.Cause != cause {
		t.Fatalf("rendered %q (stale: %#v), want %q, stale because of %s", got, rendered.Stale, want, cause)
	}
}

// token is the credential in every test, which no error may show.
const token = "s3cr3t-t0ken"

func wantFault(t testing.TB, s *Store, r Request, cause fault.Cause, words string) fault.Error {
	t.Helper()
	_, err := try(t, s, r)
	known, ok := errors.AsType[*fault.Error](err)
	if !ok {
		t.Fatalf("got %v, want a fault", err)
	}
	text := known.Error() + " " + known.Remedy
	if known.Cause != cause || !strings.Contains(text, words) || known.Remedy == "" || strings.Contains(text, token) {
		t.Fatalf("got %#v, want cause %s, a remedy, the words %q and no token", known, cause, words)
	}
	return *known
}

// follower renders only when Watch tells it to, as the engine does.
type follower struct {
	t       testing.TB
	store   *Store
	request Request
	changed chan struct{}
}

func follow(t testing.TB, s *Store, r Request) *follower {
	f := &follower{t: t, store: s, request: r, changed: make(chan struct{}, 1)}
	t.Cleanup(s.Watch(r, func() {
		select {
		case f.changed <- struct{}{}:
		default:
		}
	}))
	return f
}

func (f *follower) until(what string, reached func(*Rendered, error) bool) {
	f.t.Helper()
	deadline := time.After(testenv.Patience / 4)
	for {
		select {
		case <-f.changed:
			if reached(try(f.t, f.store, f.request)) {
				return
			}
		case <-deadline:
			rendered, err := try(f.t, f.store, f.request)
			f.t.Fatalf("never told of %s; it now renders %+v, %v", what, rendered, err)
		}
	}
}

func (f *follower) sees(want string) {
	f.t.Helper()
	f.until(want, func(r *Rendered, err error) bool { return err == nil && r.Stale == nil && values(r) == want })
}

func (f *follower) seesFailure() {
	f.t.Helper()
	f.until("a failure", func(_ *Rendered, err error) bool { return err != nil })
}
