package definition

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	strictjson "sigs.k8s.io/json"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// place is where a definition is written.
type place struct {
	file    string
	line    int
	node    *yaml.Node // when known, it gives a field's own line
	baseDir string     // what relative repoURLs start from; "" refuses them
	subject string     // such as "Application/shop"
}

// reader reads one definition, and collects what it cannot honour.
type reader struct {
	place
	warnings []string
}

func (p place) fail(field, remedy, format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	if field != "" {
		message = field + ": " + message
	}
	problem := &fault.Error{Phase: fault.Diff, Cause: fault.Render, Object: p.subject, Message: message, Remedy: remedy}
	return problem.At(p.file, p.lineOf(field))
}

// wrap places another package's error at a field.
func (p place) wrap(field string, err error) error {
	problem := fault.From(err, fault.Diff)
	return p.fail(field, problem.Remedy, "%s", problem.Message)
}

func (r *reader) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

func steps(field string) []string {
	return strings.FieldsFunc(field, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
}

// lineOf finds a field such as spec.sources[1].path, or as much of it as exists.
func (p place) lineOf(field string) int {
	line, node := p.line, p.node
	for _, step := range steps(field) {
		if node == nil {
			break
		}
		parent := node
		node = nil
		if index, err := strconv.Atoi(step); err == nil && parent.Kind == yaml.SequenceNode && index < len(parent.Content) {
			node, line = parent.Content[index], parent.Content[index].Line
		}
		for i := 0; parent.Kind == yaml.MappingNode && i+1 < len(parent.Content); i += 2 {
			if parent.Content[i].Value == step {
				node, line = parent.Content[i+1], parent.Content[i].Line
			}
		}
	}
	return line
}

// decode fills into from the JSON of field, and warns of each key that it does not know.
func (r *reader) decode(field string, data []byte, into any) error {
	if len(data) == 0 {
		return nil
	}
	unknown, err := strictjson.UnmarshalStrict(data, into, strictjson.DisallowUnknownFields)
	var mismatch *json.UnmarshalTypeError
	if errors.As(err, &mismatch) {
		found, _, _ := strings.Cut(mismatch.Value, " ")
		return r.fail(join(field, mismatch.Field), "Correct the value; text that looks like a number or a boolean needs quotes.",
			"must be %s, not %s", describeType(mismatch.Type), jsonTypes[found])
	}
	if err != nil {
		return r.fail(field, "Correct the value.", "%v", err)
	}
	for _, problem := range unknown {
		var key strictjson.FieldError
		if errors.As(problem, &key) {
			r.warn("%s is not a known key and has no effect%s", join(field, key.FieldPath()), nearestKey(reflect.TypeOf(into), steps(key.FieldPath())))
		}
	}
	return nil
}

func join(field, rest string) string {
	return strings.Trim(field+"."+rest, ".")
}

var jsonTypes = map[string]string{"string": "text", "number": "a number", "bool": "a boolean", "array": "a list", "object": "a map"}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a map"
	}
	return "a whole number"
}

// nearestKey suggests a key of t for the last step of path.
func nearestKey(t reflect.Type, path []string) string {
	for i, step := range path {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct {
			return ""
		}
		var keys []string
		for _, field := range reflect.VisibleFields(t) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if keys = append(keys, key); key == step {
				t = field.Type
			}
		}
		if near := text.Nearest(step, keys); i == len(path)-1 && near != "" {
			return "; did you mean " + near + "?"
		}
	}
	return ""
}
