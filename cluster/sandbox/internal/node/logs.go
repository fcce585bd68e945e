package node

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	heartbeat     = 2 * time.Second
	maxHeartbeats = 1000 // older ones count as rotated away
	followPoll    = 100 * time.Millisecond
	// The kubelet's format: RFC 3339 with a fixed number of digits.
	logTimeFormat = "2006-01-02T15:04:05.000000000Z07:00"
)

type logLine struct {
	at   time.Time
	text string
}

// containerLog is a container's output so far.
type containerLog struct {
	lines []logLine
	run   run
	open  bool // more may come
}

func (n *Node) handleLogs(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	read := func() (containerLog, error) {
		return n.readLog(r.PathValue("namespace")+"/"+r.PathValue("pod"), r.PathValue("container"), query.Get("previous") == "true")
	}
	first, err := read()
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	out := &logWriter{to: w, timestamps: query.Get("timestamps") == "true", room: number(query, "limitBytes")}
	out.write(backlog(first.lines, query))

	poll := time.NewTicker(followPoll)
	defer poll.Stop()
	for current := first; query.Get("follow") == "true" && current.open && out.room > 0; {
		seen := current.lines[len(current.lines)-1].at
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-poll.C:
		}
		if current, err = read(); err != nil || !current.run.started.Equal(first.run.started) {
			return
		}
		out.write(after(current.lines, seen))
	}
}

// number returns a parameter that the API server has validated, or no limit.
func number(query url.Values, name string) int {
	if value, err := strconv.Atoi(query.Get(name)); err == nil && value >= 0 {
		return value
	}
	return math.MaxInt
}

func backlog(lines []logLine, query url.Values) []logLine {
	if since, err := time.Parse(time.RFC3339, query.Get("sinceTime")); err == nil {
		lines = after(lines, since.Add(-time.Nanosecond))
	}
	if seconds := number(query, "sinceSeconds"); seconds < math.MaxInt32 {
		lines = after(lines, time.Now().Add(-time.Duration(seconds)*time.Second))
	}
	return lines[max(0, len(lines)-number(query, "tailLines")):]
}

func after(lines []logLine, since time.Time) []logLine {
	if i := slices.IndexFunc(lines, func(line logLine) bool { return line.at.After(since) }); i >= 0 {
		return lines[i:]
	}
	return nil
}

type logWriter struct {
	to         io.Writer
	timestamps bool
	room       int
}

func (w *logWriter) write(lines []logLine) {
	for _, line := range lines {
		text := line.text + "\n"
		if w.timestamps {
			text = line.at.UTC().Format(logTimeFormat) + " " + text
		}
		text = text[:min(len(text), w.room)]
		w.room -= len(text)
		fmt.Fprint(w.to, text)
	}
}

func (n *Node) readLog(key, name string, previous bool) (containerLog, error) {
	pod, found := n.pods.get(key)
	if !found {
		return containerLog{}, fmt.Errorf("pod %q does not exist", key)
	}
	run, now, started := n.runs.find(pod)
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name })
	if !started || i < 0 {
		return containerLog{}, fmt.Errorf("container %q in pod %q is waiting to start: ContainerCreating", name, pod.Name)
	}
	podStatus, _ := statusAt(pod, run, now)
	status := containerStatus(podStatus, name)
	switch {
	case previous && status.LastTerminationState.Terminated == nil:
		return containerLog{}, fmt.Errorf("previous terminated container %q in pod %q not found", name, pod.Name)
	case status.ContainerID == "":
		return containerLog{}, fmt.Errorf("container %q in pod %q is waiting to start: %s", name, pod.Name, status.State.Waiting.Reason)
	}
	attempt := status.RestartCount + 1
	if previous {
		attempt--
	}
	open := status.State.Running != nil
	lines := []logLine{{run.started, fmt.Sprintf("simulated log of %s (%s), run %d", name, containers[i].Image, attempt)}}
	lines = append(lines, run.notes...)
	if open {
		lines = append(lines, heartbeats(run.started, now)...)
	}
	slices.SortStableFunc(lines, func(a, b logLine) int { return a.at.Compare(b.at) })
	if !open {
		lines = append(lines, logLine{ending(run, pod, lines), cmp.Or(fateOf(pod, &containers[i]).lastWords, "done")})
	}
	return containerLog{lines: lines, run: run, open: open}, nil
}

// ending is when a container's last line appears: at its end, and after all its other lines.
func ending(run run, pod *corev1.Pod, lines []logLine) time.Time {
	return slices.MaxFunc([]time.Time{run.started.Add(runFor(pod)), lines[len(lines)-1].at}, time.Time.Compare).Add(time.Nanosecond)
}

func heartbeats(started, now time.Time) []logLine {
	var lines []logLine
	count := int(now.Sub(started) / heartbeat)
	for i := max(1, count-maxHeartbeats+1); i <= count; i++ {
		uptime := time.Duration(i) * heartbeat
		lines = append(lines, logLine{started.Add(uptime), "running for " + uptime.String()})
	}
	return lines
}
