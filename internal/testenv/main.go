// Package testenv gives tests real parts to run on: a sandbox cluster, its users and audit log,
// a proxy that injects faults, and Git repositories. Product code must not import it, and it must never
// reach the user's own cluster or credentials.
//
// A package that uses it has:
//
//	func TestMain(m *testing.M) { testenv.Main(m) }
package testenv

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Runner is a *testing.M.
type Runner interface{ Run() int }

// Main runs the tests away from the user's home and credentials, stops the shared sandbox, and exits.
func Main(m Runner) { os.Exit(Isolated(m).Run()) }

// Isolated is Main for callers that exit on their own: testscript.Main(testenv.Isolated(m), commands).
func Isolated(m Runner) Runner { return isolated{m} }

type isolated struct{ tests Runner }

// scratch is the folder that lasts as long as the package's tests.
var scratch string

func (i isolated) Run() int {
	var err error
	if scratch, err = os.MkdirTemp("", "reconsole-test-"); err == nil {
		defer os.RemoveAll(scratch)
		err = isolate(filepath.Join(scratch, "home"))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "isolating the tests:", err)
		return 1
	}
	defer stopShared()
	return i.tests.Run()
}

func isolate(home string) error {
	installed, err := programsFolder()
	if err != nil {
		return err
	}
	keepToolSettings()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); isAmbient(name) {
			os.Unsetenv(name)
		}
	}
	setenv(map[string]string{
		"HOME":                      home,
		"XDG_CACHE_HOME":            filepath.Join(home, ".cache"),
		"XDG_CONFIG_HOME":           filepath.Join(home, ".config"),
		"XDG_DATA_HOME":             filepath.Join(home, ".local", "share"),
		"XDG_STATE_HOME":            filepath.Join(home, ".local", "state"),
		"KUBECONFIG":                filepath.Join(home, ".kube", "config"),
		"AWS_EC2_METADATA_DISABLED": "true",
		"GIT_CONFIG_NOSYSTEM":       "1",
		"GIT_TERMINAL_PROMPT":       "0",
	})
	// A link lets this process and its children share one installation with every other test run.
	link, err := programsFolder()
	if err != nil {
		return err
	}
	for _, folder := range []string{installed, filepath.Dir(link)} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	return os.Symlink(installed, link)
}

func programsFolder() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "reconsole", "sandbox-programs"), err
}

// isAmbient picks the variables that could lead a test to somebody's real cluster, cloud or repository.
func isAmbient(name string) bool {
	for _, prefix := range []string{"AWS_", "MINIO_", "KUBERNETES_", "HELM_", "GIT_", "SSH_", "DOCKER_CONFIG", "NETRC"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// keepToolSettings pins what Go and micromamba would otherwise look for in the new, empty home.
func keepToolSettings() {
	if output, err := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPATH", "GOENV").Output(); err == nil {
		var settings map[string]string
		if json.Unmarshal(output, &settings) == nil {
			setenv(settings)
		}
	}
	for variable, name := range map[string]string{"CONDARC": ".condarc", "MAMBARC": ".mambarc"} {
		file := filepath.Join(os.Getenv("HOME"), name)
		if _, err := os.Stat(file); err == nil && os.Getenv(variable) == "" {
			os.Setenv(variable, file)
		}
	}
}

func setenv(variables map[string]string) {
	for name, value := range variables {
		os.Setenv(name, value)
	}
}
