// Package golden compares generated text with committed files. It must not rewrite them unless UPDATE_GOLDEN
// is set.
package golden

import (
	"os"
	"path/filepath"
	"testing"
)

// Updating reports whether UPDATE_GOLDEN is set, which rewrites the files.
func Updating() bool { return os.Getenv("UPDATE_GOLDEN") != "" }

// Matches reports whether the file holds text.
func Matches(path, text string) bool {
	content, err := os.ReadFile(path)
	return err == nil && string(content) == text
}

// Check fails the test if the file does not hold text.
func Check(t testing.TB, path, text string) {
	t.Helper()
	if Updating() {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if !Matches(path, text) {
		t.Errorf("%s is stale; run this test with UPDATE_GOLDEN=1 to make it:\n%s", path, text)
	}
}
