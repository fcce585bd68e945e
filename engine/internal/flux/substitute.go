package flux

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/envsubst"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/worker"
	"github.com/reconsole/reconsole/sources"
)

// substitution is a Kustomization's variables, and the objects that may use them.
type substitution struct {
	// Objects are by their index in the render.
	Objects   map[int]*sources.Object
	Variables map[string]string
	Strict    bool
	Secret    secretVariables
}

type substituted struct {
	Objects  map[int]*sources.Object
	Warnings []string
}

// substitutionTime is shorter than a render's limit, because the app keeps its place in the queue meanwhile.
const substitutionTime = 20 * time.Second

var substituting = worker.NewTask("substitute", func(_ *worker.Parent, s substitution) (substituted, error) { return s.run() })

// withinLimits uses a worker. A long variable that is used many times can fill the memory, and both come from the cluster.
func (s substitution) withinLimits() (substituted, error) {
	if len(s.Objects) == 0 || !worker.Available() {
		return s.run()
	}
	return substituting.Run(context.Background(), s, worker.Call{Time: substitutionTime, Fail: func(_, cause string) error {
		return fault.New(fault.Diff, fault.Render, "Look for a long variable that is used many times.", "substituting variables %s", cause)
	}})
}

func (s substitution) run() (done substituted, err error) {
	done.Objects = make(map[int]*sources.Object, len(s.Objects))
	for _, i := range slices.Sorted(maps.Keys(s.Objects)) {
		var unset error
		if done.Objects[i], unset = s.substitute(s.Objects[i], true); unset == nil {
			continue
		}
		if done.Objects[i], err = s.substitute(s.Objects[i], s.Strict); err != nil {
			return substituted{}, err
		}
		done.Warnings = append(done.Warnings, unset.Error()+". Unset variables are compared as empty. From Flux 2.9 on, they fail the build by default.")
	}
	return done, nil
}

// substitute fills the variables in, and marks the values that depend on a secret one. It finds those by filling in
// other values.
func (s substitution) substitute(object *sources.Object, strict bool) (*sources.Object, error) {
	used := map[sources.Mark][]string{}
	filled, err := filler{s, func(sources.Mark) bool { return false }, used}.fill(object, strict)
	if err != nil {
		return nil, err
	}
	for mark, values := range used {
		varied := filler{s, func(other sources.Mark) bool { return other == mark }, map[sources.Mark][]string{}}
		if other, err := varied.fill(object, strict); err == nil {
			filled.Trace(other, mark)
		} else {
			filled.Search(values, mark)
		}
	}
	filled.Remember(used[sources.Hidden])
	return filled, nil
}

// fill works on YAML, as Flux does, so that a value may turn out to be a number. Unless strict is set, an unset
// variable is empty.
func (f filler) fill(object *sources.Object, strict bool) (*sources.Object, error) {
	fail := func(remedy, format string, args ...any) (*sources.Object, error) {
		return nil, fault.New(fault.Diff, fault.Render, remedy, format, args...).At(object.File, object.Line)
	}
	document, err := yaml.JSONToYAML(object.JSON)
	if err != nil {
		return nil, err
	}
	text, err := envsubst.Eval(string(document), func(name string) (string, bool) {
		value, set := f.value(name)
		return strings.ReplaceAll(value, "\n", ""), set || !strict
	})
	if err != nil {
		return fail("Set the variable, give it a default, or write $${ for ${.", "substituting in %s/%s: %v", object.Kind, object.Name, err)
	}
	filled := *object
	// The parser's error is left out, because it could quote a variable that came from a Secret.
	if filled.JSON, err = yaml.YAMLToJSON([]byte(text)); err != nil || !identify(&filled) {
		return fail("Quote the variable, or correct its value.", "%s/%s is no manifest once its variables are filled in", object.Kind, object.Name)
	}
	return &filled, nil
}
