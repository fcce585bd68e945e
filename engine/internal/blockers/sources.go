package blockers

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/internal/fault"
)

// fetchPatience is how long an app may wait for a source that is neither ready nor failing. Each new chart version makes it wait a moment.
const fetchPatience = 5 * time.Minute

// sourceObjectFinding blames the object that fetches for an app, such as a GitRepository. failing is false while that is only busy.
func sourceObjectFinding(app App, problem *api.Problem, now time.Time) (finding api.Finding, failing bool) {
	wait := app.Delivery.Source
	name := api.KindAndName(wait.Root())
	finding = api.Finding{
		Reason: api.ReasonSource, Harm: api.HarmBlocked, Object: wait.Root(), Context: app.ID.Context, Path: wait.Chain,
		Since: cmp.Or(wait.Since, app.Phases.Read.FailingSince), Evidence: evidenceOf(problem),
	}
	if node := app.Upstream.Find(wait.Root()); node != nil {
		for _, column := range node.Columns {
			finding.Evidence = append(finding.Evidence, column.Name+": "+column.Value)
		}
	}
	switch wait.State {
	case api.WaitAbsent:
		finding.Message, finding.Remedy = name+" does not exist", "Create it, or correct the reference to it."
	case api.WaitSuspended:
		finding.Message, finding.Remedy = name+" is suspended, and has fetched nothing that can be used", "Resume it: take spec.suspend out."
	case api.WaitBusy:
		finding.Message, finding.Remedy = name+" has not become ready", "Check that source-controller is running, and read its log."
		return finding, !finding.Since.IsZero() && now.Sub(finding.Since) > fetchPatience
	default:
		finding.Message, finding.Remedy, finding.Offers = sentence(name+" is failing: "+wait.Message), problem.Remedy, refreshOffer(app)
	}
	return finding, true
}

// noRepository tells a repository that is not there from a path, branch or chart that it lacks.
var noRepository = regexp.MustCompile(`(?i)repository (\S+ )?(not found|does not exist)|there is no Git repository|does not appear to be a git repository|index\.yaml\S* ?:? 404`)

// repositoryFails reports whether a failed read would fail for any other app of the same repository.
func repositoryFails(problem *api.Problem) bool {
	return slices.Contains([]fault.Cause{fault.Credentials, fault.Network, fault.RateLimit}, problem.Cause) ||
		problem.Cause == fault.NotFound && noRepository.MatchString(problem.Message)
}

// repositoryFinding blames a repository that no object of the cluster stands for.
func repositoryFinding(app App, problem *api.Problem) (what string, _ api.Finding) {
	// The same repository is often written both with and without .git.
	var addresses, named []string
	for _, repository := range app.Repositories {
		plain := strings.TrimSuffix(strings.TrimSuffix(repository, "/"), ".git")
		if addresses = append(addresses, plain); strings.Contains(problem.Message, plain) {
			named = append(named, plain)
		}
	}
	if named != nil {
		addresses = named
	}
	slices.Sort(addresses)
	address := strings.Join(slices.Compact(addresses), " or ")
	finding := api.Finding{
		Reason: api.ReasonSource, Harm: api.HarmBlocked, Context: app.ID.Context, Since: app.Phases.Read.FailingSince,
		Message: address + " cannot be read: " + causeInWords[problem.Cause], Evidence: evidenceOf(problem), Remedy: problem.Remedy, Offers: refreshOffer(app),
	}
	if !app.Supervised {
		finding.Message = "this machine cannot read " + address + ": " + causeInWords[problem.Cause]
	}
	return finding.Message, finding
}

var causeInWords = map[fault.Cause]string{
	fault.Credentials: "the login is missing or refused", fault.Network: "no connection can be made",
	fault.RateLimit: "its server limits the rate of requests", fault.NotFound: "there is no such repository",
}

// Undecided lists the sources that are still fetching. That is no fault, but a single look must not call their apps sound:
// a source that has just been given a wrong branch looks the same.
func Undecided(apps []App, now time.Time) (problems []*api.Problem) {
	for _, app := range apps {
		if wait := app.Delivery.Source; wait != nil && wait.State == api.WaitBusy && now.Sub(wait.Since) <= fetchPatience {
			problems = append(problems, fault.New(fault.Read, fault.Unfinished, "Ask again in a moment.", "%s is still fetching, and may yet fail", wait.Root()))
		}
	}
	return problems
}
