package tui

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const servedWorkload = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: 3000}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: app, image: "web:1", resources: {limits: {memory: 128Mi}}}
      - {name: proxy, image: "alpine:3"}
`

func TestAnIncidentWithoutLeavingTheConsole(t *testing.T) {
	l := newLab(t, servedWorkload)
	c := l.synced()
	c.WaitRow("Applications", "shop", "Healthy")

	c.Press("1", "g", "U")
	c.Wait("Usage of shop", "no metrics API", "/app", "128Mi")
	c.Press("esc")
	c.WaitGone("Usage of shop")

	c.Press("x")
	c.choose("web-.* proxy")
	c.Wait("proxy (simulated sh) $")
	c.Resize(90, 33)
	c.WaitFor("the shell to have the new size", func() bool {
		c.Type("stty size\r")
		return strings.Contains(c.Screen(), "33 90")
	})
	c.Type("exit 3\r")
	c.Wait("Applications", "ended with exit status 3")

	// The first key after the shell reaches the console.
	c.Press(">")
	c.Wait("Service/web:80")
	c.Press("enter")
	c.Wait("Local port")
	c.Type("0\r")
	var address string
	c.WaitFor("an address", func() bool {
		address = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(c.Screen())
		return address != ""
	})
	wantAnswer := func() {
		t.Helper()
		response, err := http.Get("http://" + address)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if body, err := io.ReadAll(response.Body); !strings.Contains(string(body), "port 3000 of "+l.namespace+"/web-") {
			t.Errorf("it answers %s, %v", body, err)
		}
	}
	wantAnswer()
	c.Wait("> forward " + strings.TrimPrefix(address, "127.0.0.1"))

	pod := regexp.MustCompile(`Pod/(web-\S+)`).FindStringSubmatch(c.Screen())[1]
	l.Delete(t, l.namespace, "pod/"+pod)
	c.Wait("1 forward ended", pod+" has gone")
	c.WaitFor("another Pod", func() bool {
		pods, err := l.Client.CoreV1().Pods(l.namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Running"})
		return err == nil && len(pods.Items) == 1
	})
	c.Press("enter")
	c.Wait("> forward :")
	wantAnswer()

	c.Press("X")
	c.WaitGone("> forward :")
	c.WaitFor("the port to close", func() bool {
		connection, err := net.Dial("tcp", address)
		if err == nil {
			connection.Close()
		}
		return err != nil
	})
	c.Press("esc")
	c.WaitGone("Port-forwards")

	c.pick("Deployment/web")
	c.Press("d")
	c.Wait("Describe Deployment/", "StrategyType:")
	c.Press("G")
	c.Wait("ScalingReplicaSet")
}
