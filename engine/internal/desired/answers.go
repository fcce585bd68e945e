package desired

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/digest"
	"github.com/reconsole/reconsole/engine/internal/record"
)

// A render that asks the cluster can lose an object although no commit has removed it. The record therefore keeps the
// answers under which its objects were last rendered. If a render gets the same answers and lacks an object, the source has dropped it.

const (
	versionQuestion = "version"
	groupQuestion   = "group "
	// allGroups stands for the whole list of APIs.
	allGroups = "*"
	// absent answers for what the cluster does not have, and mixed where the objects were rendered under two answers.
	absent, mixed = "absent", "mixed"
)

func lookupQuestion(key cluster.Key) string {
	return "lookup " + key.GroupKind().String() + "/" + key.Namespace + "/" + key.Name
}

func answersByGroup(apis []string) map[string]string {
	served := map[string][]string{allGroups: apis}
	for _, api := range apis {
		group, _, _ := strings.Cut(api, "/")
		served[group] = append(served[group], api)
	}
	answers := make(map[string]string, len(served))
	for group, entries := range served {
		answers[group] = digest.Value(entries)
	}
	return answers
}

func answerOfLookup(key cluster.Key, found map[string]any) string {
	switch items, _ := found["items"].([]any); {
	case found == nil:
		return absent
	case key.Name != "":
		return versionOf(key, found)
	default:
		versions := make([]string, len(items))
		for i, item := range items {
			content, _ := item.(map[string]any)
			versions[i] = versionOf(key, content)
		}
		return digest.Value(versions)
	}
}

// versionOf changes whenever an object does. Syncs relabel the objects of their apps all the time, so the metadata of
// those does not count. A Secret's values never go into the digest, since anyone who reads ConfigMaps can see it.
func versionOf(key cluster.Key, content map[string]any) string {
	object := unstructured.Unstructured{Object: content}
	if object.GetAnnotations()[cluster.AnnotationRecord] == "" {
		return digest.Short([]byte(object.GetUID()), []byte(object.GetResourceVersion()))
	}
	content = maps.Clone(content)
	content["metadata"] = object.GetUID()
	if data, _ := content["data"].(map[string]any); key.Is("", "Secret") {
		content["data"] = slices.Sorted(maps.Keys(data))
	}
	return digest.Value(content)
}

// answer is the one that the render has got, or would have got, to a question.
func (l *Lookups) answer(question string) (answer string, known bool) {
	if group, is := strings.CutPrefix(question, groupQuestion); is {
		return cmp.Or(l.groups[group], absent), l.groups != nil
	}
	answer, known = l.Answers[question]
	return answer, known
}

// Doubt reports whether the render may lack an object of the inventory only because of what the cluster has answered. l may be nil.
func (l *Lookups) Doubt(r *record.Record, key cluster.Key) bool {
	switch item := r.Inventory[key]; {
	case l != nil && r.Answers == nil:
		// This goes for a retired object too. An earlier release keeps no doubts, and drops them from any record that it writes.
		return true
	case item.Retired || l == nil:
		return item.Doubted
	}
	for question, earlier := range r.Answers {
		if now, known := l.answer(question); known && now != earlier {
			return true
		}
	}
	return false
}

// ReplaceIn stores the answers in a record that they outdate. The doubts about its retired objects stay as they are.
func (l *Lookups) ReplaceIn(r *record.Record) {
	for key, item := range r.Inventory {
		if item.Retired {
			item.Doubted = l.Doubt(r, key)
			r.Inventory[key] = item
		}
	}
	r.Answers = l.Answers
}

// Stored is what the record keeps once all its objects stem from this render. l may be nil.
func (l *Lookups) Stored() map[string]string {
	if l == nil {
		return nil
	}
	return l.Answers
}

// Join is what the record keeps if only some of its objects stem from this render. l may be nil.
func (l *Lookups) Join(stored map[string]string) map[string]string {
	if l == nil || stored == nil {
		return stored
	}
	joined := maps.Clone(l.Answers)
	for question, earlier := range stored {
		if now, known := l.answer(question); known && now != earlier {
			earlier = mixed
		}
		joined[question] = earlier
	}
	return joined
}

// Outdates reports whether the record's answers can give way to this state's. They can if they differ, and it still has every object.
func (d *State) Outdates(r *record.Record) bool {
	if d.Lookups == nil || r.LastAttempted == "" || maps.Equal(d.Lookups.Answers, r.Answers) {
		return false
	}
	for key, item := range r.Inventory {
		if !item.Retired && d.ByKey[key] == nil {
			return false
		}
	}
	return true
}
