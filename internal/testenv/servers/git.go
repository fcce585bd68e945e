package servers

import (
	"io"
	"net/http/cgi"
	"os/exec"
	"path/filepath"
	"testing"
)

// Git is git http-backend.
type Git struct {
	*HTTP
	// URL is the repository's. Its sibling folders are served beside it.
	URL string
}

// NewGit serves the repository in dir.
func NewGit(t testing.TB, dir string) *Git {
	t.Helper()
	git, err := exec.LookPath("git")
	check(t, err)
	server := Serve(t, &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(dir), "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1", "REMOTE_USER=test"},
	})
	return &Git{HTTP: server, URL: server.Base + "/" + filepath.Base(dir)}
}
