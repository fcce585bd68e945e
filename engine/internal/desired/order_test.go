package desired_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/engine/internal/desired"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/kubetest"
)

func TestKindsGoInTheOrderThatAdmissionNeeds(t *testing.T) {
	for _, order := range []string{
		"CustomResourceDefinition.apiextensions.k8s.io NetworkPolicy.projectcalico.org",
		"CustomResourceDefinition.apiextensions.k8s.io Deployment.apps Service.serving.knative.dev",
		"PriorityClass.scheduling.k8s.io Pod", "RuntimeClass.node.k8s.io DaemonSet.apps", "ServiceAccount Pod",
		"StorageClass.storage.k8s.io PersistentVolumeClaim", "IngressClass.networking.k8s.io Ingress.networking.k8s.io",
		"Service APIService.apiregistration.k8s.io Reading.metrics.example",
		"Gadget.example.com ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io ValidatingWebhookConfiguration.admissionregistration.k8s.io",
	} {
		last := -1
		for kind := range strings.FieldsSeq(order) {
			rank := desired.KindRank(kinds.Key(schema.ParseGroupKind(kind), "", "a"))
			if rank <= last {
				t.Errorf("%s is out of place in %s", kind, order)
			}
			last = rank
		}
	}
}

func TestWhatAnObjectNeeds(t *testing.T) {
	for name, c := range map[string]struct{ kind, content, want string }{
		"a Pod's admission": {"Pod", "spec: {serviceAccountName: a, priorityClassName: b, runtimeClassName: c}", "PriorityClass/b RuntimeClass/c ServiceAccount/shop/a"},
		"a workload's volumes": {
			"Deployment.apps", "spec: {template: {spec: {volumes: [{secret: {secretName: a}}, {configMap: {name: b, optional: true}}, {projected: {sources: [{configMap: {name: c}}]}}]}}}",
			"Secret/shop/a ConfigMap/shop/c",
		},
		"its environment": {
			"CronJob.batch", "spec: {jobTemplate: {spec: {template: {spec: {initContainers: [{envFrom: [{secretRef: {name: a}}], env: [{name: x}, {valueFrom: {configMapKeyRef: {name: b}}}]}]}}}}}",
			"Secret/shop/a ConfigMap/shop/b",
		},
		"the class of its claims":  {"StatefulSet.apps", "spec: {volumeClaimTemplates: [{spec: {storageClassName: a}}]}", "StorageClass/a"},
		"a binding's Role":         {"RoleBinding.rbac.authorization.k8s.io", "roleRef: {kind: Role, name: a}", "Role/shop/a"},
		"or its ClusterRole":       {"RoleBinding.rbac.authorization.k8s.io", "roleRef: {kind: ClusterRole, name: a}", "ClusterRole/a"},
		"a namesake needs nothing": {"Pod.example.com", "spec: {serviceAccountName: a}", ""},
		"nor does a spoilt object": {"Pod", "spec: [1]", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var names []string
			for _, key := range desired.Needs(kinds.Key(schema.ParseGroupKind(c.kind), "shop", "user"), []byte(kubetest.JSON(t, kubetest.Content(t, c.content)))) {
				names = append(names, key.String())
			}
			if got := strings.Join(names, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
