package findings

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/observe"
	"github.com/reconsole/reconsole/internal/fault"
)

var now = time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)

// item is one object of a scene, in the namespace shop.
type item struct {
	kind, name string
	// meta and body are YAML entries. A time is written as its age, as in <90s>.
	meta, body string
	// app has the object. absent says that only its source does.
	app    string
	absent bool
}

func (i item) of(app string) item     { i.app = app; return i }
func (i item) with(meta string) item  { i.meta += ", " + meta; return i }
func (i item) gone() item             { i.absent = true; return i }
func (i item) named(name string) item { i.name = name; return i }

// but replaces parts of the object's text, given as old and new in turn.
func (i item) but(pairs ...string) item {
	replacer := strings.NewReplacer(pairs...)
	i.meta, i.body = replacer.Replace(i.meta), replacer.Replace(i.body)
	return i
}

var age = regexp.MustCompile(`<(\w+)>`)

func (i item) object(t *testing.T) *cluster.Object {
	t.Helper()
	key := kinds.Key(schema.ParseGroupKind(i.kind), "shop", i.name)
	if slices.Contains([]string{"Node", "Namespace", "StorageClass"}, key.Kind) {
		key.Namespace = ""
	} else if namespace, name, has := strings.Cut(i.name, "/"); has {
		key.Namespace, key.Name = namespace, name
	}
	document := age.ReplaceAllStringFunc(fmt.Sprintf("{metadata: {name: %s, creationTimestamp: <24h>%s}, %s}", key.Name, i.meta, i.body), func(written string) string {
		ago, err := time.ParseDuration(strings.Trim(written, "<>"))
		if err != nil {
			t.Fatal(err)
		}
		return `"` + now.Add(-ago).Format(time.RFC3339) + `"`
	})
	encoded, err := yaml.YAMLToJSON([]byte(document))
	if err != nil {
		t.Fatalf("%v: %s", err, document)
	}
	return &cluster.Object{Key: key, UID: "uid-" + key.Name, JSON: encoded}
}

// scene implements Cluster.
type scene struct {
	objects   map[listKey][]*Object
	events    []api.Event
	apps      []*App
	forbidden []string
	asked     []string
}

func newScene(t *testing.T, items []item) *scene {
	s := &scene{objects: map[listKey][]*Object{}}
	for _, i := range items {
		live := i.object(t)
		if i.kind == "Event" {
			s.events = append(s.events, observe.EventOf(live))
			continue
		}
		// The service keeps Pods as JSON.
		encoded, _ := json.Marshal(Parse(live))
		object := &Object{}
		if err := json.Unmarshal(encoded, object); err != nil {
			t.Fatal(err)
		}
		if key := (listKey{live.Key.GroupKind(), live.Key.Namespace}); !i.absent {
			s.objects[key] = append(s.objects[key], object)
		}
		if i.app == "" {
			continue
		}
		at := slices.IndexFunc(s.apps, func(app *App) bool { return app.ID.Name == i.app })
		if at < 0 {
			at, s.apps = len(s.apps), append(s.apps, &App{ID: api.AppID{Name: i.app}, Unmanaged: i.app == "none", Syncing: i.app == "syncing"})
		}
		if app := s.apps[at]; i.absent {
			app.Absent = append(app.Absent, Absent{Object: object})
		} else {
			app.Objects = append(app.Objects, object)
		}
	}
	return s
}

func (s *scene) ask(kind string) *fault.Error {
	if s.asked = union(s.asked, kind); slices.Contains(s.forbidden, kind) {
		return fault.New(fault.Observe, fault.RBAC, "", "%s", kind)
	}
	return nil
}

func (s *scene) List(kind schema.GroupKind, namespace string) ([]*Object, *fault.Error) {
	if problem := s.ask(kind.Kind); problem != nil {
		return nil, problem
	}
	return s.objects[listKey{kind, namespace}], nil
}

