package argocd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/engine/internal/ignore"
)

// settings are what argocd-cm says.
type settings struct {
	tracking
	rules      []ignore.Rule
	exclusions exclusions
	// interval is the longest time between two comparisons of an app, jitter included. It is zero if Argo CD does not
	// poll.
	interval time.Duration
	// pods selects the application controller's Pods.
	pods     string
	warnings []string
}

type tracking struct {
	method, label, installation string
	// known says that argocd-cm could be read.
	known bool
}

// isAnothers reports whether another installation of Argo CD has marked an object. This one then does not track it,
// whichever app the mark names.
func (t tracking) isAnothers(meta foreign.Metadata) bool {
	return t.known && meta.Annotations[trackingAnnotation] != "" && t.method != "label" && meta.Annotations[installationID] != t.installation
}

// OfAnotherInstallation reports whether an object has the id of an installation of Argo CD that is not known to be in
// this cluster. apps are the cluster's Applications, which show where it is installed.
func OfAnotherInstallation(meta foreign.Metadata, apps []*cluster.Object, lookup foreign.Lookup) bool {
	id := meta.Annotations[installationID]
	if id == "" {
		return false
	}
	homes := []string{Driver{}.Home()}
	for _, app := range apps {
		if home := decode(app.JSON).home(app.Key); !slices.Contains(homes, home) {
			homes = append(homes, home)
		}
	}
	return !slices.ContainsFunc(homes, func(home string) bool { return readSettings(home, lookup).installation == id })
}

func readSettings(namespace string, lookup foreign.Lookup) settings {
	var config struct {
		Metadata foreign.Metadata
		Data     map[string]string
	}
	s := settings{interval: 3 * time.Minute}
	object, err := lookup(cluster.Key{Kind: "ConfigMap", Namespace: namespace, Name: "argocd-cm"})
	if object != nil {
		err = object.Decode(&config)
	}
	if err != nil {
		s.warnings = []string{"The ConfigMap " + namespace + "/argocd-cm cannot be read, so fields that its global rules ignore show as differences."}
	}
	data := config.Data
	s.tracking = tracking{
		method: data["application.resourceTrackingMethod"], label: cmp.Or(data["application.instanceLabelKey"], instanceLabel),
		installation: data["installationID"], known: object != nil && err == nil,
	}
	s.pods = controllerPods(namespace, config.Metadata)
	if interval, ok := parseDuration(data["timeout.reconciliation"]); ok {
		if s.interval = interval; interval > 0 {
			jitter, _ := parseDuration(data["timeout.reconciliation.jitter"])
			s.interval += max(jitter, time.Minute)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(data)) {
		if subject, ok := strings.CutPrefix(name, "resource.customizations.ignoreDifferences."); ok {
			s.addRule(strings.Replace(subject, "_", "/", 1), data[name])
		}
	}
	if err := cmp.Or(yaml.Unmarshal([]byte(data["resource.exclusions"]), &s.exclusions.excluded), yaml.Unmarshal([]byte(data["resource.inclusions"]), &s.exclusions.included)); err != nil {
		s.warnings = append(s.warnings, "resource.exclusions or resource.inclusions in argocd-cm cannot be used: "+err.Error())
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

// longestDuration keeps sums of a few durations from overflowing.
const longestDuration = 10 * 365 * 24 * time.Hour

// parseDuration takes Go's durations and whole days, such as 1d, as Argo CD does.
func parseDuration(written string) (duration time.Duration, ok bool) {
	if count, inDays := strings.CutSuffix(written, "d"); inDays {
		days, err := strconv.ParseUint(count, 10, 16)
		return min(time.Duration(days)*24*time.Hour, longestDuration), err == nil
	}
	duration, err := time.ParseDuration(written)
	return min(max(duration, 0), longestDuration), err == nil && duration >= 0
}

// controllerPods is a label selector. Argo CD's operator, and so OpenShift, names the Pods after its ArgoCD resource.
// That owns argocd-cm, and usually has the name of its namespace.
func controllerPods(namespace string, config foreign.Metadata) string {
	const label, suffix = "app.kubernetes.io/name", "-application-controller"
	instance := namespace
	for _, owner := range config.OwnerReferences {
		if owner.Kind == "ArgoCD" {
			instance = owner.Name
		}
	}
	if instance == "argocd" || len(validation.IsValidLabelValue(instance+suffix)) > 0 {
		return label + "=argocd" + suffix
	}
	return label + " in (argocd" + suffix + "," + instance + suffix + ")"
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
	if err != nil {
		s.warnings = append(s.warnings, fmt.Sprintf("The global ignore rule for %s cannot be used: %v", subject, err))
		return
	}
	usable, warnings, ok := foreign.UsableRule(rule)
	if s.warnings = append(s.warnings, warnings...); ok {
		s.rules = append(s.rules, usable)
	}
}
