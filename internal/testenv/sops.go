package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
)

// AgeKey is a throwaway key of age.
type AgeKey struct{ Identity, Recipient string }

// ageKey is in the environment, where the sops that the product runs finds it.
var ageKey = sync.OnceValues(func() (AgeKey, error) {
	identity, err := exec.Command("age-keygen").Output()
	if err != nil {
		return AgeKey{}, err
	}
	return AgeKey{string(identity), regexp.MustCompile(`age1\w+`).FindString(string(identity))}, os.Setenv("SOPS_AGE_KEY", string(identity))
})

// SOPSKey returns the key of this process. It skips the test unless sops and age-keygen are in PATH.
func SOPSKey(t testing.TB) AgeKey {
	t.Helper()
	for _, program := range []string{"sops", "age-keygen"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("this needs " + program)
		}
	}
	key, err := ageKey()
	if err != nil {
		t.Fatal(err)
	}
	return key
}

// Seal has sops encrypt the content of a file of this name with SOPSKey. flags are further ones of sops.
func Seal(t testing.TB, name, content string, flags ...string) string {
	t.Helper()
	key, dir := SOPSKey(t), t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	defer os.Remove(filepath.Join(dir, name))
	command := exec.CommandContext(t.Context(), "sops", append(append([]string{"--encrypt", "--age", key.Recipient}, flags...), name)...)
	command.Dir, command.Env, command.Stderr = dir, []string{"HOME=" + dir, "AWS_EC2_METADATA_DISABLED=true"}, t.Output()
	encrypted, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(encrypted)
}
