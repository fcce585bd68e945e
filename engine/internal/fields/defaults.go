package fields

import (
	"fmt"
	"reflect"
	"strings"
	"sync"

	"k8s.io/client-go/kubernetes/scheme"
)

// builtInDefaults has the defaults that the API server applies in code, and that its OpenAPI therefore lacks. Without
// this table they would show as differences in the local diff, or as fields that someone added.
var builtInDefaults = map[string]map[string]any{
	"DeploymentSpec":                                  {"replicas": int64(1), "revisionHistoryLimit": int64(10), "progressDeadlineSeconds": int64(600)},
	"DeploymentStrategy":                              {"type": "RollingUpdate"},
	"RollingUpdateDeployment":                         {"maxSurge": "25%", "maxUnavailable": "25%"},
	"ReplicaSetSpec":                                  {"replicas": int64(1)},
	"ReplicationControllerSpec":                       {"replicas": int64(1)},
	"StatefulSetSpec":                                 {"replicas": int64(1), "revisionHistoryLimit": int64(10), "podManagementPolicy": "OrderedReady"},
	"StatefulSetUpdateStrategy":                       {"type": "RollingUpdate"},
	"RollingUpdateStatefulSetStrategy":                {"partition": int64(0), "maxUnavailable": int64(1)},
	"StatefulSetPersistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
	"DaemonSetSpec":                                   {"revisionHistoryLimit": int64(10)},
	"DaemonSetUpdateStrategy":                         {"type": "RollingUpdate"},
	"RollingUpdateDaemonSet":                          {"maxSurge": int64(0), "maxUnavailable": int64(1)},
	"JobSpec": {
		"backoffLimit": int64(6), "completions": int64(1), "parallelism": int64(1), "completionMode": "NonIndexed",
		"suspend": false, "manualSelector": false, "podReplacementPolicy": "TerminatingOrFailed",
	},
	"CronJobSpec": {"concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": int64(3), "failedJobsHistoryLimit": int64(1)},
	"PodSpec": {
		"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
		"terminationGracePeriodSeconds": int64(30), "securityContext": map[string]any{}, "enableServiceLinks": true,
	},
	"Container":                     {"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"},
	"Probe":                         {"timeoutSeconds": int64(1), "periodSeconds": int64(10), "successThreshold": int64(1), "failureThreshold": int64(3)},
	"HTTPGetAction":                 {"path": "/", "scheme": "HTTP"},
	"ObjectFieldSelector":           {"apiVersion": "v1"},
	"ResourceFieldSelector":         {"divisor": "0"},
	"ConfigMapVolumeSource":         {"defaultMode": int64(0o644)},
	"SecretVolumeSource":            {"defaultMode": int64(0o644)},
	"DownwardAPIVolumeSource":       {"defaultMode": int64(0o644)},
	"ProjectedVolumeSource":         {"defaultMode": int64(0o644)},
	"ServiceAccountTokenProjection": {"expirationSeconds": int64(3600)},
	"HostPathVolumeSource":          {"type": ""},
	"ClientIPConfig":                {"timeoutSeconds": int64(10800)},
	"ServiceSpec": {
		"type": "ClusterIP", "sessionAffinity": "None", "internalTrafficPolicy": "Cluster",
		"externalTrafficPolicy": "Cluster", "allocateLoadBalancerNodePorts": true, "ipFamilyPolicy": "SingleStack",
	},
	"Secret":                      {"type": "Opaque"},
	"PersistentVolumeClaim":       {"apiVersion": "v1", "kind": "PersistentVolumeClaim"},
	"PersistentVolumeClaimSpec":   {"volumeMode": "Filesystem"},
	"PersistentVolumeClaimStatus": {"phase": "Pending"},
	"PersistentVolumeSpec":        {"volumeMode": "Filesystem", "persistentVolumeReclaimPolicy": "Retain"},
	"StorageClass":                {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
	"NetworkPolicyPort":           {"protocol": "TCP"},
	"EndpointPort":                {"protocol": "TCP"},
	"HPAScalingRules":             {"selectPolicy": "Max"},
	"RoleRef":                     {"apiGroup": rbacGroup},
	"HorizontalPodAutoscalerSpec": {"minReplicas": int64(1)},
	"RuleWithOperations":          {"scope": "*"},
	"NamedRuleWithOperations":     {"scope": "*"},
	"ServiceReference":            {"port": int64(443)},
	"ValidatingWebhook":           webhookDefaults,
	"MutatingWebhook":             webhookDefaults,
	"MatchResources":              webhookDefaults,
	"CustomResourceConversion":    {"strategy": "None"},
}

const rbacGroup = "rbac.authorization.k8s.io"

var webhookDefaults = map[string]any{
	"failurePolicy": "Fail", "matchPolicy": "Equivalent", "timeoutSeconds": int64(10), "reinvocationPolicy": "Never",
	"namespaceSelector": map[string]any{}, "objectSelector": map[string]any{},
}

func builtInDefault(typeName, field string, siblings map[string]any) any {
	switch typeName + "." + field {
	case "Container.imagePullPolicy":
		return pullPolicy(siblings["image"])
	case "ImageVolumeSource.pullPolicy":
		return pullPolicy(siblings["reference"])
	case "ServiceSpec.ipFamilyPolicy":
		if selector, _ := siblings["selector"].(map[string]any); siblings["clusterIP"] == "None" && len(selector) == 0 {
			return "RequireDualStack"
		}
	case "ServicePort.targetPort":
		return siblings["port"]
	case "PodSpec.serviceAccount":
		return siblings["serviceAccountName"]
	case "DeploymentStrategy.rollingUpdate", "DaemonSetUpdateStrategy.rollingUpdate", "StatefulSetUpdateStrategy.rollingUpdate",
		"StatefulSetSpec.persistentVolumeClaimRetentionPolicy", "CustomResourceDefinitionSpec.conversion":
		return map[string]any{}
	case "CustomResourceDefinitionNames.listKind":
		return fmt.Sprint(siblings["kind"], "List")
	case "CustomResourceDefinitionNames.singular":
		return strings.ToLower(fmt.Sprint(siblings["kind"]))
	case "Subject.apiGroup":
		if siblings["kind"] != "ServiceAccount" {
			return rbacGroup
		}
	case "NetworkPolicySpec.policyTypes":
		if egress, _ := siblings["egress"].([]any); len(egress) > 0 {
			return []any{"Ingress", "Egress"}
		}
		return []any{"Ingress"}
	}
	return builtInDefaults[typeName][field]
}

func pullPolicy(image any) string {
	reference, _ := image.(string)
	name, _, pinned := strings.Cut(reference[strings.LastIndexByte(reference, '/')+1:], "@")
	if _, tag, _ := strings.Cut(name, ":"); tag == "latest" || (tag == "" && !pinned) {
		return "Always"
	}
	return "IfNotPresent"
}

// omitsZero reports whether a built-in field holds a zero that the server cannot tell from absence.
func omitsZero(shape Shape, name string, val any) bool {
	if shape.BuiltIn() == "" || !isZero(val) {
		return false
	}
	return !pointerFields()[shape.BuiltIn()+"."+name]
}

func isZero(val any) bool {
	switch val := val.(type) {
	case map[string]any:
		return len(val) == 0
	case []any:
		return len(val) == 0
	}
	return reflect.ValueOf(val).IsZero()
}

// pointerFields are the built-in fields in which a zero means something, such as `runAsUser: 0` and `emptyDir: {}`.
var pointerFields = sync.OnceValue(func() map[string]bool {
	// The types of CustomResourceDefinitions are not in the scheme.
	pointers := map[string]bool{
		"CustomResourceSubresources.status": true, "JSONSchemaProps.default": true, "JSONSchemaProps.minimum": true,
		"JSONSchemaProps.maximum": true, "JSONSchemaProps.additionalProperties": true,
		"JSONSchemaProps.maxItems": true, "JSONSchemaProps.maxLength": true, "JSONSchemaProps.maxProperties": true,
	}
	seen := map[reflect.Type]bool{}
	for _, kind := range scheme.Scheme.AllKnownTypes() {
		findPointers(kind, pointers, seen)
	}
	return pointers
})

func findPointers(kind reflect.Type, pointers map[string]bool, seen map[reflect.Type]bool) {
	for kind.Kind() == reflect.Pointer || kind.Kind() == reflect.Slice || kind.Kind() == reflect.Map {
		kind = kind.Elem()
	}
	if kind.Kind() != reflect.Struct || seen[kind] {
		return
	}
	seen[kind] = true
	for _, field := range reflect.VisibleFields(kind) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.Type.Kind() == reflect.Pointer {
			pointers[kind.Name()+"."+name] = true
		}
		findPointers(field.Type, pointers, seen)
	}
}
