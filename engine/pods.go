package engine

import (
	"context"

	"github.com/reconsole/reconsole/engine/internal/access"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/description"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/engine/internal/usage"
	"github.com/reconsole/reconsole/internal/fault"
)

// ShellOptions choose what is run, and in which container.
type ShellOptions = api.ShellOptions

// Shell is a command that is ready to run in a container.
type Shell = api.Shell

// Port is a TCP port that an object declares.
type Port = api.Port

// Forwarding is the state of a port-forward that listens.
type Forwarding = api.Forwarding

// Usage is the CPU and memory of some Pods.
type Usage = api.Usage

// Consumption is what one container, or a Node, uses and may use.
type Consumption = api.Consumption

// Amount is one resource of a Consumption.
type Amount = api.Amount

// Describe is kubectl's describe, with Events, and with secrets masked. The methods of this file take an AppID as Tree does.
func (e *Engine) Describe(ctx context.Context, id AppID, key ObjectID) (string, error) {
	if key == (ObjectID{}) {
		return "", fault.New(fault.Observe, fault.Other, "Name one of its objects as KIND/NAME.", "a whole app cannot be described")
	}
	subject, err := e.located(ctx, id, key)
	if err != nil {
		return "", err
	}
	return description.Of(ctx, subject.Cache, key, e.stencilOf(key))
}

// Pods lists the Pods that a Service selects, that a Node or a Namespace holds, or that are in any other object's Tree.
func (e *Engine) Pods(ctx context.Context, id AppID, key ObjectID) ([]*Node, error) {
	subject, err := e.located(ctx, id, key)
	if err != nil {
		return nil, err
	}
	set, err := inspect.Once(ctx, subject, inspect.PodSetOf(key))
	if len(set.Pods) == 0 && set.Problem != nil {
		return nil, set.Problem
	}
	return set.Nodes(), err
}

// Shell prepares a command in a running container of one of an object's Pods. A read-only context refuses it.
func (e *Engine) Shell(ctx context.Context, id AppID, key ObjectID, options ShellOptions) (*Shell, error) {
	subject, err := e.located(ctx, id, key)
	if err != nil {
		return nil, err
	}
	return access.Shell(ctx, subject, key, options)
}

// Ports lists the TCP ports that an object declares. The zero ObjectID stands for all the app's objects.
func (e *Engine) Ports(ctx context.Context, id AppID, key ObjectID) ([]Port, error) {
	subject, err := e.located(ctx, id, key)
	if err != nil {
		return nil, err
	}
	return access.Ports(ctx, subject, key)
}

// Forward leads a port on loopback to one of an object's Pods. ports is [LOCAL:]PORT, as kubectl takes it. see is
// called once it listens, and after a failed connection. It returns nil when ctx ends, and an error when the Pod has
// gone. A read-only context refuses it.
func (e *Engine) Forward(ctx context.Context, id AppID, key ObjectID, ports string, see func(Forwarding)) error {
	subject, err := e.located(ctx, id, key)
	if err != nil {
		return err
	}
	ctx, cancel := e.loop.Bind(ctx)
	defer cancel()
	return access.Forward(ctx, subject, key, ports, see)
}

// Usage gives the CPU and memory of an object's Pods. Without a metrics API it has only their requests and limits.
func (e *Engine) Usage(ctx context.Context, id AppID, key ObjectID) (*Usage, error) {
	subject, err := e.located(ctx, id, key)
	if err != nil {
		return nil, err
	}
	return usage.Once(ctx, subject, key)
}

// WatchUsage shows see the Usage, now and whenever there may be new numbers, until ctx ends.
func (e *Engine) WatchUsage(ctx context.Context, id AppID, key ObjectID, see func(*Usage, error)) {
	subject, err := e.located(ctx, id, key)
	if err != nil {
		see(nil, err)
		return
	}
	ctx, cancel := e.loop.Bind(ctx)
	defer cancel()
	usage.Watch(ctx, subject, key, see)
}

// located is the subject in the cluster that has an object. It fails for an app whose cluster is not open, since a Pod
// of the same name on the hub is another Pod.
func (e *Engine) located(ctx context.Context, id AppID, key ObjectID) (inspect.Subject, error) {
	subject, err := e.subject(id)
	app := e.loop.Apps.Get(id)
	if err != nil || app == nil {
		return subject, err
	}
	if view := app.View(); key != (ObjectID{}) && view.Resource(key) == nil && (key == subject.Resource || view.Upstream.Find(key) != nil) {
		return subject.AtHome(), nil
	}
	return subject, actions.Locate(ctx, app)
}
