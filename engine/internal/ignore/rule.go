// Package ignore reads Argo CD's ignoreDifferences rules and finds what they cover.
package ignore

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
