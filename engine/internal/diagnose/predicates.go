package diagnose

import (
	"errors"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/fault"
)

// UnknownKind reports whether discovery has answered, and does not have the kind that was asked for.
func UnknownKind(err error) bool {
	var unknown *cluster.UnknownKindError
	return errors.As(err, &unknown)
}

// Outdated reports whether a write or a dry run failed because the object has changed since it was read.
func Outdated(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

// NotFoundItself reports whether a request failed for want of the object or its kind, and not of its namespace.
func NotFoundItself(err error) bool { return apierrors.IsNotFound(err) && !aboutNamespace(err) }

// LacksNamespace reports whether a request about an object failed because its namespace does not exist.
func LacksNamespace(key cluster.Key, err error) bool {
	return key.Namespace != "" && apierrors.IsNotFound(err) && aboutNamespace(err)
}

func aboutNamespace(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && status.Status().Details != nil && status.Status().Details.Kind == "namespaces"
}

// aboutDryRun matches the server's refusal on behalf of a webhook with side effects, and a webhook's own.
var aboutDryRun = regexp.MustCompile(`(?is)admission webhook "[^"]+" (does not support dry run|denied the request:(.*[\s(])?dry[- ]?runs?($|[\s.,;:)]))`)

// RefusesDryRuns reports whether a webhook has refused a request because it is a dry run. That says nothing of the write.
func RefusesDryRuns(err error) bool { return err != nil && aboutDryRun.MatchString(err.Error()) }

// Unchecked says what a prediction rests on after RefusesDryRuns.
func Unchecked(err error) string {
	return "this is a local prediction, which the server has not checked: " + err.Error()
}

// MissingNamespace is the problem of writing to a namespace that does not exist.
func MissingNamespace(name string) *fault.Error {
	return fault.New(fault.Apply, fault.Validation,
		"Create it, add it to the source, or set the sync option CreateNamespace=true.", "the namespace %s does not exist", name)
}
