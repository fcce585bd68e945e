// Package managers tells what a field manager is, from its name and from evidence that the caller has gathered.
// A name is chosen by the client that writes, so it is a statement and no proof. The package does no I/O.
package managers

import (
	"cmp"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// Autoscaler is a HorizontalPodAutoscaler. The zero value stands for none.
type Autoscaler struct {
	Key cluster.Key
	// Maker is the object that controls it, such as KEDA's ScaledObject. It is zero if there is none.
	Maker    cluster.Key
	Min, Max int64
}

// String names it in a sentence.
func (a Autoscaler) String() string {
	if a.Maker.Name != "" {
		return api.KindAndName(a.Key) + " of " + api.KindAndName(a.Maker)
	}
	return api.KindAndName(a.Key)
}

const (
	controllerManager = "kube-controller-manager"
	scaleSubresource  = "scale"
)

var byName = map[string]api.Writer{
	api.FieldManager:                {Kind: api.WriterReconsole, Name: "reconsole"},
	"helm":                          {Kind: api.WriterHelm, Name: "Helm"},
	"Helm":                          {Kind: api.WriterHelm, Name: "Helm"},
	"terraform-provider-helm":       {Kind: api.WriterHelm, Name: "Helm"},
	"argocd-controller":             {Kind: api.WriterArgoCD, Name: "Argo CD"},
	"argocd-application-controller": {Kind: api.WriterArgoCD, Name: "Argo CD"},
	"argocd-server":                 {Kind: api.WriterPerson, Name: "Argo CD's UI or API"},
	"kustomize-controller":          {Kind: api.WriterFlux, Name: "Flux"},
	"helm-controller":               {Kind: api.WriterFlux, Name: "Flux"},
	"flux":                          {Kind: api.WriterPerson, Name: "the flux command"},
	"k9s":                           {Kind: api.WriterPerson, Name: "k9s"},
	"oc":                            {Kind: api.WriterPerson, Name: "oc"},
	controllerManager:               {Kind: api.WriterKubernetes, Name: "Kubernetes' controllers"},
	"kube-scheduler":                {Kind: api.WriterKubernetes, Name: "Kubernetes' scheduler"},
	"kube-apiserver":                {Kind: api.WriterKubernetes, Name: "Kubernetes' API server"},
	"kubelet":                       {Kind: api.WriterKubernetes, Name: "the kubelet"},
}

// Identify tells what is behind a claim. autoscaler is the one that targets the object, as far as that is known.
// The result is zero for a manager that only evidence can explain.
func Identify(owner api.Owner, autoscaler Autoscaler) api.Writer {
	name, scales := owner.Manager, owner.Subresource == scaleSubresource
	if person, patches := strings.CutPrefix(name, api.PatchManager); patches {
		return api.Writer{Kind: api.WriterPerson, Name: "an emergency patch by " + person}
	}
	switch {
	case fields.IsKubectl(name):
		return api.Writer{Kind: api.WriterPerson, Name: kubectlCommand(owner)}
	// Of Kubernetes' controllers, only the autoscaler writes through that subresource.
	case scales && name == controllerManager && autoscaler.Key.Name != "":
		return api.Writer{Kind: api.WriterAutoscaler, Name: autoscaler.String(), Object: autoscaler.Key}
	case scales && name == controllerManager:
		return api.Writer{Kind: api.WriterAutoscaler, Name: "a HorizontalPodAutoscaler"}
	// KEDA itself scales to and from zero, and leaves the rest to the autoscaler that it makes.
	case scales && (name == "keda" || name == "keda-operator") && autoscaler.Maker.GroupKind() == kinds.ScaledObject:
		return api.Writer{Kind: api.WriterAutoscaler, Name: "KEDA's " + api.KindAndName(autoscaler.Maker), Object: autoscaler.Maker}
	case scales && (name == "keda" || name == "keda-operator"):
		return api.Writer{Kind: api.WriterAutoscaler, Name: "KEDA"}
	}
	return byName[name]
}

func kubectlCommand(owner api.Owner) string {
	verb, named := strings.CutPrefix(owner.Manager, "kubectl-")
	switch {
	case named:
		return "kubectl " + cmp.Or(map[string]string{"client-side-apply": "apply", "last-applied": "apply --server-side"}[verb], verb)
	case owner.Operation == "Apply":
		return "kubectl apply --server-side"
	case owner.Subresource == scaleSubresource:
		return "kubectl scale"
	}
	return "kubectl"
}
