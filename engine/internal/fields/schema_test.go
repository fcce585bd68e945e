package fields

import (
	"slices"
	"testing"

	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func pod(spec string) string       { return "{apiVersion: v1, kind: Pod, spec: {" + spec + "}}" }
func container(rest string) string { return pod("containers: [{name: web, " + rest + "}]") }
func service(spec string) string   { return "{apiVersion: v1, kind: Service, spec: {" + spec + "}}" }
func instance(spec string) string {
	return "{apiVersion: example.com/v1, kind: Instance, spec: {" + spec + "}}"
}

func deployment(spec string) string {
	return "{apiVersion: apps/v1, kind: Deployment, spec: {" + spec + "}}"
}

func networkPolicy(spec string) string {
	return "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {" + spec + "}}"
}

func roleBinding(subject string) string {
	return "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, subjects: [{name: a, " + subject + "}]}"
}

func claimTemplate(spec string) string {
	return "{apiVersion: apps/v1, kind: StatefulSet, spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {" + spec + "}}]}}"
}

func parse(t *testing.T, manifest string) (map[string]any, Shape) {
	t.Helper()
	content := kubetest.Content(t, manifest)
	return content, ShapeOf(kubetest.Schema(t, content))
}

func TestCheck(t *testing.T) {
	const web = `.spec.containers[name="web"]`
	for name, c := range map[string]struct{ manifest, message, remedy, location string }{
		"a sound manifest":                {manifest: container("image: web, args: [a], env: [{name: A}], resources: {limits: {cpu: 1}}")},
		"a null means not set":            {manifest: container("args: null")},
		"content without a schema":        {manifest: instance("free: {a: [1, {b: true}]}")},
		"one port number for TCP and UDP": {manifest: service("ports: [{port: 53, protocol: TCP}, {port: 53, protocol: UDP}]")},
		"a misspelt field":                {instance("teir: gold"), "unknown field .spec.teir; did you mean tier?", "Rename it to tier.", "[spec, teir]"},
		"an unknown field":                {manifest: container("zzzzzzzz: 1"), message: "unknown field " + web + ".zzzzzzzz", location: "[spec, containers, 0, zzzzzzzz]"},
		"one variable twice":              {manifest: container("env: [{name: A}, {name: A}]"), message: web + `.env lists [name="A"] twice`, location: "[spec, containers, 0, env, 1]"},
		"one member of a set twice":       {manifest: instance("zones: [a, a]"), message: `.spec.zones lists [="a"] twice`, location: "[spec, zones, 1]"},
		"an atomic list may repeat":       {manifest: container("args: [a, a]")},
		"a number for a string":           {container("args: [a, 1]"), web + ".args[1] must be a string", "Put the value in quotes.", "[spec, containers, 0, args, 1]"},
		"a string for a number":           {instance("size: large"), ".spec.size must be a number", "Correct the value.", "[spec, size]"},
		"a string for a boolean":          {instance(`public: "true"`), ".spec.public must be a boolean", "Correct the value.", "[spec, public]"},
		"a map for a list":                {instance("flags: {a: b}"), ".spec.flags must be a list", "Correct the value.", "[spec, flags]"},
		"a list for a map":                {instance("replica: [a]"), ".spec.replica must be a map", "Correct the value.", "[spec, replica]"},
	} {
		t.Run(name, func(t *testing.T) {
			var got Violation
			if found := Check(parse(t, c.manifest)); found != nil {
				got = *found
			}
			if got.Message != c.message || (c.remedy != "" && got.Remedy != c.remedy) {
				t.Errorf("got %+v, want %q and %q", got, c.message, c.remedy)
			}
			kubetest.WantYAML(t, got.Location, c.location)
		})
	}
}

func TestNormalize(t *testing.T) {
	for name, c := range map[string]struct{ manifest, want string }{
		"a declared null goes":                     {container("args: null"), container("")},
		"a null without a schema stays":            {instance("free: {a: null}"), instance("free: {a: null}")},
		"a default in a list key is spelt out":     {service("ports: [{port: 80}]"), service("ports: [{port: 80, protocol: TCP}]")},
		"a key that is set stays":                  {service("ports: [{port: 53, protocol: UDP}]"), service("ports: [{port: 53, protocol: UDP}]")},
		"a required key is not made up":            {service("ports: [{protocol: TCP}]"), service("ports: [{protocol: TCP}]")},
		"other defaults are not spelt out":         {instance("users: [{name: a}]"), instance("users: [{name: a}]")},
		"serviceAccount becomes the present field": {pod("serviceAccount: a"), pod("serviceAccountName: a")},
		"an empty account is none":                 {pod(`serviceAccountName: "", serviceAccount: ""`), pod("")},
	} {
		t.Run(name, func(t *testing.T) {
			content, shape := parse(t, c.manifest)
			Normalize(content, shape)
			kubetest.WantYAML(t, content, c.want)
		})
	}
}

func TestWhatTheServerStoresAlike(t *testing.T) {
	limit := func(entry string) string { return container("resources: {limits: {" + entry + "}}") }
	pulled := func(image, policy string) [2]string {
		return [2]string{container("image: '" + image + "'"), container("image: '" + image + "', imagePullPolicy: " + policy)}
	}
	for name, c := range map[string]struct {
		pair  [2]string
		alike bool
	}{
		"1024Mi is 1Gi":                        {[2]string{limit("memory: 1024Mi"), limit("memory: 1Gi")}, true},
		"0.5 is 500m":                          {[2]string{limit("cpu: 0.5"), limit("cpu: 500m")}, true},
		"less than 1m is rounded up":           {[2]string{limit("cpu: 0.0001"), limit("cpu: 1m")}, true},
		"1G is not 1Gi":                        {[2]string{limit("memory: 1G"), limit("memory: 1Gi")}, false},
		"text that is no quantity is compared": {[2]string{limit("cpu: some"), limit("cpu: more")}, false},
		"a string is not a quantity":           {[2]string{container("args: [1024Mi]"), container("args: [1Gi]")}, false},
		"null, empty and false are absence":    {[2]string{container("args: [], env: null, resources: {}, stdin: false"), container("")}, true},
		"runAsUser 0 is a value":               {[2]string{pod("securityContext: {runAsUser: 0}"), pod("")}, false},
		"an empty emptyDir is a value":         {[2]string{pod("volumes: [{name: a, emptyDir: {}}]"), pod("volumes: [{name: a}]")}, false},
		"one replica is the default":           {[2]string{deployment("replicas: 1"), deployment("")}, true},
		"no replicas are not":                  {[2]string{deployment("replicas: 0"), deployment("")}, false},
		"a probe's defaults": {[2]string{
			container("livenessProbe: {httpGet: {port: 80, path: /, scheme: HTTP}, periodSeconds: 10}"), container("livenessProbe: {httpGet: {port: 80}}"),
		}, true},
		"a tag is pulled if not present":       {pulled("web:1", "IfNotPresent"), true},
		"and not always":                       {pulled("web:1", "Always"), false},
		"latest is always pulled":              {pulled("web:latest", "Always"), true},
		"a registry's port is no tag":          {pulled("registry:5000/web", "Always"), true},
		"a digest is pulled if not present":    {pulled("web@sha256:abc", "IfNotPresent"), true},
		"targetPort defaults to port":          {[2]string{service("ports: [{port: 80, targetPort: 80}]"), service("ports: [{port: 80}]")}, true},
		"and to no other port":                 {[2]string{service("ports: [{port: 80, targetPort: 81}]"), service("ports: [{port: 80}]")}, false},
		"serviceAccount copies the newer name": {[2]string{pod("serviceAccountName: a, serviceAccount: a"), pod("serviceAccountName: a")}, true},
		"policyTypes without egress rules":     {[2]string{networkPolicy("policyTypes: [Ingress]"), networkPolicy("")}, true},
		"policyTypes with them":                {[2]string{networkPolicy("egress: [{}], policyTypes: [Ingress, Egress]"), networkPolicy("egress: [{}]")}, true},
		"denying all egress is no default":     {[2]string{networkPolicy("policyTypes: [Ingress, Egress]"), networkPolicy("")}, false},
		"a user's API group":                   {[2]string{roleBinding("kind: User, apiGroup: rbac.authorization.k8s.io"), roleBinding("kind: User")}, true},
		"a service account has none":           {[2]string{roleBinding("kind: ServiceAccount, apiGroup: rbac.authorization.k8s.io"), roleBinding("kind: ServiceAccount")}, false},
		"defaults inside an atomic list":       {[2]string{claimTemplate("volumeMode: Filesystem"), claimTemplate("")}, true},
		"a CRD's defaults":                     {[2]string{instance("tier: basic, rules: [{from: a, allow: true}]"), instance("rules: [{from: a}]")}, true},
		"a CRD's false is a value":             {[2]string{instance("public: false"), instance("")}, false},
		"the order of an atomic list counts":   {[2]string{container("args: [a, b]"), container("args: [b, a]")}, false},
	} {
		t.Run(name, func(t *testing.T) {
			a, shape := parse(t, c.pair[0])
			b, _ := parse(t, c.pair[1])
			if StoredAlike(a, b, shape) != c.alike || StoredAlike(b, a, shape) != c.alike {
				t.Errorf("want alike to be %t:\n%v\n%v", c.alike, Canonical(a, shape), Canonical(b, shape))
			}
		})
	}
}

func flatten(t *testing.T, manifest string) *Tree {
	t.Helper()
	content, shape := parse(t, manifest)
	return Flatten(content, shape, func(id ID) bool { return id == IDOf(Named("apiVersion")) || id == IDOf(Named("kind")) })
}

func TestAlikeAndIdenticalAtOneField(t *testing.T) {
	memory := path("spec", "containers", key("name", "web"), "resources", "limits", "memory")
	for name, c := range map[string]struct {
		first, second    string
		at               Path
		alike, identical bool
	}{
		"absent on both sides":                 {instance("size: 1"), instance("size: 1"), Named("spec", "tier"), true, true},
		"a default against absence":            {instance("size: 1, tier: basic"), instance("size: 1"), Named("spec", "tier"), true, true},
		"another value against absence":        {instance("size: 1, tier: gold"), instance("size: 1"), Named("spec", "tier"), false, false},
		"a default in a section that is there": {instance("replica: {lag: 5}"), instance("replica: {}"), Named("spec", "replica", "lag"), true, true},
		"a default in a section that is not":   {instance("replica: {lag: 5}"), instance("size: 1"), Named("spec", "replica", "lag"), false, false},
		"a default in a defaulted section": {
			deployment("strategy: {rollingUpdate: {maxSurge: 25%}}"), deployment("paused: true"), Named("spec", "strategy", "rollingUpdate", "maxSurge"), true, true,
		},
		"sections leave differences to their entries": {instance("replica: {lag: 1}"), instance("replica: {lag: 2}"), Named("spec", "replica"), true, true},
		"two spellings of a quantity": {
			container("resources: {limits: {memory: 1024Mi}}"), container("resources: {limits: {memory: 1Gi}}"), memory, true, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			first, second, id := flatten(t, c.first), flatten(t, c.second), IDOf(c.at)
			for _, pair := range [][2]*Tree{{first, second}, {second, first}} {
				if alike, identical := Alike(id, pair[0], pair[1]), Identical(id, pair[0], pair[1]); alike != c.alike || identical != c.identical {
					t.Errorf("alike is %t and identical %t, want %t and %t", alike, identical, c.alike, c.identical)
				}
			}
		})
	}
}

