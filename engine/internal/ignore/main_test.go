package ignore

import (
	"os"
	"testing"

	"github.com/reconsole/reconsole/internal/worker"
)

func TestMain(m *testing.M) {
	worker.Main()
	os.Exit(m.Run())
}
