package shell

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestWhatTheShellAnswers(t *testing.T) {
	for _, c := range []struct {
		image, input string
		command      []string
		want         string
	}{
		{"web:1", "", []string{"/bin/bash", "-c", "echo 'a  b'; hostname; exit 3; echo late"}, "a  b\nweb-0\n3 <nil>"},
		{"web:1", "false\nexit\necho late\n", []string{"sh"}, "1 <nil>"},
		{"web:1", "sh -c 'exit 4'\necho on", []string{"sh"}, "on\n0 <nil>"},
		{"web:1", "piped", []string{"cat"}, "piped0 <nil>"},
		{"web:1", "", []string{"env"}, "HOSTNAME=web-0\nTIER=gold\n0 <nil>"},
		{"web:1", "", []string{"cat", "shell.go"}, "cat: a simulated container has no files\n1 <nil>"},
		{"web:1", "", []string{"sh", "-c", "ls"}, "sh: ls: not found; try help\n127 <nil>"},
		{"web:1", "", []string{"ls"}, `0 exec: "ls": executable file not found`},
		{"alpine:3", "", []string{"bash"}, `0 exec: "bash": executable file not found`},
		{"distroless/static", "", []string{"sh"}, `0 exec: "sh": executable file not found`},
	} {
		var out strings.Builder
		sh := Shell{Hostname: "web-0", Container: corev1.Container{Image: c.image, Env: []corev1.EnvVar{{Name: "TIER", Value: "gold"}}}}
		status, err := sh.Run(c.command, Streams{In: strings.NewReader(c.input), Out: &out, Err: &out})
		if got := out.String() + fmt.Sprint(status, err); !strings.HasPrefix(got, c.want) {
			t.Errorf("%q gives %q, want %q", c.command, got, c.want)
		}
	}
}