func TestLeavesAreWhatServerSideApplyOwnsWhole(t *testing.T) {
	for name, c := range map[string]struct {
		manifest string
		want     []string
	}{
		"a keyed list by item":          {instance("users: [{name: b, role: r}, {name: a}]"), []string{`key .spec.users[name="b"].name`, `.spec.users[name="b"].role`, `key .spec.users[name="a"].name`}},
		"an item with two keys":         {service("ports: [{protocol: TCP, port: 80}]"), []string{`key .spec.ports[port=80,protocol="TCP"].port`, `key .spec.ports[port=80,protocol="TCP"].protocol`}},
		"the last of two equal keys":    {instance("users: [{name: a, role: r}, {name: a}]"), []string{`key .spec.users[name="a"].name`}},
		"a set by member":               {instance("zones: [a, b]"), []string{`.spec.zones[="a"]`, `.spec.zones[="b"]`}},
		"an atomic list whole":          {instance("rules: [{from: a}]"), []string{".spec.rules"}},
		"an atomic map whole":           {service("selector: {a: b, c: d}"), []string{".spec.selector"}},
		"an empty map":                  {instance("replica: {}"), []string{".spec.replica"}},
		"no schema: maps by key sorted": {instance("free: {z: [1], a: {b: 1}}"), []string{".spec.free.a.b", ".spec.free.z"}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, leaf := range flatten(t, c.manifest).Leaves {
				spelt := leaf.Path.String()
				if leaf.IsKey {
					spelt = "key " + spelt
				}
				got = append(got, spelt)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestPathToNamesItemsByKeyOutsideAtomicValues(t *testing.T) {
	content, shape := parse(t, instance("users: [{name: a}, {name: b, role: r}], rules: [{from: a}], zones: [z]"))
	for want, location := range map[string][]any{
		`.spec.users[name="b"].role`: {"spec", "users", 1, "role"},
		`.spec.zones[="z"]`:          {"spec", "zones", 0},
		".spec.rules[0].from":        {"spec", "rules", 0, "from"},
		"":                           {"spec", "users", 2},
	} {
		if got := shape.PathTo(content, location).String(); got != want {
			t.Errorf("%v: got %q, want %q", location, got, want)
		}
	}
}

func TestWithDefaultsOfCopiesDefaultsAndNothingElse(t *testing.T) {
	content, shape := parse(t, instance("rules: [{from: a}, {from: b}, {from: c}]"))
	stored, _ := parse(t, instance("size: 1, tier: basic, rules: [{from: x, allow: true}, {from: b, allow: false}]"))
	kubetest.WantYAML(t, WithDefaultsOf(content, stored, shape), instance("tier: basic, rules: [{from: a, allow: true}, {from: b}, {from: c}]"))
	kubetest.WantYAML(t, content, instance("rules: [{from: a}, {from: b}, {from: c}]"))
}
