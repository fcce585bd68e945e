package node

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	needsMemoryAnnotation = domain + "/needs-memory"
	runForAnnotation      = domain + "/run-for"
	logAnnotation         = domain + "/log"
	unreadyAnnotation     = domain + "/unready"

	reasonOOMKilled = "OOMKilled"
)

// fate is what the rules have in store for a container. The zero value is success.
type fate struct {
	unpullable bool
	exitCode   int32
	reason     string
	lastWords  string // its log's last line
}

func fateOf(pod *corev1.Pod, container *corev1.Container) fate {
	tag := imageTag(container.Image)
	if strings.Contains(tag, "bad") || strings.Contains(tag, "missing") {
		return fate{unpullable: true}
	}
	if strings.Contains(tag, "crash") {
		return fate{exitCode: 1, reason: "Error", lastWords: "fatal: " + container.Image + " failed to start"}
	}
	if code := exitCodeOf(container); code != 0 {
		return fate{exitCode: code, reason: "Error", lastWords: "exit status " + strconv.Itoa(int(code))}
	}
	needs, err := resource.ParseQuantity(pod.Annotations[needsMemoryAnnotation])
	limit := container.Resources.Limits.Memory()
	if err == nil && container.Name == mainContainer(pod) && !limit.IsZero() && limit.Cmp(needs) < 0 {
		return fate{exitCode: 137, reason: reasonOOMKilled, lastWords: "allocating " + needs.String() + " with a memory limit of " + limit.String()}
	}
	return fate{}
}

// probeFailure is the output of a container's failing readiness probe, if it has one.
func probeFailure(pod *corev1.Pod, container, image string) string {
	if text := pod.Annotations[unreadyAnnotation]; text != "" && container == mainContainer(pod) {
		return text
	}
	if strings.Contains(imageTag(image), "unready") {
		return "HTTP probe failed with statuscode: 503"
	}
	return ""
}

func imageTag(image string) string {
	named, _, _ := strings.Cut(image, "@")
	_, tag, _ := strings.Cut(path.Base(named), ":")
	return tag
}

var (
	shellScriptFlag = regexp.MustCompile(`^-[a-z]*c$`)
	// Only a script's last statement counts: real scripts are full of "|| exit 1".
	failingEnd = regexp.MustCompile(`(?:^|[;\n]|&&)\s*(?:(?:/usr)?(?:/bin/)?false|exit +(\d{1,3}))[;\s]*$`)
)

func exitCodeOf(container *corev1.Container) int32 {
	words := append(append([]string{}, container.Command...), container.Args...)
	script := strings.Join(words, " ")
	if last := len(words) - 1; last > 0 && shellScriptFlag.MatchString(words[last-1]) {
		script = words[last]
	}
	match := failingEnd.FindStringSubmatch(script)
	if match == nil {
		return 0
	}
	code, _ := strconv.ParseInt(cmp.Or(match[1], "1"), 10, 32) // the pattern allows only digits
	return int32(code)
}

func mainContainer(pod *corev1.Pod) string {
	return cmp.Or(pod.Annotations["kubectl.kubernetes.io/default-container"], pod.Spec.Containers[0].Name)
}

// runFor is how long containers run before they are ready, finish or fail.
func runFor(pod *corev1.Pod) time.Duration {
	duration, _ := time.ParseDuration(pod.Annotations[runForAnnotation]) // misreadRules reports a bad one
	return max(duration, 0)
}

// misreadRules describes the annotations that have no effect because they cannot be parsed.
func misreadRules(pod *corev1.Pod) []string {
	var complaints []string
	if text, set := pod.Annotations[runForAnnotation]; set {
		if _, err := time.ParseDuration(text); err != nil {
			complaints = append(complaints, runForAnnotation+" needs a duration such as 2s, not "+strconv.Quote(text))
		}
	}
	if text, set := pod.Annotations[needsMemoryAnnotation]; set {
		if _, err := resource.ParseQuantity(text); err != nil {
			complaints = append(complaints, needsMemoryAnnotation+" needs a quantity such as 3Gi, not "+strconv.Quote(text))
		}
	}
	return complaints
}