func (s *scene) ListMetadata(kind schema.GroupKind, namespace string) ([]*Object, *fault.Error) {
	return s.List(kind, namespace)
}

func (s *scene) Metadata(key cluster.Key) (*Object, *fault.Error) {
	objects, problem := s.List(key.GroupKind(), key.Namespace)
	if i := slices.IndexFunc(objects, func(o *Object) bool { return o.Key == key }); i >= 0 {
		return objects[i], nil
	}
	return nil, problem
}

func (s *scene) Events(_, reason string) ([]api.Event, *fault.Error) {
	if problem := s.ask("Event"); problem != nil {
		return nil, problem
	}
	return slices.DeleteFunc(slices.Clone(s.events), func(e api.Event) bool { return e.Reason != reason }), nil
}

func (s *scene) LastLines(run Run) []string {
	return []string{fmt.Sprintf("log of %s/%s, previous %t", run.Pod.Name, run.Container, run.Previous)}
}

func (s *scene) Operator(_ cluster.Key, manager string) string {
	return map[string]string{"db-operator": "Deployment/ops/db-operator"}[manager]
}

// row is one case of the rules.
type row struct {
	name      string
	items     []item
	forbidden []string
	// want has a headline for each finding. says are parts of their messages, evidence, remedies and offers.
	want, says []string
	unchecked  []string
	// since is the age of the first finding, and again the time until the next look. Zero is not checked.
	since, again time.Duration
}

func headline(f api.Finding) string {
	var apps, path []string
	for _, app := range f.Apps {
		apps = append(apps, app.Name)
	}
	for _, key := range f.Path {
		path = append(path, api.KindAndName(key))
	}
	if len(f.Path) > 0 && f.Path[len(f.Path)-1] != f.Object {
		path = append(path, "but the object is "+f.Object.String())
	}
	harm := map[api.Harm]string{api.HarmDown: "down", api.HarmReduced: "reduced", api.HarmBlocked: "blocked"}[f.Harm]
	return strings.TrimSpace(fmt.Sprintf("%s %s %v %s", f.Reason, harm, apps, strings.Join(path, " ")))
}

func check(t *testing.T, rows []row) {
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			s := newScene(t, r.items)
			s.forbidden = r.forbidden
			result := Find(s, s.apps, now)
			var got, words, unchecked []string
			for _, f := range result.Findings.Findings {
				got, words = append(got, headline(f)), slices.Concat(words, []string{f.Message, f.Remedy}, f.Evidence)
				for _, offer := range f.Offers {
					words = append(words, fmt.Sprintf("%s %T", offer.Label, offer.Action))
				}
				if f.Remedy == "" || len(f.Evidence) == 0 {
					t.Errorf("%s lacks a remedy or evidence", headline(f))
				}
			}
			said := strings.Join(words, "\n")
			if !slices.Equal(got, r.want) {
				t.Fatalf("found %q, want %q\n%s", got, r.want, said)
			}
			for _, part := range r.says {
				if !strings.Contains(said, part) {
					t.Errorf("%q is not in:\n%s", part, said)
				}
			}
			for _, problem := range result.Unchecked {
				unchecked = union(unchecked, problem.Message)
			}
			if !slices.Equal(unchecked, r.unchecked) {
				t.Errorf("unchecked %q, want %q", unchecked, r.unchecked)
			}
			if r.since != 0 && now.Sub(result.Findings.Findings[0].Since) != r.since {
				t.Errorf("began %s ago, want %s", now.Sub(result.Findings.Findings[0].Since), r.since)
			}
			if r.again != 0 && result.Again.Sub(now) != r.again {
				t.Errorf("looks again after %s, want %s", result.Again.Sub(now), r.again)
			}
		})
	}
}

func only(line string) []string { return []string{line} }

const (
	containers = "containers: [{name: main, image: 'web:1', ports: [{name: http, containerPort: 8080}], resources: {limits: {memory: 1Gi}}}]"
	running    = "state: {running: {startedAt: <1h>}}"
)

