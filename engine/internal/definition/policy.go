package definition

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reconsole/reconsole/internal/text"
)

type syncPolicy struct {
	Automated *struct {
		Enabled    *bool `json:"enabled"`
		Prune      bool  `json:"prune"`
		SelfHeal   bool  `json:"selfHeal"`
		AllowEmpty bool  `json:"allowEmpty"`
	} `json:"automated"`
	SyncOptions              []string     `json:"syncOptions"`
	Retry                    *retryPolicy `json:"retry"`
	ManagedNamespaceMetadata struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"managedNamespaceMetadata"`
}

type retryPolicy struct {
	Limit   int  `json:"limit"`
	Refresh bool `json:"refresh"`
	Backoff struct {
		Duration    *intstr.IntOrString `json:"duration"`
		Factor      *int                `json:"factor"`
		MaxDuration *intstr.IntOrString `json:"maxDuration"`
	} `json:"backoff"`
}

func (r *reader) policy(app *App, policy syncPolicy) error {
	if auto := policy.Automated; auto != nil && (auto.Enabled == nil || *auto.Enabled) {
		app.AutoSync, app.SelfHeal, app.Prune, app.AllowEmpty = true, auto.SelfHeal, auto.Prune, auto.AllowEmpty
	}
	for i, option := range policy.SyncOptions {
		var skipped notHonoured
		switch err := app.Options.set(strings.TrimSpace(option), false); {
		case errors.As(err, &skipped):
			r.warn("%v", err)
		case err != nil:
			return r.fail(fmt.Sprintf("spec.syncPolicy.syncOptions[%d]", i), "Correct the option's value.", "%v", err)
		}
	}
	if namespace := policy.ManagedNamespaceMetadata; app.Options.CreateNamespace {
		app.NamespaceLabels, app.NamespaceAnnotations = namespace.Labels, namespace.Annotations
	} else if len(namespace.Labels)+len(namespace.Annotations) > 0 {
		r.warn("spec.syncPolicy.managedNamespaceMetadata has no effect without CreateNamespace=true")
	}
	if policy.Retry == nil {
		return nil
	}
	var err error
	app.Retry, err = r.retry(policy.Retry)
	return err
}

func (r *reader) retry(policy *retryPolicy) (*Retry, error) {
	const field = "spec.syncPolicy.retry.backoff."
	if policy.Refresh {
		r.warn("spec.syncPolicy.retry.refresh is not honoured")
	}
	retry := &Retry{Limit: policy.Limit, Factor: 2}
	if factor := policy.Backoff.Factor; factor != nil {
		if retry.Factor = *factor; retry.Factor < 1 {
			return nil, r.fail(field+"factor", "Use 1 or more.", "%d would shorten the wait", *factor)
		}
	}
	var err error
	if retry.Duration, err = r.duration(field+"duration", policy.Backoff.Duration, 5*time.Second); err != nil {
		return nil, err
	}
	retry.MaxDuration, err = r.duration(field+"maxDuration", policy.Backoff.MaxDuration, 3*time.Minute)
	return retry, err
}

func (r *reader) duration(field string, value *intstr.IntOrString, absent time.Duration) (time.Duration, error) {
	if value == nil || value.String() == "" {
		return absent, nil
	}
	written := value.String()
	if _, err := strconv.Atoi(written); err == nil {
		written += "s"
	}
	duration, err := time.ParseDuration(written)
	if err != nil || duration < 0 {
		return 0, r.fail(field, "Write it like 30s or 2m.", "%q is no duration", value.String())
	}
	return duration, nil
}

// Merge lays an object's argocd.argoproj.io/sync-options over the app's, and
// says which of them it could not honour.
func (o Options) Merge(annotation string) (Options, []string) {
	var warnings []string
	for _, option := range splitOptions(annotation) {
		if err := o.set(option, true); err != nil {
			warnings = append(warnings, err.Error())
		}
	}
	return o, warnings
}

func splitOptions(list string) []string {
	var options []string
	for option := range strings.SplitSeq(list, ",") {
		if option = strings.TrimSpace(option); option != "" {
			options = append(options, option)
		}
	}
	return options
}

// notHonoured is an option that is not wrong, but has no effect here.
type notHonoured struct{ option, why string }

func (n notHonoured) Error() string {
	return "the sync option " + n.option + " is not honoured: " + n.why
}

// alwaysOn are the options that cannot be switched off, with the reason.
var alwaysOn = map[string]string{
	"ServerSideApply":          "every apply is server-side",
	"ServerSideDiff":           "every diff is server-side",
	"ApplyOutOfSyncOnly":       "only objects that differ are applied",
	"RespectIgnoreDifferences": "ignore rules always bind a sync",
	"FailOnSharedResource":     "two apps never share an object",
	"Validate":                 "a server-side apply always checks the schema",
	"ClientSideApplyMigration": "client-side ownership is always taken over",
}

func (o *Options) switches() map[string]*bool {
	return map[string]*bool{
		"CreateNamespace": &o.CreateNamespace, "ForceConflicts": &o.ForceConflicts, "PruneLast": &o.PruneLast,
		"Replace": &o.Replace, "Force": &o.Force, "SkipDryRunOnMissingResource": &o.SkipDryRun,
	}
}

func (o *Options) set(option string, onObject bool) error {
	name, value, _ := strings.Cut(option, "=")
	name, value = strings.TrimSpace(name), strings.ToLower(strings.TrimSpace(value))
	target, isSwitch := o.switches()[name]
	why, isFixed := alwaysOn[name]
	switch {
	case name == "Prune":
		return o.Prune.set(option, value)
	case name == "Delete":
		return o.Delete.set(option, value)
	case name == "PrunePropagationPolicy":
		if !slices.Contains([]string{"foreground", "background", "orphan"}, value) {
			return fmt.Errorf("the sync option %s must be foreground, background or orphan", option)
		}
		o.PrunePropagation = value
	case !isSwitch && !isFixed:
		return notHonoured{option, o.unknown(name)}
	case value != "true" && value != "false":
		return fmt.Errorf("the sync option %s must be true or false", option)
	case isFixed:
		if value == "false" {
			return notHonoured{option, why}
		}
	case name == "Force" && !onObject && value == "true":
		return notHonoured{option, "it deletes objects, and so counts only in an object's own annotation"}
	case name == "CreateNamespace" && onObject:
		return notHonoured{option, "it counts only in an app's syncPolicy"}
	default:
		*target = value == "true"
	}
	return nil
}

func (o *Options) unknown(name string) string {
	known := []string{"Prune", "Delete", "PrunePropagationPolicy"}
	for name := range o.switches() {
		known = append(known, name)
	}
	for name := range alwaysOn {
		known = append(known, name)
	}
	if near := text.Nearest(name, known); near != "" {
		return "it is unknown; did you mean " + near + "?"
	}
	return "it is unknown"
}

func (c *Consent) set(option, value string) error {
	switch value {
	case "true":
		*c = Allowed
	case string(Never), string(Confirm):
		*c = Consent(value)
	default:
		*c = Never // whoever wrote this meant to protect the object
		return fmt.Errorf("the sync option %s must be true, false or confirm", option)
	}
	return nil
}
