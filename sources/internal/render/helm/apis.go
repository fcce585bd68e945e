package helm

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
)

// everyGroup stands for the whole list of APIs, and ends an entry of that list whose kinds are unknown.
const everyGroup = "*"

// answeredAPIs drops the marks of the APIs that do not answer. A chart that asks for a kind of such an API is refused,
// since either answer could be wrong.
func answeredAPIs(texts [][]byte, apis []string) (answered []string, err error) {
	for _, api := range apis {
		prefix, down := strings.CutSuffix(api, everyGroup)
		if !down {
			answered = append(answered, api)
			continue
		}
		// A path such as /apis/metrics.k8s.io/v1/nodes goes on in lower case.
		if occurs(texts, prefix, func(rest []byte) bool { return len(rest) == 0 || rest[0] < 'a' || rest[0] > 'z' }) {
			return nil, fault.New(fault.Observe, fault.Unreachable, "`kubectl get apiservices` shows why. The chart renders again once that API is back.",
				"the chart asks for a kind of the API %s, which does not answer", strings.TrimSuffix(prefix, "/"))
		}
	}
	return answered, nil
}

// namedGroups lists the API groups that a chart may test for. Helm does not say which it does, so these are all that it names.
func namedGroups(texts [][]byte, apis []string) []string {
	if occurs(texts, ".APIVersions", func(rest []byte) bool { return !bytes.HasPrefix(rest, []byte(".Has")) }) {
		return []string{everyGroup}
	}
	served, named := map[string]bool{}, map[string]bool{}
	for _, api := range apis {
		group, _, _ := strings.Cut(api, "/")
		served[group] = true
	}
	endsName := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '.' && r != '-' && r != '/'
	}
	for _, text := range texts {
		for word := range bytes.FieldsFuncSeq(text, endsName) {
			group, version, _ := bytes.Cut(word, []byte("/"))
			versioned := len(version) > 1 && version[0] == 'v' && version[1] >= '0' && version[1] <= '9'
			if served[string(group)] || (versioned && bytes.Contains(group, []byte("."))) {
				named[string(group)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(named))
}

// occurs reports whether a word is anywhere followed by text that passes a test.
func occurs(texts [][]byte, word string, followedBy func(rest []byte) bool) bool {
	return slices.ContainsFunc(texts, func(text []byte) bool {
		for found := true; found; {
			if _, text, found = bytes.Cut(text, []byte(word)); found && followedBy(text) {
				return true
			}
		}
		return false
	})
}
