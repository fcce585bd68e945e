package testenv_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"github.com/reconsole/reconsole/internal/testenv"
)

func configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func TestProxyFaults(t *testing.T) {
	c := testenv.Shared(t)
	failed := func(err error) bool { return err != nil }
	for name, test := range map[string]struct {
		fault   testenv.Fault
		timeout time.Duration
		matches func(error) bool
		written bool
	}{
		"no fault forwards":             {matches: func(err error) bool { return err == nil }, written: true},
		"a refusal carries its status":  {fault: testenv.Fault{Status: http.StatusServiceUnavailable}, matches: apierrors.IsServiceUnavailable},
		"a drop before loses the write": {fault: testenv.Fault{DropBefore: true}, matches: failed},
		"a drop after keeps the write":  {fault: testenv.Fault{DropAfter: true}, matches: failed, written: true},
		"a delay outlasts a short wait": {fault: testenv.Fault{Delay: time.Hour}, timeout: 100 * time.Millisecond, matches: failed},
		"throttling says when to return": {fault: testenv.Fault{Status: http.StatusTooManyRequests, RetryAfter: 7}, matches: func(err error) bool {
			seconds, _ := apierrors.SuggestsClientDelay(err)
			return apierrors.IsTooManyRequests(err) && seconds == 7
		}},
	} {
		t.Run(name, func(t *testing.T) {
			user := c.User(t, c.Namespace(t))
			proxy := c.Proxy(t, user)
			proxy.Intercept(func(testenv.Request) testenv.Fault { return test.fault })
			err := clientFrom(t, proxy.Kubeconfig).CoreV1().RESTClient().Post().Namespace(user.Namespace).Resource("configmaps").
				Body(configMap("one")).MaxRetries(0).Timeout(test.timeout).Do(t.Context()).Error()
			if !test.matches(err) {
				t.Errorf("unexpected result: %v", err)
			}
			if writes := c.Writes(t, user); (len(writes) == 1) != test.written {
				t.Errorf("the API server saw %v", writes)
			}
		})
	}
}

func TestProxyDescribesRequestsAsTheAuditLogDoes(t *testing.T) {
	c := testenv.Shared(t)
	user := c.User(t, c.Namespace(t))
	c.Apply(t, "setup", user.Namespace, settings)
	proxy := c.Proxy(t, user)
	seen := make(chan testenv.Request, 10)
	proxy.Intercept(func(r testenv.Request) testenv.Fault { seen <- r; return testenv.Fault{} })
	client := kubernetes.NewForConfigOrDie(proxy.Config)

	_, err := client.AppsV1().Deployments(user.Namespace).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	_, err = client.AppsV1().Deployments(user.Namespace).GetScale(t.Context(), "absent", metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		t.Fatal(err)
	}
	must(t, client.CoreV1().ConfigMaps(user.Namespace).Delete(t.Context(), "settings", metav1.DeleteOptions{DryRun: []string{"All"}}))

	logged := c.Requests(t, user)
	if len(logged) != 3 {
		t.Fatalf("the log has %v", logged)
	}
	for _, want := range logged {
		want.Code, want.At = 0, time.Time{}
		if got := <-seen; got != want {
			t.Errorf("the proxy saw %#v, the log %#v", got, want)
		}
	}
}

func TestProxyRefusesARotatedToken(t *testing.T) {
	c := testenv.Shared(t)
	proxy := c.Proxy(t, c.User(t, "default"))
	fresh := *proxy.Config
	fresh.BearerToken = proxy.RotateToken()
	if _, err := kubernetes.NewForConfigOrDie(proxy.Config).ServerVersion(); !apierrors.IsUnauthorized(err) {
		t.Errorf("the old token got %v", err)
	}
	_, err := kubernetes.NewForConfigOrDie(&fresh).ServerVersion()
	must(t, err)
}

func TestProxyWatchFaults(t *testing.T) {
	c := testenv.Shared(t)
	user := c.User(t, c.Namespace(t))
	proxy := c.Proxy(t, user)
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	open := func() watch.Interface {
		w, err := clientFrom(t, proxy.Kubeconfig).CoreV1().Secrets(user.Namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
		must(t, err)
		return w
	}
	create := func(name string) {
		c.Apply(t, "setup", user.Namespace, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s}}`, name))
	}
	expect := func(w watch.Interface, name string) {
		t.Helper()
		event := <-w.ResultChan()
		if secret, ok := event.Object.(*corev1.Secret); !ok || secret.Name != name {
			t.Fatalf("got %v, want %s", event, name)
		}
	}

	first := open()
	resume := proxy.StallWatches("secrets")
	second := open()
	create("held")
	expect(second, "held")
	select {
	case event := <-first.ResultChan():
		t.Fatalf("a stalled watch delivered %v", event)
	default:
	}
	resume()
	expect(first, "held")
	second.Stop()
	testenv.Eventually(t, "one watch to be left", func() bool { return proxy.Watches() == 1 })

	proxy.LoseEvents(1)
	create("lost")
	create("delivered")
	expect(first, "delivered")

	proxy.StallWatches()
	create("never-seen")
	proxy.ExpireWatches()
	if event := <-first.ResultChan(); !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
		t.Fatalf("got %v, want an expiry", event)
	}
}
