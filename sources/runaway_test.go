package sources

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv"
)

// silentCluster keeps a chart that looks something up running until the test ends.
type silentCluster struct{ lookups atomic.Int32 }

func (*silentCluster) Capabilities(context.Context) (string, []string, error) {
	return "v1.34.0", nil, nil
}

func (c *silentCluster) Lookup(ctx context.Context, _, _, _, _ string) (map[string]any, error) {
	c.lookups.Add(1)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestARunawayIsGivenUpOnAndNotStartedAgain(t *testing.T) {
	t.Parallel()
	dir, cluster, s := t.TempDir(), &silentCluster{}, newStore(t, Options{})
	s.runTime = time.Millisecond
	write(t, dir+"/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
	write(t, dir+"/templates/a.yaml", `{{ $_ := lookup "v1" "Secret" "a" "b" }}`)
	r := request(Source{RepoURL: dir})
	r.Cluster = cluster
	wantFault(t, s, r, fault.Render, "Chart.yaml: rendering went over the limit of 1ms")
	testenv.Eventually(t, "the lookup", func() bool { return cluster.lookups.Load() == 1 })

	// A second run would now name the new limit.
	s.runTime = 2 * time.Millisecond
	wantFault(t, s, r, fault.Render, "the limit of 1ms")

	s.runTime = 0
	write(t, dir+"/templates/a.yaml", "{{ range until 100000000000 }}{{ end }}")
	wantFault(t, s, r, fault.Render, "the count is over the limit")
	write(t, dir+"/templates/a.yaml", configMap("a", "{{ until 2 }}{{ until -2 }}{{ untilStep 1 6 2 }}"))
	wantValues(t, s, r, "[0 1][0 -1][1 3 5]")
}
