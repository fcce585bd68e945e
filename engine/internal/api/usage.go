package api

// Usage is the CPU and memory of some Pods.
type Usage struct {
	// Node is set if a Node was asked about. Its requests are those of all its Pods, and its limits are what it can allocate.
	Node *Consumption
	// Containers start with the one that is nearest to a limit.
	Containers []Consumption
	// Simulated says that the numbers are made up, as the sandbox's are.
	Simulated bool
	// Problems say what could not be read, such as that the cluster has no metrics API.
	Problems []*Problem
}

// Consumption is what one container, or a Node, uses and may use.
type Consumption struct {
	Object    ObjectID
	Container string
	// Measured is false where the metrics API has no numbers. Used then means nothing.
	Measured bool
	// CPU is in millicores, and Memory in bytes.
	CPU, Memory Amount
}

// Amount is one resource of a Consumption. A Request or a Limit of zero is not set.
type Amount struct{ Used, Request, Limit int64 }

// Percent is the used part of the limit, or zero without a limit.
func (a Amount) Percent() int {
	if a.Limit == 0 {
		return 0
	}
	return int(100 * float64(a.Used) / float64(a.Limit))
}

// NearLimit holds from nine tenths of the limit on.
func (a Amount) NearLimit() bool { return a.Percent() >= 90 }
