package kustomize

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// inputsOf adds what Kustomize has done to a chart's unstable object to the digest of the chart's inputs.
func inputsOf(built, from *toolkit.Object) [sha256.Size]byte {
	before, after := leavesOf(from), leavesOf(built)
	edits := map[string]bool{}
	for l := range before {
		if !after[l] {
			// The value may have been a generated one.
			edits["-"+l.path] = true
		}
	}
	for l := range after {
		generated := func(text string) bool { return text != "" && strings.Contains(l.value, text) }
		if !before[l] && !slices.ContainsFunc(from.Variation.Generated, generated) {
			edits["+"+l.path+"="+l.value] = true
		}
	}
	return sha256.Sum256(fmt.Appendf(nil, "%x%q", from.Variation.Inputs, slices.Sorted(maps.Keys(edits))))
}

// leaf is a scalar in an object. Its path has no list indexes, since a chart may list items in a random order.
type leaf struct{ path, value string }

func leavesOf(object *toolkit.Object) map[leaf]bool {
	leaves := map[leaf]bool{}
	var walk func(path string, content any)
	walk = func(path string, content any) {
		switch content := content.(type) {
		case map[string]any:
			for key, value := range content {
				walk(path+"."+key, value)
			}
		case []any:
			for _, item := range content {
				walk(path, item)
			}
		default:
			leaves[leaf{path, fmt.Sprint(content)}] = true
		}
	}
	walk("", object.Value())
	return leaves
}
