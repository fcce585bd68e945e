package api

import (
	"context"

	"k8s.io/client-go/tools/remotecommand"
)

// ShellOptions choose what is run, and in which container.
type ShellOptions struct {
	// Container defaults to the Pod's own default.
	Container string
	// Command defaults to bash, or to sh where there is no bash.
	Command []string
}

// Shell is a command that is ready to run in a container.
type Shell struct {
	Pod       ObjectID
	Container string
	// Run runs it to its end, and returns its exit status.
	Run func(context.Context, remotecommand.StreamOptions) (status int, err error)
}

// Port is a TCP port that an object declares.
type Port struct {
	Object ObjectID
	Number int
	Name   string
}

// Forwarding is the state of a port-forward that listens.
type Forwarding struct {
	// Address is on loopback, as in 127.0.0.1:8080.
	Address string
	// Pod and Port are where it leads.
	Pod  ObjectID
	Port int
	// Failure says why a connection has just failed, as when nothing listens in the Pod. The port-forward goes on.
	Failure string
}
