package access

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/internal/crash"
	"github.com/reconsole/reconsole/internal/fault"
)

// Forward leads a port on loopback to one running Pod behind an object. ports is [LOCAL:]PORT. It calls see once it
// listens, and after a failed connection. It returns nil when ctx ends, and an error when the Pod has gone.
func Forward(ctx context.Context, subject inspect.Subject, key cluster.Key, ports string, see func(api.Forwarding)) error {
	if err := forward(ctx, subject, key, ports, see); ctx.Err() == nil {
		return err
	}
	return nil
}

func forward(ctx context.Context, subject inspect.Subject, key cluster.Key, ports string, see func(api.Forwarding)) error {
	wanted, err := parseMapping(ports)
	if err != nil {
		return err
	}
	if key == (cluster.Key{}) {
		return refuse("Name a Pod, a workload or a Service.", "a whole app cannot take a port-forward")
	}
	pods, err := candidates(ctx, subject, key, "a port-forward")
	if err != nil {
		return err
	}
	i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
	if i < 0 {
		return refuse("A port-forward needs a running Pod. Its Events may say why it does not run.", "%s is %s", keyOf(pods[0]), pods[0].Status.Phase)
	}
	service, err := serviceOf(ctx, subject, key)
	if err != nil {
		return err
	}
	local, remote, err := wanted.resolve(service, pods[i])
	if err != nil {
		return err
	}
	err = forwardTo(ctx, subject, pods[i], local, remote, see)
	if listening, is := errors.AsType[*net.OpError](err); is && listening.Op == "listen" {
		return refuse("Choose another local port. 0 takes any that is free.", "the local port %d cannot be used: %v", local, listening.Err)
	}
	return explain(err, keyOf(pods[i]), "pods/portforward")
}

// serviceOf is nil for an object of another kind.
func serviceOf(ctx context.Context, subject inspect.Subject, key cluster.Key) (*corev1.Service, error) {
	if !key.Is("", "Service") {
		return nil, nil
	}
	_, object, err := subject.Cache.Live(ctx, key)
	if err != nil {
		return nil, err
	}
	service := new(corev1.Service)
	return service, object.Decode(service)
}

// forwardTo watches the Pod too, since a kubelet may keep the tunnel of a deleted Pod open.
func forwardTo(ctx context.Context, subject inspect.Subject, pod *corev1.Pod, local, remote int, see func(api.Forwarding)) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	open, end := context.WithCancelCause(ctx)
	defer end(nil)
	key := keyOf(pod)
	endIfGone := func(set inspect.PodSet, err error) {
		if hasGone(string(pod.UID), set, err) {
			end(refuse("Start the port-forward again, on a workload or a Service, to reach another Pod.", "%s has gone", key))
		}
	}
	watching.Go(func() {
		defer crash.Guard()
		inspect.Watch(open, inspect.NoApp(subject.Cache), inspect.PodSetOf(key), endIfGone)
	})
	err := cluster.Forward(open, subject.Cache.Client, key, local, remote, func(address string, failure error) {
		state := api.Forwarding{Address: address, Pod: key, Port: remote}
		if failure != nil {
			state.Failure = failure.Error()
		}
		see(state)
	})
	// The tunnel may have noticed before the watch.
	if open.Err() == nil {
		endIfGone(inspect.Once(open, subject, inspect.PodSetOf(key)))
	}
	if open.Err() != nil {
		return context.Cause(open)
	}
	return err
}

// hasGone also holds for a Pod that has finished, or whose name another has taken. A Pod that cannot be read has not gone.
func hasGone(uid string, set inspect.PodSet, err error) bool {
	if err != nil {
		return fault.From(err, "").Cause == fault.NotFound
	}
	var pod struct {
		Status struct{ Phase corev1.PodPhase }
	}
	finished := set.Pods[0].Decode(&pod) == nil && (pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed)
	return finished || set.Pods[0].UID != uid
}
