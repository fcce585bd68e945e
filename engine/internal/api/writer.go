package api

// WriterKind says what sort of thing a field manager is.
type WriterKind string

// The kinds of writer. WriterPerson is a tool for people, such as kubectl, which a script may run too.
const (
	WriterPerson     WriterKind = "person"
	WriterAutoscaler WriterKind = "autoscaler"
	WriterOperator   WriterKind = "operator"
	WriterKubernetes WriterKind = "kubernetes"
	WriterHelm       WriterKind = "helm"
	WriterArgoCD     WriterKind = "argocd"
	WriterFlux       WriterKind = "flux"
	WriterReconsole  WriterKind = "reconsole"
)

// Writer is what is behind a field manager. It is zero where that is not known.
type Writer struct {
	Kind WriterKind `json:"kind"`
	// Name is for a sentence, as in "kubectl edit" or "HorizontalPodAutoscaler/web".
	Name string `json:"name"`
	// Object is the autoscaler, or the operator's workload. It is zero for the other kinds, and for an autoscaler that was not found.
	Object ObjectID `json:"object,omitzero"`
	// Evidence says how an operator was found.
	Evidence string `json:"evidence,omitempty"`
}
