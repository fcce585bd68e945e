package definition

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/sources"
)

// scpLike matches Git's short form for SSH, [user@]host:path. A one-letter host is a Windows drive.
var scpLike = regexp.MustCompile(`^(?:[^/@\s]+@)?([A-Za-z0-9][\w.-]+):(.+)$`)

func isURL(location string) bool {
	return strings.Contains(location, "://") || scpLike.MatchString(location)
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func isRepository(dir string) bool {
	return exists(filepath.Join(dir, ".git")) || exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects"))
}

// locate makes a repoURL that is a path absolute, and a file:// URL if it asks Git for a revision.
func (r *reader) locate(field string, source *sources.Source) error {
	location := source.RepoURL
	registry := source.Chart != "" && !strings.HasPrefix(location, ".") // Argo CD writes OCI charts without a scheme
	switch {
	case filepath.IsAbs(location):
	case isURL(location), registry:
		return nil
	case r.baseDir == "":
		return r.fail(field+".repoURL", "Give a URL. A relative path works only in a definition that is a local file.",
			"%q is a relative path", sources.Redact(location))
	default:
		location = filepath.Join(r.baseDir, location)
	}
	source.RepoURL = filepath.Clean(location)
	switch revision := source.TargetRevision; {
	case revision == "" || source.Chart != "":
	case isRepository(location):
		source.RepoURL = "file://" + filepath.ToSlash(source.RepoURL)
	case revision == "HEAD":
		source.TargetRevision = ""
	default:
		// Reading the folder instead would deploy whatever is on disk under a pinned revision's name.
		return r.fail(field+".targetRevision", "Point repoURL at the repository's top folder and use path, or remove targetRevision.",
			"%s is no Git repository, so it has no revision %s", source.RepoURL, revision)
	}
	return nil
}

// identity is the same for every spelling of one folder of one repository.
func identity(source sources.Source) string {
	location := sources.Redact(source.RepoURL)
	if parsed, err := url.Parse(location); err == nil && strings.Contains(location, "://") {
		location = strings.ToLower(parsed.Host) + parsed.Path
	} else if match := scpLike.FindStringSubmatch(location); match != nil {
		location = strings.ToLower(match[1]) + "/" + match[2]
	}
	location = strings.TrimSuffix(path.Clean(filepath.ToSlash(location)), ".git")
	return path.Join(location, source.Path, source.Chart)
}

// SameRepository reports whether two addresses are spellings of one repository.
func SameRepository(a, b string) bool {
	return identity(sources.Source{RepoURL: a}) == identity(sources.Source{RepoURL: b})
}

// SameSource reports whether both apps read the same repositories and paths,
// whatever their revisions, options and credentials.
func (a *App) SameSource(other *App) bool {
	return slices.EqualFunc(a.Sources, other.Sources, func(x, y sources.Source) bool { return identity(x) == identity(y) })
}

// SourceName gives the first source that renders something, as a TARGET would name it.
func (a *App) SourceName() string {
	if len(a.Sources) == 0 {
		return ""
	}
	renders := func(s sources.Source) bool { return s.Ref == "" || s.Path != "" }
	source := a.Sources[max(slices.IndexFunc(a.Sources, renders), 0)]
	if filepath.IsAbs(source.RepoURL) {
		return filepath.Join(source.RepoURL, source.Path, source.Chart)
	}
	name, _, _ := strings.Cut(sources.Redact(source.RepoURL), "?")
	if folder := path.Clean(source.Path); folder != "." {
		name += "//" + folder
	}
	var query []string
	if source.Chart != "" {
		query = append(query, "chart="+source.Chart)
	}
	if source.TargetRevision != "" && source.TargetRevision != "HEAD" {
		query = append(query, "ref="+source.TargetRevision)
	}
	return strings.TrimSuffix(name+"?"+strings.Join(query, "&"), "?")
}

const (
	inClusterName = "in-cluster"
	// InClusterServer is how Argo CD names the cluster that it runs in.
	InClusterServer = "https://kubernetes.default.svc"
)

var inClusterAddress = regexp.MustCompile(`^https://kubernetes\.default(\.svc(\.cluster\.local)?)?(:443)?/?$`)

// InCluster reports whether the destination is the connected cluster.
func (d Destination) InCluster() bool {
	return d.Name == inClusterName || d.Name == "" && (d.Server == "" || inClusterAddress.MatchString(d.Server))
}
