// Package diagnose turns the API server's errors into a cause and a remedy.
//
// It works on the error alone. It must not make a request or retry one.
package diagnose

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/fault"
)

// diagnosis is a cause with its remedy. The zero value means "not this kind of failure".
type diagnosis struct {
	cause  fault.Cause
	remedy string
}

// API classifies the error of a request about key. resource is the plural of its kind. The result names the phase that
// has the cause, which may not be the phase that made the request. For example, a refused dry run is reported as a
// failure of the apply.
func API(err error, phase fault.Phase, key cluster.Key, resource string) *fault.Error {
	if err == nil {
		return nil
	}
	var known *fault.Error
	if errors.As(err, &known) {
		return known
	}
	found := connection(err, phase)
	if found.cause == "" {
		found = refusal(err.Error(), key)
	}
	if found.cause == "" {
		found = byStatus(err, phase, key, resource)
	}
	return found.report(err.Error(), phase, key)
}

// Message classifies the text of a controller's FailedCreate condition or event.
func Message(text string, key cluster.Key) *fault.Error {
	found := refusal(text, key)
	switch {
	case found.cause != "":
	case strings.Contains(text, "error looking up service account"):
		found = diagnosis{fault.Admission, "Create the ServiceAccount that the Pod template names, or correct the name."}
	case strings.Contains(text, " is invalid: "):
		found = diagnosis{fault.Validation, "Correct the Pod template in the source."}
	default:
		found = diagnosis{fault.Other, "The controller cannot create its Pods; its events say more."}
	}
	return found.report(text, fault.Apply, key)
}

func (v diagnosis) report(message string, phase fault.Phase, key cluster.Key) *fault.Error {
	switch v.cause {
	case fault.Unreachable, fault.MissingCRD, fault.Credentials:
		phase = fault.Observe
	case fault.Schema:
		phase = fault.Diff
	case fault.Other:
	default:
		if phase == fault.Diff {
			phase = fault.Apply
		}
	}
	if key.Is("", "Secret") {
		message = maskQuotedValues(message)
	}
	problem := &fault.Error{Phase: phase, Cause: v.cause, Message: message, Remedy: v.remedy}
	if key.Name != "" {
		problem.Object = key.String()
	}
	return problem
}

// connection covers the failures that say nothing about the request itself.
func connection(err error, phase fault.Phase) diagnosis {
	var status apierrors.APIStatus
	answered := errors.As(err, &status)
	switch {
	case apierrors.IsUnauthorized(err), !answered && strings.Contains(err.Error(), "getting credentials"):
		return diagnosis{fault.Credentials, "Your login has expired or was refused. Log in to the cluster again; `kubectl auth whoami` shows whether it worked."}
	case answered, errors.Is(err, context.Canceled):
		return diagnosis{}
	case strings.Contains(err.Error(), "x509: "):
		return diagnosis{fault.Unreachable, "The server's certificate does not match the kubeconfig. Fetch the kubeconfig again, or try `reconsole demo`, which needs no cluster."}
	case errors.Is(err, context.DeadlineExceeded) && phase != fault.Observe && !dialFailed(err):
		return tooSlow
	case brokenLink(err):
		return diagnosis{fault.Unreachable, "Check that the cluster is up, and your network, VPN and --context. To try reconsole without a cluster, run `reconsole demo`."}
	}
	return diagnosis{}
}

var tooSlow = diagnosis{fault.Timeout, "The API server did not answer in time. Look for a slow admission webhook or an overloaded server, then try again."}

func dialFailed(err error) bool {
	var op *net.OpError
	return errors.As(err, &op) && op.Op == "dial"
}

func brokenLink(err error) bool {
	// A url.Error is a net.Error whatever it wraps, a read-only client's refusal included.
	var request *url.Error
	if errors.As(err, &request) {
		err = request.Err
	}
	var network net.Error
	return errors.As(err, &network) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) ||
		utilnet.IsConnectionRefused(err) || utilnet.IsConnectionReset(err)
}

func byStatus(err error, phase fault.Phase, key cluster.Key, resource string) diagnosis {
	switch {
	case meta.IsNoMatchError(err), apierrors.IsNotFound(err) && strings.Contains(err.Error(), "could not find the requested resource"):
		return diagnosis{fault.MissingCRD, "Install the CustomResourceDefinition of " + key.GroupKind().String() + ", or correct the apiVersion and kind."}
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "custom resource definition is terminating"):
		return diagnosis{fault.MissingCRD, "The CustomResourceDefinition of " + key.GroupKind().String() + " is being deleted. Install it again once it is gone."}
	case apierrors.IsForbidden(err) && phase == fault.Observe:
		return diagnosis{fault.RBAC, grant("", "list", resource, key.Group, key.Namespace)}
	case apierrors.IsForbidden(err):
		return diagnosis{fault.Admission, "An admission controller refused it. Change the object to meet the rule in the message."}
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return diagnosis{fault.Conflict, "Someone else wrote the object at the same moment. Try again."}
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return diagnosis{fault.Validation, "Correct " + invalidFields(err) + " in the source."}
	case apierrors.IsRequestEntityTooLargeError(err), strings.Contains(err.Error(), "request is too large"):
		return diagnosis{fault.Validation, "The object is larger than the cluster can store. Split it, or keep the data elsewhere."}
	case apierrors.IsServiceUnavailable(err), phase == fault.Observe && busy(err):
		return diagnosis{fault.Unreachable, "This API is down or overloaded. `kubectl get apiservices` shows which ones are unavailable."}
	case busy(err):
		return tooSlow
	}
	return diagnosis{cause: fault.Other}
}

func busy(err error) bool {
	return apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || apierrors.IsTooManyRequests(err)
}

func invalidFields(err error) string {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		if details := status.Status().Details; details != nil && len(details.Causes) == 1 && details.Causes[0].Field != "" {
			return details.Causes[0].Field
		}
	}
	return "what the message names"
}

// Transient reports whether the same request may well succeed in a moment.
func Transient(err error) bool {
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return false
	case apierrors.IsConflict(err):
		return !fieldConflict.MatchString(err.Error())
	case apierrors.IsInternalError(err):
		found := refusal(err.Error(), cluster.Key{})
		return found.cause == "" || webhookDown.MatchString(err.Error())
	}
	return busy(err) || apierrors.IsServiceUnavailable(err) || brokenLink(err)
}
