package flux

import (
	"os"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/worker"
	"github.com/reconsole/reconsole/sources"
)

func TestMain(m *testing.M) {
	worker.Main()
	os.Exit(m.Run())
}

func TestAVariableThatFillsTheMemoryNamesTheLimit(t *testing.T) {
	// Each of 100,000 letters is replaced by 20,000.
	text := "${long//x/" + strings.Repeat("y", 20_000) + "}"
	_, err := substitution{
		Objects:   map[int]*sources.Object{0: {JSON: []byte(`{"kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"a": "` + text + `"}}`)}},
		Variables: map[string]string{"long": strings.Repeat("x", 100_000)},
	}.withinLimits()
	if err == nil || !strings.HasPrefix(err.Error(), "substituting variables ") || !strings.Contains(err.Error(), "1024 MiB") {
		t.Errorf("got %v", err)
	}
}
