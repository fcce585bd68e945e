package kustomize

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

var (
	mountedPath = regexp.MustCompile(MountPrefix + `\d+[^\s'":\\]*`)
	// wrapping is what Kustomize adds at each level on the way up.
	wrapping = regexp.MustCompile(`(?s)^.*(recursed accumulation of path|couldn't make target for path|recursed merging from path) '([^']*)': `)
	preamble = regexp.MustCompile(`^(accumulating (resources|components): |accumulation err='|accumulateDirectory: "|merging resources from '[^']*': )+`)
	// quotation is where Kustomize starts to repeat its input, which may be a Secret.
	quotation    = regexp.MustCompile("(?s)( with config: `.*`|\\[patch: .*\\]|\\[(\\{|-|apiVersion|kind).*\\]|map\\[.*\\]|\\{.*\\}|`.*`|(literal sources|env source files|file sources):? \\[.*\\]|node contents:.*|\\n.*)")
	takenID      = regexp.MustCompile(`already registered id: (\w+)\.[^/]*/(\S+)\.[^.\s]+?(?:'|"|:|$)`)
	invalidEnvIn = regexp.MustCompile(`(?s)"[^"]*" is not a valid key name.*`)
)

// explain reduces Kustomize's chain of causes to the last one, and points at the entry that is at fault.
func (b *build) explain(err error) error {
	if b.failed != nil {
		return b.failed
	}
	message, culprit := err.Error(), b.top
	if found := takenID.FindStringSubmatch(message); found != nil {
		if twins := b.declarationsOf(found[1], found[2]); len(twins) > 1 {
			return toolkit.Duplicate(twins[0], twins[1])
		}
	}
	if found := wrapping.FindStringSubmatch(message); found != nil {
		message = message[len(found[0]):]
		if i := slices.IndexFunc(b.layers, func(l *layer) bool { return b.served(l.dir) == found[2] }); i >= 0 {
			culprit = b.layers[i]
		}
	}
	message = preamble.ReplaceAllString(strings.ReplaceAll(message, `\n`, "\n"), "")
	message, _, _ = strings.Cut(message, "': must build at directory")
	message = invalidEnvIn.ReplaceAllString(quotation.ReplaceAllString(message, ""), "a key is not valid")
	message = mountedPath.ReplaceAllStringFunc(message, func(name string) string {
		if file, ok := b.mounted(name); ok {
			return file.String()
		}
		return name
	})
	return culprit.failure(b.faultyEntry(culprit, err), "`kustomize build "+b.top.dir.String()+"` shows the whole error.", "%s", strings.TrimSuffix(strings.TrimSpace(message), " from"))
}

func (b *build) declarationsOf(kind, name string) []*toolkit.Object {
	var found []*toolkit.Object
	for _, declared := range b.declared {
		if declared.Kind == kind && declared.Name == name {
			found = append(found, declared.Object)
		}
	}
	return found
}

// faultyEntry finds the first of a layer's changes with which it fails to build.
func (b *build) faultyEntry(l *layer, original error) []manifest.Step {
	whole := l.Kustomization
	defer func() { l.Kustomization = whole }()
	// Remove the changes one by one, starting with the last. The error goes away or changes when its cause is
	// removed.
	for _, change := range slices.Backward(l.changes()) {
		change.remove(&l.Kustomization)
		if _, err := b.execute(false); err == nil || err.Error() != original.Error() {
			return change.field
		}
	}
	return nil
}
