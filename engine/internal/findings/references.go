package findings

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

func (n Need) key(namespace string) cluster.Key {
	return cluster.Key{Kind: n.Kind, Namespace: namespace, Name: n.Name}
}

// These are a kubelet's and the API server's words. They tell what is absent without any right to read Secrets.
var (
	absentObject    = regexp.MustCompile(`\b(secret|configmap|serviceaccount)s? "([^"]+)" not found`)
	absentEnvKey    = regexp.MustCompile(`couldn't find key (\S+) in (Secret|ConfigMap) [^/\s]+/(\S+)`)
	absentVolumeKey = regexp.MustCompile(`for volume "([^"]+)".* references non-existent (secret|config) key: ([-._a-zA-Z0-9]+)`)
	kindsByWord     = map[string]string{"secret": secretKind.Kind, "configmap": configMapKind.Kind, "config": configMapKind.Kind, "serviceaccount": accountKind.Kind}
)

// absentIn finds the object that a message about a Pod or workload misses. entry is set if only one of its keys is absent.
func absentIn(message string, about *Object) (key cluster.Key, entry string, found bool) {
	namespace := about.Key.Namespace
	if m := absentObject.FindStringSubmatch(message); m != nil {
		return Need{Kind: kindsByWord[m[1]], Name: m[2]}.key(namespace), "", true
	}
	if m := absentEnvKey.FindStringSubmatch(message); m != nil {
		return Need{Kind: m[2], Name: m[3]}.key(namespace), m[1], true
	}
	if m := absentVolumeKey.FindStringSubmatch(message); m != nil && about.Pod != nil {
		if i := slices.IndexFunc(about.Pod.Needs, func(n Need) bool { return n.Volume == m[1] && n.Kind == kindsByWord[m[2]] }); i >= 0 {
			return about.Pod.Needs[i].key(namespace), m[3], true
		}
	}
	return cluster.Key{}, "", false
}

// missing is the cause of an absent object or key. Its message does not name who needs it, since that may be several.
func missing(key cluster.Key, entry string, since time.Time, evidence ...string) *cause {
	c := &cause{Finding: api.Finding{
		Reason: api.ReasonMissingReference, Object: key, Since: since, Evidence: evidence,
		Message: api.KindAndName(key) + " does not exist", Remedy: "Create it, or correct the name where it is used.",
	}}
	if entry != "" {
		c.Message, c.Remedy = fmt.Sprintf("%s has no key %s", api.KindAndName(key), entry), "Add the key, or correct its name where it is used."
	}
	return c
}

// stillAbsent checks a complaint, which outlives its cause until the next try. If the object cannot be read, the complaint stands.
func (e *exam) stillAbsent(key cluster.Key, entry string) bool {
	if entry != "" {
		return true
	}
	if _, own := e.owned[key]; own || e.onItsWay(key) {
		return false
	}
	object, _ := e.cluster.Metadata(key)
	return object == nil
}

// absentConfig explains a Pod that waits for a ConfigMap or a Secret.
func (e *exam) absentConfig(p *patient, pod *Object) *cause {
	var complaints []string
	for _, c := range pod.Pod.Containers {
		if w := c.waiting(); w.Reason == "CreateContainerConfigError" {
			complaints = append(complaints, w.Message)
		}
	}
	mounting := pod.Pod.beingSetUp() && slices.ContainsFunc(pod.Pod.Needs, func(n Need) bool { return n.Volume != "" && n.Kind != kinds.Claim.Kind })
	if complaints == nil && !mounting || !e.lasted(pod.Created, Settling) {
		return nil
	}
	if mounting {
		complaints = append(complaints, e.events(pod, "FailedMount")...)
	}
	for _, complaint := range complaints {
		if key, entry, found := absentIn(complaint, pod); found && e.stillAbsent(key, entry) {
			return missing(key, entry, unreadySince(pod), fmt.Sprintf("%s of %s cannot start: %s", api.KindAndName(pod.Key), p, complaint))
		}
	}
	return nil
}

// absentClaim explains a Pod that gets no Node for want of a claim, or of the claim's StorageClass.
func (e *exam) absentClaim(p *patient, pod *Object) *cause {
	if pod.Pod.Node != "" || !e.lasted(pod.Created, Settling) {
		return nil
	}
	waits := fmt.Sprintf("%s of %s waits for ", api.KindAndName(pod.Key), p)
	for _, key := range claimsOf(pod) {
		claim, known := e.get(key)
		if known && claim == nil && !e.onItsWay(key) {
			return missing(key, "", pod.Created, waits+"it")
		}
		// A class need not exist for a claim to bind to a volume that was made by hand, so the controller's word is needed.
		if claim != nil && !claim.Claim.Bound && claim.Claim.Class != "" {
			class := kinds.Key(storageClassKind, "", claim.Claim.Class)
			if said := e.event(claim, "ProvisioningFailed", "storageclass.storage.k8s.io "); said != "" && e.stillAbsent(class, "") {
				c := missing(class, "", claim.Created, waits+api.KindAndName(key)+": "+said)
				c.Related = []cluster.Key{key}
				return c
			}
		}
	}
	return nil
}

func claimsOf(pod *Object) (claims []cluster.Key) {
	for _, need := range pod.Pod.Needs {
		if need.Kind == kinds.Claim.Kind {
			claims = append(claims, need.key(pod.Key.Namespace))
		}
	}
	return claims
}

// lostNeed finds an app's object that has been deleted from under Pods which still run.
func (e *exam) lostNeed(p *patient) *cause {
	if p.object == nil || p.object.Workload == nil || len(p.active()) == 0 {
		return nil
	}
	for _, need := range p.object.Workload.Needs {
		key := need.key(p.key.Namespace)
		if absent, is := e.absent[key]; is && !e.onItsWay(key) {
			return missing(key, "", absent.Since, "the Pods of "+p.String()+" need it, so no new one can start")
		}
	}
	return nil
}