func workload(kind, name string, replicas int) item {
	return item{kind: kind, name: name, app: "shop", body: fmt.Sprintf("spec: {replicas: %d, template: {metadata: {labels: {app: %s}}, spec: {%s}}}, status: {}", replicas, name, containers)}
}

func deployment(name string, replicas int) item { return workload("Deployment.apps", name, replicas) }

func controlledBy(kind, name string) string {
	gk := schema.ParseGroupKind(kind)
	owner, _ := json.Marshal([]metav1.OwnerReference{{APIVersion: gk.WithVersion("v1").GroupVersion().String(), Kind: gk.Kind, Name: name, Controller: new(true)}})
	return "ownerReferences: " + string(owner)
}

// pod is named after its Deployment, as in web-1. status is that of its container, and Ready has been false for 5 minutes.
func pod(name, status string) item {
	owner := name[:strings.LastIndex(name, "-")]
	return item{
		kind: "Pod", name: name, meta: fmt.Sprintf(", labels: {app: %s, pod-template-hash: abc}, %s", owner, controlledBy("ReplicaSet.apps", owner+"-abc")),
		body: fmt.Sprintf(`spec: {nodeName: n1, restartPolicy: Always, %s},
			status: {phase: Running, conditions: [{type: Ready, status: "False", lastTransitionTime: <5m>}], containerStatuses: [{name: main, %s}]}`, containers, status),
	}.but("\n\t\t\t", " ")
}

func readyPod(name string) item { return pod(name, "ready: true, "+running).but(`"False"`, `"True"`) }

// young makes a Pod new, and unready from the start.
func (i item) young(age string) item { return i.with("creationTimestamp: "+age).but("<5m>", age) }

func waitingPod(name, reason, message string) item {
	return pod(name, fmt.Sprintf("state: {waiting: {reason: %s, message: %q}}", reason, message))
}

const crashed = "lastState: {terminated: {exitCode: 1, reason: Error, startedAt: <62s>, finishedAt: <60s>}}"

func crashingPod(name string) item {
	return pod(name, "restartCount: 4, state: {waiting: {reason: CrashLoopBackOff}}, "+crashed)
}

func pendingPod(name, message string) item {
	return pod(name, "").but("nodeName: n1, ", "", "type: Ready", fmt.Sprintf("type: PodScheduled, reason: Unschedulable, message: %q", message), "[{name: main, }]", "[]")
}

func (i item) under(kind, name string) item {
	i.meta = regexp.MustCompile(`ownerReferences: \[.*?\]`).ReplaceAllString(i.meta, controlledBy(kind, name))
	return i
}

func service(name, selector string) item {
	return item{kind: "Service", name: name, app: "shop", body: "spec: {selector: {" + selector + "}, ports: [{name: web, port: 80, targetPort: http}]}"}
}

func ingress(name, backend string) item {
	return item{kind: "Ingress.networking.k8s.io", name: name, app: "shop", body: "spec: {rules: [{host: a}, {http: {paths: [{backend: {service: {name: " + backend + ", port: {number: 80}}}}]}}]}"}
}

func node(name, conditions string) item {
	return item{kind: "Node", name: name, body: "spec: {}, status: {conditions: [" + conditions + "]}"}
}

func event(kind, name, reason, message string) item {
	return item{kind: "Event", name: "e", body: fmt.Sprintf("involvedObject: {kind: %s, namespace: shop, name: %s}, reason: %s, message: %q, lastTimestamp: <1s>", kind, name, reason, message)}
}

// shop is an Ingress, a Service and a Deployment of two replicas, with some more items.
func shop(more ...item) []item {
	return append([]item{ingress("web", "web"), service("web", "app: web"), deployment("web", 2)}, more...)
}

const front = "Ingress/web Service/web Deployment/web"
