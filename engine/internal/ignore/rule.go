// Package ignore parses Argo CD's ignoreDifferences rules, and finds the fields of an object that they name.
//
// It must not change an object; the package diff decides what happens to an ignored field. A rule is somebody else's
// input, so its jq expression must get no files, no environment and only limited time.
package ignore

import (
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// Rule is one entry of ignoreDifferences.
type Rule struct {
	Group     string   `json:"group,omitempty"`
	Kind      string   `json:"kind"`
	Name      string   `json:"name,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	Pointers  []string `json:"jsonPointers,omitempty"`
	JQ        []string `json:"jqPathExpressions,omitempty"`
	Managers  []string `json:"managedFieldsManagers,omitempty"`
}

// Equal reports whether two rules say the same, in whatever order.
func (r Rule) Equal(other Rule) bool {
	return r.Group == other.Group && r.Kind == other.Kind && r.Name == other.Name && r.Namespace == other.Namespace &&
		sameSet(r.Pointers, other.Pointers) && sameSet(r.JQ, other.JQ) && sameSet(r.Managers, other.Managers)
}

func sameSet(a, b []string) bool {
	set := func(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
	return slices.Equal(set(a), set(b))
}

// Summary gives the rule on one line, such as "apps/Deployment web: /spec/replicas".
func (r Rule) Summary() string {
	subject := r.Kind
	switch {
	case r.Group == "*" && r.Kind == "*":
		subject = "every kind"
	case r.Group != "":
		subject = r.Group + "/" + r.Kind
	}
	if r.Name != "" {
		subject += " " + r.Name
	}
	if r.Namespace != "" {
		subject += " in " + r.Namespace
	}
	parts := slices.Clone(r.Pointers)
	for _, expression := range r.JQ {
		parts = append(parts, strings.Join(strings.Fields(expression), " "))
	}
	for _, manager := range r.Managers {
		parts = append(parts, "fields of "+manager)
	}
	return subject + ": " + strings.Join(parts, ", ")
}

// YAML gives the rule as one item of an Application's ignoreDifferences.
func (r Rule) YAML() string {
	var out strings.Builder
	// Key by key, because Marshal would sort them and put the fields before the kind.
	write := func(key string, value any) {
		entry, _ := yaml.Marshal(map[string]any{key: value}) // strings always marshal
		for line := range strings.Lines(string(entry)) {
			if out.Len() == 0 {
				out.WriteString("- " + line)
			} else {
				out.WriteString("  " + line)
			}
		}
	}
	for _, field := range [][2]string{{"group", r.Group}, {"kind", r.Kind}, {"name", r.Name}, {"namespace", r.Namespace}} {
		if field[1] != "" {
			write(field[0], field[1])
		}
	}
	keys := []string{"jsonPointers", "jqPathExpressions", "managedFieldsManagers"}
	for i, list := range [][]string{r.Pointers, r.JQ, r.Managers} {
		if len(list) > 0 {
			write(keys[i], list)
		}
	}
	return out.String()
}

// StatefulPreset covers the fields that cannot be changed, or that the cluster
// fills in, once an app has volumes.
func StatefulPreset() []Rule {
	return []Rule{
		{Group: "*", Kind: "*", Pointers: []string{"/status"}},
		{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", JQ: []string{".spec.preserveUnknownFields"}},
		{Kind: "PersistentVolumeClaim", Pointers: []string{"/spec/volumeName", "/spec/storageClassName"}},
		{Group: "apps", Kind: "StatefulSet", Pointers: []string{"/spec/volumeClaimTemplates"}},
	}
}
