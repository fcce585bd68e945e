package foreign

import (
	"errors"
	"regexp"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/internal/fault"
)

const registerCluster = "Register the cluster with Argo CD, or correct the Application's destination."

// A controller reports only text. The first entry of the phase that matches gives the cause.
var messagePatterns = []struct {
	phase   fault.Phase
	cause   fault.Cause
	pattern *regexp.Regexp
	remedy  string
}{
	{fault.Read, fault.RateLimit, regexp.MustCompile(`(?i)rate limit|too ?many ?requests`), "Wait, or have the controller poll less often."},
	{fault.Read, fault.Credentials, regexp.MustCompile(`(?i)authentication|unauthorized|authorization failed|permission denied|unable to authenticate|knownhosts`),
		"Renew the controller's credentials for the repository."},
	{fault.Read, fault.Network, regexp.MustCompile(`(?i)dial tcp|no such host|connection re|timeout|deadline exceeded|x509`),
		"Check that the controller can reach the repository."},
	{fault.Read, fault.NotFound, regexp.MustCompile(`cluster "[^"]*" not found`), registerCluster},
	{fault.Read, fault.Other, regexp.MustCompile(`there are no clusters with this name`), registerCluster},
	{fault.Read, fault.NotFound, regexp.MustCompile(`referencing project \S+ which does not exist`), "Create the AppProject, or correct the Application's project."},
	{fault.Read, fault.NotFound, regexp.MustCompile(`(?i)not found|does not exist|unable to resolve|couldn't find remote ref`), "Check the source's URL, revision and path."},
	{fault.Observe, fault.RBAC, regexp.MustCompile(`is forbidden`), "Grant the controller's service account what the message names."},
	{fault.Observe, fault.Unreachable, regexp.MustCompile(`(?i)dial tcp|connection re|i/o timeout`), "Check that the controller can reach the destination cluster."},
	{fault.Apply, fault.MissingCRD, regexp.MustCompile(`no matches for kind|could not find the requested resource|Make sure the .* CRD is installed`), "Install the kind's CustomResourceDefinition."},
	{fault.Apply, fault.Validation, regexp.MustCompile(` is invalid: `), "Correct the source."},
	{fault.Apply, fault.Timeout, regexp.MustCompile(`(?i)timed out|timeout|deadline exceeded`), "Look at the health of the app's objects."},
}

// Classify gives a controller's message its cause.
func Classify(phase fault.Phase, message string) *fault.Error {
	if phase == fault.Apply {
		if known := diagnose.API(errors.New(message), phase, cluster.Key{}, ""); known.Cause != fault.Other {
			return known
		}
	}
	for _, candidate := range messagePatterns {
		if candidate.phase == phase && candidate.pattern.MatchString(message) {
			if candidate.cause == fault.MissingCRD {
				phase = fault.Observe
			}
			return fault.New(phase, candidate.cause, candidate.remedy, "%s", message)
		}
	}
	if phase == fault.Diff {
		return fault.New(phase, fault.Render, "Correct the source, or the app's options for it.", "%s", message)
	}
	return fault.New(phase, fault.Other, "The controller's logs and the app's events say more.", "%s", message)
}
