package toolkit

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reconsole/reconsole/internal/fault"
)

var fluxVariable = regexp.MustCompile(`\$\{\w+(:?[-=][-.\w]*)?\}`)

// isSecretKey reports whether the API server allows the key for a Secret's value. The names of its fields fit that too.
// Flux fills in a variable such as ${USER} only after the render.
func isSecretKey(key string) bool {
	return len(validation.IsConfigMapKey(fluxVariable.ReplaceAllString(key, "x"))) == 0
}

// checkSecretKeys refuses a Secret with a key that no cluster would take. Such a key often has its value in it, as in
// {password:hunter2}, and keys are shown everywhere. So the error gives only its line.
func checkSecretKeys(object *Object, value any) ([]string, *fault.Error) {
	if !object.IsSecret() {
		return nil, nil
	}
	path := malformedKey(value, nil)
	if path == nil {
		return nil, nil
	}
	where := "the Secret"
	if len(path) > 1 {
		where = strings.Join(path[:len(path)-1], ".")
	}
	return path, Failure("Write each entry as key: value, with a space after the colon. A key has only letters, digits, - _ and dots.",
		"a key in %s is malformed; it is not shown, since it may hold a value", where)
}

func malformedKey(value any, path []string) []string {
	if len(path) == 2 && path[0] == "metadata" && slices.Contains([]string{"annotations", "labels"}, path[1]) {
		return nil
	}
	entries, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		below := append(slices.Clip(path), key)
		if !isSecretKey(key) {
			return below
		}
		if found := malformedKey(entries[key], below); found != nil {
			return found
		}
	}
	return nil
}
