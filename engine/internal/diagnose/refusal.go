package diagnose

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/fault"
)

// Refusals are classified by their text. RBAC, quota and admission all have status 403, and a FailedCreate condition
// has no status at all.
var (
	webhookDenied = regexp.MustCompile(`admission webhook "([^"]+)" denied`)
	webhookDown   = regexp.MustCompile(`failed calling webhook "([^"]+)"`)
	policyDenied  = regexp.MustCompile(`ValidatingAdmissionPolicy '([^']+)'(?: with binding '([^']+)')? denied`)
	podSecurity   = regexp.MustCompile(`violates PodSecurity "([^"]+)"`)
	notPermitted  = regexp.MustCompile(`User "([^"]*)" cannot (\S+) resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?`)
	overQuota     = regexp.MustCompile(`exceeded quota: ([^,]+), requested: (\S+), used: (\S+), limited: ([^\s\]]+)`)
	quotaNeeds    = regexp.MustCompile(`failed quota: ([^:]+): must specify (.+)`)
	outOfRange    = regexp.MustCompile(`(?:maximum|minimum) \S+ usage per \w+ is [^,\s]*[^,.\s]|\S+ max limit to request ratio per \w+ is [^,\s]*[^,.\s]`)
	fieldConflict = regexp.MustCompile(`Apply failed with \d+ conflicts?: conflicts? with "([^"]+)"`)
	noNamespace   = regexp.MustCompile(`(?:^|: )namespaces "([^"]+)" not found`)
	immutable     = regexp.MustCompile(`(?i)is immutable|updates to \S+( spec)? (for fields other than|are forbidden)|may not change (once set|fields)|cannot change roleRef|may not be (changed|updated)`)
)

// refusal classifies a message by its words. Admission comes first, since a
// policy's own text may say anything, "is immutable" included.
func refusal(message string, key cluster.Key) diagnosis {
	for _, classify := range []func(string, cluster.Key) diagnosis{admission, rights, quota, content} {
		if found := classify(message, key); found.cause != "" {
			return found
		}
	}
	return diagnosis{}
}

func admission(message string, _ cluster.Key) diagnosis {
	remedy := ""
	if m := webhookDenied.FindStringSubmatch(message); m != nil {
		remedy = fmt.Sprintf("Change the object to satisfy the webhook %s, or ask its owner for an exemption.", m[1])
	} else if m := webhookDown.FindStringSubmatch(message); m != nil {
		remedy = fmt.Sprintf("The webhook %s does not answer. Bring its Service back, or remove its configuration if it is retired.", m[1])
	} else if m := policyDenied.FindStringSubmatch(message); m != nil {
		remedy = fmt.Sprintf("Change the object to satisfy the ValidatingAdmissionPolicy %s", m[1])
		if m[2] != "" {
			remedy += ", or have it exempted in the binding " + m[2]
		}
		remedy += "."
	} else if m := podSecurity.FindStringSubmatch(message); m != nil {
		remedy = fmt.Sprintf("Make the Pod meet the level %s, or change the namespace's pod-security.kubernetes.io/enforce label.", m[1])
	} else if strings.Contains(message, "because it is being terminated") {
		remedy = "The namespace is being deleted. Wait until it is gone, then sync again."
	} else {
		return diagnosis{}
	}
	return diagnosis{fault.Admission, remedy}
}

func rights(message string, _ cluster.Key) diagnosis {
	if m := notPermitted.FindStringSubmatch(message); m != nil {
		return diagnosis{fault.RBAC, grant(m[1], m[2], m[3], m[4], m[5])}
	}
	if strings.Contains(message, "attempting to grant RBAC permissions not currently held") {
		return diagnosis{fault.RBAC, "Nobody may grant rights that they lack. Ask for the rights listed, or for the verbs escalate and bind on roles."}
	}
	return diagnosis{}
}

// grant describes the role that allows verb, together with the verbs that would be refused next.
func grant(user, verb, resource, group, namespace string) string {
	verbs := verb
	switch verb {
	case "get", "list", "watch":
		verbs = "get, list, watch"
	case "create", "patch":
		verbs = "create, patch"
	}
	role := "a ClusterRole"
	if namespace != "" {
		role = "a Role in " + namespace
	}
	if user == "" {
		user = "your user"
	}
	return fmt.Sprintf("Missing: %s on %s. Bind %s to %s with the rule {apiGroups: [%q], resources: [%s], verbs: [%s]}.",
		verb, resource, user, role, group, resource, verbs)
}

