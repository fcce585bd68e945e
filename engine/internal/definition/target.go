package definition

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

const (
	// maxAppName leaves room for the prefix of the record's name.
	maxAppName = validation.DNS1123SubdomainMaxLength - len("reconsole.")
	// maxDerivedName is Helm's limit on a release's name.
	maxDerivedName = 53
	nameRule       = "A name has lower-case letters, digits, hyphens and dots, and starts and ends with a letter or digit."
)

// Bare holds the flags that complete a folder, a file or a URL.
type Bare struct {
	Name        string
	Auto, Prune bool
	Values, Set []string
}

// Target is what one TARGET on the command line stands for.
type Target struct {
	Apps []*App
	Sets []*Set
	// Known is a "[namespace/]name" to look up in the cluster.
	Known string
	// Definitions is the absolute path of the file or folder that held Applications.
	Definitions string
}

// Load reads a TARGET. A bare app's objects go to namespace.
func Load(target string, bare Bare, namespace string) (*Target, error) {
	info, err := os.Stat(target)
	switch {
	case err == nil:
		return loadPath(target, info.IsDir(), bare, namespace)
	case isURL(target):
		source, name, err := parseURL(target)
		if err != nil {
			return nil, err
		}
		return bare.target(source, name, namespace)
	case isAppName(target):
		return &Target{Known: target}, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.New(fault.Read, fault.NotFound, "A TARGET is a folder, a file, a source URL or an app's [namespace/]name.",
			"%q: no such file or folder", sources.Redact(target))
	}
	return nil, unreadable(err)
}

func unreadable(err error) error {
	return fault.New(fault.Read, fault.Other, "Check the path and its permissions.", "%v", err)
}

func isAppName(target string) bool {
	namespace, name, qualified := strings.Cut(target, "/")
	if !qualified {
		name = target
	} else if len(validation.IsDNS1123Label(namespace)) > 0 {
		return false
	}
	return len(validation.IsDNS1123Subdomain(name)) == 0 && !isManifestFile(name) && path.Ext(name) != ".jsonnet"
}

var toolFiles = []string{"kustomization.yaml", "kustomization.yml", "Kustomization", "Chart.yaml"}

func loadPath(target string, isDir bool, bare Bare, namespace string) (*Target, error) {
	location, err := filepath.Abs(target)
	if err != nil {
		return nil, unreadable(err)
	}
	if !isDir && slices.Contains(toolFiles, filepath.Base(location)) {
		location, isDir = filepath.Dir(location), true
	}
	definitions, err := readDefinitions(location)
	if err != nil {
		return nil, err
	}
	if definitions != nil {
		if bare.Name != "" || len(bare.Values)+len(bare.Set) > 0 {
			definitions.warn("--name, --values and --set have no effect on Application manifests")
		}
		return definitions, nil
	}
	name := filepath.Base(location)
	if !isDir {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return bare.target(sources.Source{RepoURL: location}, name, namespace)
}

func (b Bare) target(source sources.Source, name, namespace string) (*Target, error) {
	if b.Name != "" && (len(validation.IsDNS1123Subdomain(b.Name)) > 0 || len(b.Name) > maxAppName) {
		return nil, fault.New(fault.Read, fault.Other, nameRule, "--name %q is no valid name", b.Name)
	}
	source.Fallback = &sources.Fallback{Recurse: true, Set: b.Set}
	for _, file := range b.Values {
		absolute, err := filepath.Abs(file)
		if err != nil || !exists(absolute) {
			return nil, fault.New(fault.Read, fault.NotFound, "Give a path from the current folder.", "--values %q: no such file", sources.Redact(file))
		}
		source.Fallback.ValueFiles = append(source.Fallback.ValueFiles, absolute)
	}
	return &Target{Apps: []*App{{
		Name: cmp.Or(b.Name, safeName(name)), Sources: []sources.Source{source}, Destination: Destination{Namespace: namespace},
		AutoSync: b.Auto, SelfHeal: b.Auto, Prune: b.Prune, Bare: true,
	}}}, nil
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

func safeName(name string) string {
	safe := strings.Trim(notInLabel.ReplaceAllString(strings.ToLower(name), "-"), "-")
	if safe != "" && len(safe) <= maxDerivedName {
		return safe
	}
	digest := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", digest[:3])
	return cmp.Or(strings.TrimRight(safe[:min(len(safe), maxDerivedName-len(suffix))], "-"), "app") + suffix
}

// parseURL reads URL//path?ref=REVISION, and URL?chart=NAME&ref=VERSION for a chart repository.
func parseURL(target string) (source sources.Source, name string, err error) {
	location, query, _ := strings.Cut(target, "?")
	start := 0
	if scheme := strings.Index(location, "://"); scheme >= 0 {
		start = scheme + len("://")
	}
	if split := strings.Index(location[start:], "//"); split >= 0 {
		location, source.Path = location[:start+split], strings.Trim(location[start+split:], "/")
	}
	var others []string
	for pair := range strings.SplitSeq(query, "&") {
		key, escaped, _ := strings.Cut(pair, "=")
		value, badEscape := url.PathUnescape(escaped) // not QueryUnescape: v1.0.0+build keeps its plus
		switch {
		case pair == "":
		case badEscape == nil && (key == "ref" || key == "version"):
			source.TargetRevision = value
		case badEscape == nil && key == "chart":
			source.Chart = value
		case strings.HasPrefix(location, "s3://"):
			others = append(others, pair)
		default:
			// A misspelt ref would otherwise deploy the default branch.
			return source, "", fault.New(fault.Read, fault.Other, "Write URL//path?ref=REVISION, or URL?chart=NAME&ref=VERSION.",
				"%s: cannot use the parameter %q", sources.Redact(location), key)
		}
	}
	if strings.HasPrefix(location, "oci://") && source.TargetRevision == "" {
		location, source.TargetRevision = splitTag(location)
	}
	source.RepoURL = strings.TrimSuffix(location+"?"+strings.Join(others, "&"), "?")
	return source, path.Base(identity(source)), nil
}

var ociTag = regexp.MustCompile(`^(oci://[^/]+/[^:@]+)[:@]([^/]+)$`)

func splitTag(reference string) (repository, tag string) {
	if match := ociTag.FindStringSubmatch(reference); match != nil {
		return match[1], match[2]
	}
	return reference, ""
}
