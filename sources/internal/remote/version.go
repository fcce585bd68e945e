package remote

import (
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// IsRange reports whether a revision is a semver range and not a plain version. 1.2.* is one, and 1.2 is not.
func IsRange(revision string) bool {
	_, notVersion := semver.NewVersion(revision)
	_, notRange := semver.NewConstraint(revision)
	return notVersion != nil && notRange == nil
}

// HighestTag returns the greatest of the tags that lies in a semver range. Only strict semver counts, with or
// without a v: a commit hash such as 4821937 would otherwise beat every release. Argo CD does count it.
func (r Reader) HighestTag(tags []string, wanted string) (best string, found bool) {
	if r != ArgoCD {
		tags = slices.DeleteFunc(slices.Clone(tags), func(tag string) bool {
			_, err := semver.StrictNewVersion(strings.TrimPrefix(tag, "v"))
			return err != nil
		})
	}
	return r.highest(tags, wanted)
}

// HighestListed is HighestTag for a chart index. That lists nothing but versions, and Helm takes 1.2 for one.
// A bare number counts only if the chart has no other kind.
func (r Reader) HighestListed(versions []string, wanted string) (best string, found bool) {
	dotted := slices.DeleteFunc(slices.Clone(versions), func(version string) bool {
		return !strings.Contains(version[:strings.IndexAny(version+"-", "-+")], ".")
	})
	if r != ArgoCD && len(dotted) > 0 {
		versions = dotted
	}
	return r.highest(versions, wanted)
}

func (r Reader) highest(versions []string, wanted string) (best string, found bool) {
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return "", false
	}
	var top *semver.Version
	for _, name := range versions {
		version, err := semver.NewVersion(name)
		if err != nil || !constraint.Check(version) {
			continue
		}
		// Of two names for one version, Argo CD takes the first that is listed.
		if top == nil || version.GreaterThan(top) || r != ArgoCD && version.Equal(top) && name > best {
			top, best = version, name
		}
	}
	return best, top != nil
}
