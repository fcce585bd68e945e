package argocd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/ignore"
)

// settings are what argocd-cm says.
type settings struct {
	tracking
	rules []ignore.Rule
	// interval is the longest time between two comparisons of an app, jitter included. It is zero if Argo CD does not
	// poll.
	interval time.Duration
	warnings []string
}

type tracking struct{ method, label, installation string }

func readSettings(namespace string, lookup foreign.Lookup) settings {
	var config struct{ Data map[string]string }
	s := settings{interval: 3 * time.Minute}
	object, err := lookup(cluster.Key{Kind: "ConfigMap", Namespace: namespace, Name: "argocd-cm"})
	if object != nil {
		err = object.Decode(&config)
	}
	if err != nil {
		s.warnings = []string{"The ConfigMap " + namespace + "/argocd-cm cannot be read, so fields that its global rules ignore show as differences."}
	}
	data := config.Data
	s.tracking = tracking{data["application.resourceTrackingMethod"], cmp.Or(data["application.instanceLabelKey"], instanceLabel), data["installationID"]}
	if interval, err := time.ParseDuration(data["timeout.reconciliation"]); err == nil {
		if s.interval = interval; interval > 0 {
			jitter, _ := time.ParseDuration(data["timeout.reconciliation.jitter"])
			s.interval += max(jitter, time.Minute)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(data)) {
		if subject, ok := strings.CutPrefix(name, "resource.customizations.ignoreDifferences."); ok {
			s.addRule(strings.Replace(subject, "_", "/", 1), data[name])
		}
	}
	var nested map[string]struct {
		Rule string `json:"ignoreDifferences"`
	}
	if yaml.Unmarshal([]byte(data["resource.customizations"]), &nested) == nil {
		for _, subject := range slices.Sorted(maps.Keys(nested)) {
			s.addRule(subject, nested[subject].Rule)
		}
	}
	s.rules = append(s.rules, ignore.Rule{Group: "*", Kind: "*", Pointers: []string{"/status"}})
	return s
}

// addRule takes a subject such as apps/Deployment, Service or all.
func (s *settings) addRule(subject, body string) {
	var rule ignore.Rule
	err := yaml.Unmarshal([]byte(body), &rule)
	if err == nil && len(rule.Pointers)+len(rule.JQ)+len(rule.Managers) == 0 {
		return
	}
	if rule.Kind = subject; subject == "all" {
		rule.Group, rule.Kind = "*", "*"
	} else if strings.Contains(subject, "/") {
		rule.Group, rule.Kind, _ = strings.Cut(subject, "/")
	}
	if err == nil {
		_, err = ignore.Compile(rule)
	}
	if err != nil {
		s.warnings = append(s.warnings, fmt.Sprintf("The global ignore rule for %s cannot be used: %v", subject, err))
		return
	}
	s.rules = append(s.rules, rule)
}
