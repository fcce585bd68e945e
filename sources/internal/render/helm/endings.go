package helm

import (
	"maps"
	"regexp"
	"strings"
	"unicode"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
)

var (
	// keepingScalar matches the header of a block scalar that keeps its trailing blank lines, such as |+.
	keepingScalar        = regexp.MustCompile(`[|>][1-9]?\+`)
	spaceBeforeSeparator = regexp.MustCompile(`\s*\n---`)
)

// endAsHelm gives each document the trailing newlines that `helm template` prints. They are a part of the value if
// the document ends in a block scalar with |+, as toYaml writes one for a text that ends in a blank line.
//
// Helm trims the space before a ---, and adds a newline at the end of a template. It then trims the last ordinary object that it prints.
func endAsHelm(outputs map[string]string) {
	var last *releaseutil.Manifest
	for name, output := range maps.Clone(outputs) {
		if !keepingScalar.MatchString(output) {
			continue
		}
		if last == nil {
			last = printedLast(outputs)
		}
		if name == last.Name && strings.HasSuffix(output, last.Content) {
			output = strings.TrimRightFunc(output, unicode.IsSpace)
		}
		outputs[name] = spaceBeforeSeparator.ReplaceAllString(output, "\n---") + "\n"
	}
}

// printedLast is empty if there is no ordinary object, or if an output does not parse. That is reported later, with its line.
func printedLast(outputs map[string]string) *releaseutil.Manifest {
	_, ordinary, err := releaseutil.SortManifests(outputs, nil, releaseutil.InstallOrder)
	if err != nil || len(ordinary) == 0 {
		return &releaseutil.Manifest{}
	}
	return &ordinary[len(ordinary)-1]
}
