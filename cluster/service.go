package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// proxyPatience bounds the wait for the first byte from the service proxy. A NetworkPolicy that keeps the API server
// out, as Flux's own does, drops the packets without an answer.
const proxyPatience = 5 * time.Second

// ServicePort is one port of a Service.
type ServicePort struct {
	Namespace, Name string
	Port            int
}

// GetFromService reads a path from an HTTP server inside the cluster, with this client's rights. It uses the API server's
// service proxy, or else a port-forward to one of the Service's Pods.
func (c *Client) GetFromService(ctx context.Context, service ServicePort, path string) (io.ReadCloser, error) {
	ways := []func(context.Context, ServicePort, string) (io.ReadCloser, error){c.getByProxy, c.getByForwarding}
	_, forwarded := c.forwarded.Load(service)
	if forwarded {
		slices.Reverse(ways)
	}
	body, firstErr := ways[0](ctx, service, path)
	if firstErr == nil || ctx.Err() != nil {
		return body, firstErr
	}
	body, err := ways[1](ctx, service, path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; %w", firstErr, err)
	case forwarded:
		c.forwarded.Delete(service)
	default:
		c.forwarded.Store(service, true)
	}
	return body, nil
}

func (c *Client) getByProxy(ctx context.Context, service ServicePort, path string) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	silent := time.AfterFunc(proxyPatience, func() { cancel(errors.New("no answer")) })
	body, err := c.rest.Get().AbsPath("/api/v1").Namespace(service.Namespace).Resource("services").
		Name(service.Name + ":" + strconv.Itoa(service.Port)).SubResource("proxy").Suffix(path).MaxRetries(0).Stream(ctx)
	if silent.Stop(); err != nil {
		cancel(err)
		return nil, fmt.Errorf("the service proxy: %w", context.Cause(ctx))
	}
	return closing{body, func() { cancel(nil) }}, nil
}

func (c *Client) getByForwarding(ctx context.Context, service ServicePort, path string) (_ io.ReadCloser, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("a port-forward: %w", err)
		}
	}()
	pod, port, err := c.backendOf(ctx, service)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost", nil)
	if err != nil {
		return nil, err
	}
	stream, err := c.dialPod(ctx, pod, port)
	if err != nil {
		return nil, err
	}
	var response *http.Response
	request.URL.Path, request.Close = path, true
	if err = request.Write(stream); err == nil {
		response, err = http.ReadResponse(bufio.NewReader(stream), request) //nolint:bodyclose // The caller closes it.
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s", pod, http.StatusText(response.StatusCode))
	}
	if err != nil {
		stream.Close()
		return nil, err
	}
	return closing{response.Body, func() { stream.Close() }}, nil
}

// backendOf finds a ready Pod of a Service, and the port that the Service's port leads to.
func (c *Client) backendOf(ctx context.Context, at ServicePort) (pod Key, port int, err error) {
	var service corev1.Service
	var pods corev1.PodList
	body, err := c.send(ctx, c.rest.Get().AbsPath("/api/v1").Namespace(at.Namespace).Resource("services").Name(at.Name))
	if err == nil {
		err = kjson.Unmarshal(body, &service)
	}
	// Without a selector, the list would have every Pod of the namespace.
	if err == nil && len(service.Spec.Selector) > 0 {
		selector := labels.Set(service.Spec.Selector).String()
		if body, err = c.send(ctx, c.rest.Get().AbsPath("/api/v1").Namespace(at.Namespace).Resource("pods").Param("labelSelector", selector)); err == nil {
			err = kjson.Unmarshal(body, &pods)
		}
	}
	if err != nil {
		return pod, 0, err
	}
	i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return int(p.Port) == at.Port })
	for _, candidate := range pods.Items {
		ready := slices.ContainsFunc(candidate.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
		if i >= 0 && ready && candidate.DeletionTimestamp == nil {
			if port = containerPort(candidate.Spec, service.Spec.Ports[i].TargetPort); port != 0 {
				return Key{Kind: "Pod", Namespace: at.Namespace, Name: candidate.Name}, port, nil
			}
		}
	}
	return pod, 0, fmt.Errorf("port %d of the Service %s/%s has no ready Pod", at.Port, at.Namespace, at.Name)
}

func containerPort(pod corev1.PodSpec, target intstr.IntOrString) int {
	for _, container := range pod.Containers {
		for _, port := range container.Ports {
			if target.Type == intstr.String && port.Name == target.StrVal {
				return int(port.ContainerPort)
			}
		}
	}
	return int(target.IntVal)
}

// closing is a body that first ends whatever carries it. Otherwise closing a body that is half read could wait for the rest.
type closing struct {
	io.ReadCloser
	end func()
}

func (c closing) Close() error {
	c.end()
	return c.ReadCloser.Close()
}