func quota(message string, key cluster.Key) diagnosis {
	if m := overQuota.FindStringSubmatch(message); m != nil {
		return diagnosis{fault.Quota, fmt.Sprintf("The ResourceQuota %s is short of %s. Raise it, free some, or ask for less.", m[1], quotaExcess(m[2], m[3], m[4]))}
	}
	if m := quotaNeeds.FindStringSubmatch(message); m != nil {
		return diagnosis{fault.Quota, fmt.Sprintf("The ResourceQuota %s needs these to be set: %s.", m[1], m[2])}
	}
	if bounds := outOfRange.FindAllString(message, -1); bounds != nil {
		return diagnosis{fault.Quota, fmt.Sprintf("A LimitRange in %s says: %s. Stay within it, or change it.", key.Namespace, strings.Join(bounds, "; "))}
	}
	return diagnosis{}
}

// quotaExcess takes three lists like "pods=1,requests.cpu=2" and says by how much each limit is exceeded.
func quotaExcess(requested, used, limited string) string {
	amount := func(list, name string) resource.Quantity {
		_, rest, _ := strings.Cut(","+list, ","+name+"=")
		value, _, _ := strings.Cut(rest, ",")
		quantity, _ := resource.ParseQuantity(value) // what is not listed counts as zero
		return quantity
	}
	var parts []string
	for item := range strings.SplitSeq(requested, ",") {
		name, _, _ := strings.Cut(item, "=")
		over := amount(requested, name)
		over.Add(amount(used, name))
		over.Sub(amount(limited, name))
		parts = append(parts, fmt.Sprintf("%s by %s", name, over.String()))
	}
	return strings.Join(parts, " and ")
}

func content(message string, key cluster.Key) diagnosis {
	if m := fieldConflict.FindStringSubmatch(message); m != nil {
		return diagnosis{fault.Conflict, fmt.Sprintf("The manager %s holds the field. Take it with --force-conflicts, ignore it, or drop it from the source.", m[1])}
	}
	if m := noNamespace.FindStringSubmatch(message); m != nil {
		return diagnosis{fault.Validation, fmt.Sprintf("Create the namespace %s, add it to the source, or set the sync option CreateNamespace=true.", m[1])}
	}
	switch {
	case strings.Contains(message, "failed to create typed patch object"):
		return diagnosis{fault.Schema, schemaRemedy(message, key)}
	case strings.Contains(message, "failed to create typed live object"):
		return diagnosis{fault.Schema, "The live object no longer fits its schema. Correct it with kubectl edit."}
	case strings.Contains(message, "illegal base64 data"):
		return diagnosis{fault.Validation, "Encode the value as base64; in a Secret, stringData takes plain text."}
	case immutable.MatchString(message):
		return diagnosis{fault.Immutable, immutableRemedy(key)}
	case strings.Contains(message, "may not be specified when strategy `type` is 'Recreate'"):
		return diagnosis{fault.Validation, "The rollingUpdate block must go with the switch to Recreate. Remove it from the source and from the live object."}
	}
	return diagnosis{}
}

func schemaRemedy(message string, key cluster.Key) string {
	switch {
	case strings.Contains(message, "duplicate entries for key"):
		return "Remove one of the two entries with that key from the source."
	case strings.Contains(message, "field not declared in schema"):
		return fmt.Sprintf("Correct or remove the field; `kubectl explain %s` lists the valid ones.", strings.ToLower(key.Kind))
	case strings.Contains(message, "expected string"):
		return "Put the value in quotes in the source."
	}
	return "Give the field the type that the message names."
}

func immutableRemedy(key cluster.Key) string {
	switch {
	case key.Is("apps", "StatefulSet"):
		return "Undo the change, ignore the field (the stateful preset covers volumeClaimTemplates), or replace the StatefulSet around its running Pods with `reconsole playbook replace-templates`."
	case key.Is("", "PersistentVolumeClaim"):
		return "Undo the change, or ignore the field (the stateful preset covers volumeName and storageClassName). Recreating the claim may lose its data."
	}
	return "Undo the change, ignore the field, or let the object be recreated with the annotation argocd.argoproj.io/sync-options: Force=true,Replace=true."
}
