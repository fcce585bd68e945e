package sources

import (
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
)

func TestARunawayIsNotStartedAgainUntilSomethingChanges(t *testing.T) {
	t.Parallel()
	dir, values, s := t.TempDir(), t.TempDir()+"/values.yaml", newStore(t, Options{})
	write(t, dir+"/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
	write(t, dir+"/templates/a.yaml", `{{ if .Values.loop }}{{ $_ := set .Values "root" .Values }}{{ quote .Values }}{{ end }}`+"\n"+configMap("a", "fine"))
	write(t, values, "loop: true")
	r := request(Source{RepoURL: dir, Fallback: &Fallback{ValueFiles: []string{values}}})
	wantFault(t, s, r, fault.Render, "Chart.yaml: rendering went over the limit of 64 MiB of stack")

	// A second run would now name another limit.
	s.runTime = time.Nanosecond
	wantFault(t, s, r, fault.Render, "of stack")
	s.Refresh(r)
	wantFault(t, s, r, fault.Render, "the limit of 1ns")

	s.runTime = 0
	wantFault(t, s, r, fault.Render, "of stack")
	write(t, values, "loop: false")
	wantValues(t, s, r, "fine")
}

func TestUntilHasALimit(t *testing.T) {
	t.Parallel()
	dir, s := t.TempDir(), newStore(t, Options{})
	r := request(Source{RepoURL: dir})
	write(t, dir+"/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
	write(t, dir+"/templates/a.yaml", "{{ range until 100000000000 }}{{ end }}")
	wantFault(t, s, r, fault.Render, "the count is over the limit")
	write(t, dir+"/templates/a.yaml", configMap("a", "{{ until 2 }}{{ until -2 }}{{ untilStep 1 6 2 }}"))
	wantValues(t, s, r, "[0 1][0 -1][1 3 5]")
}
