package api

import (
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// Node is an object in a resource tree, with the objects that it owns. A Pod's children are its claims.
type Node struct {
	ID      ObjectID
	UID     string
	Labels  map[string]string
	Created time.Time
	Health  Health
	// Reason explains Health, such as "2/3 ready" or "OOMKilled, CrashLoopBackOff".
	Reason string
	// Hook marks an object that runs as part of a sync. It does not count for the app's health.
	// Gone marks one that has run, and has been deleted since.
	Hook, Gone bool
	// Columns are a custom resource's printer columns.
	Columns []Column
	// Containers are a Pod's, starting with the one that logs are read from by default.
	Containers []Container
	Children   []*Node
	// Upstream is set on an app's root, if the app has one. It is as in App, and Walk leaves it out.
	Upstream *Node
	// Problem says why children may be absent.
	Problem *Problem
}

// Column is one printer column's value.
type Column = cluster.Column

// Container is the state of one of a Pod's containers.
type Container struct {
	Name     string `json:"name"`
	Restarts int    `json:"restarts"`
	Running  bool   `json:"running"`
	// Started holds once it has run, and so has a log.
	Started bool `json:"started"`
}

// Walk calls visit with the node and all below it, each parent before its children.
func (n *Node) Walk(visit func(node *Node, depth int)) { n.walk(visit, 0) }

func (n *Node) walk(visit func(*Node, int), depth int) {
	visit(n, depth)
	for _, child := range n.Children {
		child.walk(visit, depth+1)
	}
}

// Find returns the node of an object at or below n, which may be nil.
func (n *Node) Find(id ObjectID) (found *Node) {
	if n != nil {
		n.Walk(func(node *Node, _ int) {
			if node.ID == id {
				found = node
			}
		})
	}
	return found
}

// Pods returns the Pods at and below the node.
func (n *Node) Pods() []*Node {
	var pods []*Node
	n.Walk(func(node *Node, _ int) {
		if node.ID.GroupKind() == kinds.Pod && node.UID != "" && !slices.ContainsFunc(pods, func(pod *Node) bool { return pod.UID == node.UID }) {
			pods = append(pods, node)
		}
	})
	return pods
}

// Restarts adds up those of a Pod's containers.
func (n *Node) Restarts() (sum int) {
	for _, container := range n.Containers {
		sum += container.Restarts
	}
	return sum
}

// LogOptions choose which logs are read.
type LogOptions struct {
	// Container defaults to each Pod's own default.
	Container string
	// Follow goes on until the context ends, through restarts and on to new Pods.
	Follow bool
	// Previous reads the run before the last restart. It has ended, so it is not followed.
	Previous bool
	// Tail, when above zero, is how many earlier lines of each Pod are read.
	Tail int
	// Controller reads the Pods of the Argo CD or Flux controller that applies the app, instead of the app's own.
	Controller bool
}

// LogLine is one line that a container wrote.
type LogLine struct {
	Pod       string    `json:"pod"`
	Container string    `json:"container"`
	Time      time.Time `json:"time,omitzero"`
	Text      string    `json:"text"`
	// Notice marks reconsole's own words, such as why a Pod has no log.
	Notice bool `json:"notice,omitempty"`
}

// ContainerNames lists the containers of the Pods at and below the node.
func (n *Node) ContainerNames() []string {
	var names []string
	for _, pod := range n.Pods() {
		for _, container := range pod.Containers {
			if !slices.Contains(names, container.Name) {
				names = append(names, container.Name)
			}
		}
	}
	return names
}

// Event is a Kubernetes Event.
type Event struct {
	UID    string   `json:"uid"`
	Object ObjectID `json:"object"`
	// Time is that of the last occurrence.
	Time    time.Time `json:"time"`
	Count   int       `json:"count"`
	Warning bool      `json:"warning"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Source  string    `json:"source"`
}
