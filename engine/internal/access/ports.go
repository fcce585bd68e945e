package access

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubectl/pkg/util"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/inspect"
)

// Ports lists the TCP ports of a Service, a Pod or a Pod template. The zero key stands for all the app's objects, Services first.
func Ports(ctx context.Context, subject inspect.Subject, key cluster.Key) ([]api.Port, error) {
	if key != (cluster.Key{}) {
		_, object, err := subject.Cache.Live(ctx, key)
		if err != nil {
			return nil, err
		}
		return declaredPorts(object), nil
	}
	var services, others []api.Port
	for _, result := range subject.Objects.Results() {
		switch {
		case result.Live == nil:
		case result.Key.Is("", "Service"):
			services = append(services, declaredPorts(result.Live)...)
		default:
			others = append(others, declaredPorts(result.Live)...)
		}
	}
	byObject := func(a, b api.Port) int { return a.Object.Compare(b.Object) }
	slices.SortStableFunc(services, byObject)
	slices.SortStableFunc(others, byObject)
	return append(services, others...), nil
}

func declaredPorts(object *cluster.Object) (ports []api.Port) {
	add := func(number int32, name string, protocol corev1.Protocol) {
		if isTCP(protocol) {
			ports = append(ports, api.Port{Object: object.Key, Number: int(number), Name: name})
		}
	}
	// A custom resource may give these fields any type. Those that fit are read all the same.
	var parsed struct {
		Spec struct {
			corev1.PodSpec
			Template corev1.PodTemplateSpec
			Ports    []corev1.ServicePort
		}
	}
	_ = object.Decode(&parsed)
	pod := parsed.Spec.Template.Spec
	switch {
	case object.Key.Is("", "Service"):
		for _, port := range parsed.Spec.Ports {
			add(port.Port, port.Name, port.Protocol)
		}
	case object.Key.Is("", "Pod"):
		pod = parsed.Spec.PodSpec
	}
	for _, container := range slices.Concat(pod.Containers, pod.InitContainers) {
		for _, port := range container.Ports {
			add(port.ContainerPort, port.Name, port.Protocol)
		}
	}
	return ports
}

func isTCP(protocol corev1.Protocol) bool { return protocol == "" || protocol == corev1.ProtocolTCP }

// mapping is [LOCAL:]PORT, as kubectl takes it.
type mapping struct {
	// local is zero for any free port. It counts only if hasLocal; otherwise it is the same as the remote one.
	local    int
	hasLocal bool
	// remote is a number or a name.
	remote string
}

func parseMapping(written string) (m mapping, _ error) {
	local, remote, hasLocal := strings.Cut(written, ":")
	if !hasLocal {
		local, remote = "", written
	}
	number, localErr := strconv.ParseUint(cmp.Or(local, "0"), 10, 16)
	port, notNumber := strconv.ParseUint(remote, 10, 16)
	isName := strings.ContainsAny(remote, "abcdefghijklmnopqrstuvwxyz") && !strings.Contains(remote, ":")
	if localErr != nil || !isName && (notNumber != nil || port == 0) {
		return m, refuse("Write a port from 1 to 65535 or its name, as in 80, 8080:http or :80. It listens on 127.0.0.1 only.", "%q is not [LOCAL:]PORT", written)
	}
	return mapping{int(number), hasLocal, remote}, nil
}

// resolve gives the local port, and the port of the Pod. service is nil unless the remote port is a Service's.
func (m mapping) resolve(service *corev1.Service, pod *corev1.Pod) (local, remote int, err error) {
	number, notNumber := strconv.ParseInt(m.remote, 10, 32)
	named, inPod := int32(number), int32(number)
	switch {
	case service != nil:
		i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool {
			return isTCP(p.Protocol) && (p.Name == m.remote || p.Port == named)
		})
		if i < 0 {
			return 0, 0, refuse("`reconsole describe` lists its ports.", "the Service %s has no TCP port %s", service.Name, m.remote)
		}
		port := service.Spec.Ports[i]
		if named, inPod = port.Port, cmp.Or(port.TargetPort.IntVal, port.Port); port.TargetPort.StrVal != "" {
			inPod, err = util.LookupContainerPortNumberByName(*pod, port.TargetPort.StrVal)
		}
	case notNumber != nil:
		inPod, err = util.LookupContainerPortNumberByName(*pod, m.remote)
		named = inPod
	}
	if err != nil {
		return 0, 0, refuse("Forward to the Pod, and give the port's number.", "%v", err)
	}
	if m.hasLocal {
		return m.local, int(inPod), nil
	}
	return int(named), int(inPod), nil
}
