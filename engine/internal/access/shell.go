package access

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/kubectl/pkg/cmd/util/podcmd"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/inspect"
	"github.com/reconsole/reconsole/internal/text"
)

// Shell prepares a command in a running container behind an object. The zero key stands for the app.
func Shell(ctx context.Context, subject inspect.Subject, key cluster.Key, options api.ShellOptions) (*api.Shell, error) {
	pods, err := candidates(ctx, subject, key, "a shell")
	if err != nil {
		return nil, err
	}
	pod, container, err := chooseContainer(pods, options.Container, key == cluster.Key{})
	if err != nil {
		return nil, err
	}
	client, command := subject.Cache.Client, options.Command
	if len(command) == 0 {
		if command, err = findShell(ctx, client, pod, container); err != nil {
			return nil, err
		}
	}
	return &api.Shell{Pod: pod, Container: container, Run: func(ctx context.Context, streams remotecommand.StreamOptions) (int, error) {
		status, err := cluster.Exec(ctx, client, pod, container, command, streams)
		return status, explain(err, pod, "pods/exec")
	}}, nil
}

// chooseContainer takes the first Pod in which the container runs. An empty name means each Pod's default.
// The Pods of a whole app do different jobs, so it does not choose between those of several workloads.
func chooseContainer(pods []*corev1.Pod, name string, wholeApp bool) (_ cluster.Key, container string, _ error) {
	if examples := onePerWorkload(pods); wholeApp && len(examples) > 1 {
		return cluster.Key{}, "", refuse("Name a workload or a Pod, such as "+strings.Join(examples[:min(len(examples), 5)], ", ")+".",
			"the app has the Pods of %s", text.Count(len(examples), "workload"))
	}
	var absent, stopped error
	for _, pod := range pods {
		found, err := podcmd.FindOrDefaultContainerByName(pod, name, true, io.Discard)
		switch {
		case err != nil:
			absent = cmp.Or(absent, refuse("Choose one of "+podcmd.AllContainerNames(pod)+".",
				"%s has no container %q", keyOf(pod), cmp.Or(name, pod.Annotations[podcmd.DefaultContainerAnnotationName])))
		case statusOf(pod, found.Name).State.Running == nil:
			stopped = cmp.Or(stopped, refuse("A shell needs a running container. Its logs and Events may say why it does not run.",
				"the container %s of %s does not run: %s", found.Name, keyOf(pod), whyStopped(pod, found.Name)))
		default:
			return keyOf(pod), found.Name, nil
		}
	}
	return cluster.Key{}, "", cmp.Or(stopped, absent)
}

func onePerWorkload(pods []*corev1.Pod) (names []string) {
	seen := map[types.UID]bool{}
	for _, pod := range pods {
		workload := pod.UID
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			workload = owner.UID
		}
		if !seen[workload] && pod.Status.Phase != corev1.PodSucceeded {
			seen[workload], names = true, append(names, "pod/"+pod.Name)
		}
	}
	slices.Sort(names)
	return names
}

func whyStopped(pod *corev1.Pod, container string) string {
	switch state := statusOf(pod, container).State; {
	case state.Waiting != nil && state.Waiting.Reason != "":
		return state.Waiting.Reason
	case state.Terminated != nil && state.Terminated.Reason != "":
		return state.Terminated.Reason
	}
	return "the Pod is " + string(cmp.Or(pod.Status.Phase, corev1.PodPending))
}

// noSuchProgram matches containerd's error. Other runtimes give an exit status instead.
var noSuchProgram = regexp.MustCompile(`exec: "\w+": executable file not found|executable file \S+ not found`)

// findShell tries each shell with a command that does nothing. So a missing shell is told from a shell that ends with
// status 127, and a missing right shows before the terminal is handed over.
func findShell(ctx context.Context, client *cluster.Client, pod cluster.Key, container string) ([]string, error) {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, shell := range []string{"bash", "sh"} {
		status, err := cluster.Exec(ctx, client, pod, container, []string{shell, "-c", "true"}, remotecommand.StreamOptions{Stdout: io.Discard, Stderr: io.Discard})
		if err == nil && status == 0 {
			return []string{shell}, nil
		}
		if err != nil && !noSuchProgram.MatchString(err.Error()) {
			return nil, explain(err, pod, "pods/exec")
		}
	}
	return nil, refuse("`kubectl debug` can add a container that has one. `reconsole shell` runs any other program of the image after --.",
		"the image of the container %s in %s has neither bash nor sh", container, pod)
}
