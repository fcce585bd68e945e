package kinds

import "github.com/reconsole/reconsole/cluster"

// RunsToEnd reports whether objects of this kind run and then finish. A hook of such a kind is waited for until it has.
func RunsToEnd(key cluster.Key) bool {
	return key.Is("batch", "Job") || key.Is("", "Pod") || key.Is("argoproj.io", "Workflow")
}
