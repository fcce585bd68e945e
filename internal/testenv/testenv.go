package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

// Patience is how long a condition may take. It only bounds failures, so it allows for an overloaded machine.
const Patience = 90 * time.Second

// Eventually waits until cond holds, and fails the test if it never does.
func Eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 5 * time.Millisecond; !cond(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for: %s", Patience, what)
		}
		time.Sleep(pause)
	}
}

// startDir is read early because tests may change directory.
var startDir, _ = os.Getwd()

// Corpus returns the absolute path of rel in the optional collection of real manifests beside the repository,
// and skips the test without it.
func Corpus(t testing.TB, rel string) string {
	t.Helper()
	root := startDir
	for !exists(filepath.Join(root, "go.mod")) && root != filepath.Dir(root) {
		root = filepath.Dir(root)
	}
	corpus, err := filepath.EvalSymlinks(filepath.Join(root, "..", "shared", "corpus"))
	if err != nil {
		t.Skipf("no corpus of real manifests: %v", err)
	}
	path := filepath.Join(corpus, rel)
	if !exists(path) {
		t.Fatalf("the corpus has no %s", rel)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

var serial atomic.Int64

func unique(prefix string) string { return fmt.Sprintf("%s-%d", prefix, serial.Add(1)) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
