package health

import (
	"cmp"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// object reads unstructured content. What is absent, or of another type, reads as zero.
type object map[string]any

func (o object) at(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o, path...)
	return value
}

func (o object) text(path ...string) string {
	value, _ := o.at(path...).(string)
	return value
}

func (o object) child(path ...string) object {
	value, _ := o.at(path...).(map[string]any)
	return value
}

func (o object) list(path ...string) []object {
	items, _ := o.at(path...).([]any)
	var children []object
	for _, item := range items {
		if child, ok := item.(map[string]any); ok {
			children = append(children, child)
		}
	}
	return children
}

func (o object) number(absent int64, path ...string) int64 {
	switch value := o.at(path...).(type) {
	case int64:
		return value
	case float64:
		return int64(value)
	case string: // Argo Rollouts writes its observedGeneration so
		if number, err := strconv.ParseInt(value, 10, 64); err == nil {
			return number
		}
	}
	return absent
}

// outdated reports whether a status or condition describes an older generation of o.
func (o object) outdated(report object) bool {
	generation := o.number(0, "metadata", "generation")
	return report.number(generation, "observedGeneration") < generation
}

type condition struct {
	status, reason, message string
	outdated                bool
}

func (o object) condition(kind string) condition {
	for _, c := range o.list("status", "conditions") {
		if c.text("type") == kind {
			return condition{c.text("status"), c.text("reason"), c.text("message"), o.outdated(c)}
		}
	}
	return condition{}
}

func (c condition) isTrue() bool { return c.status == "True" }

func (c condition) isFalse() bool { return c.status == "False" }

func (c condition) String() string {
	if c.reason != "" && c.message != "" {
		return c.reason + ": " + c.message
	}
	return cmp.Or(c.reason, c.message)
}
