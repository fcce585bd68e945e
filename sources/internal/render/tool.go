package render

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// Tool is what renders a source.
type Tool string

// The tools, under the names of their blocks in a source.
const (
	Directory Tool = "directory"
	Kustomize Tool = "kustomize"
	Helm      Tool = "helm"
)

const chartFile = "Chart.yaml"

// begin finds what to render, and with which tool and options.
func begin(ctx context.Context, in Input) (*run, error) {
	r := &run{Input: in, ctx: ctx, out: &Output{}, builtIn: map[string]place{}, dir: place{&root{fs: in.Tree.FS}, path.Clean(in.Tree.Path)}}
	if in.Tree.LocalRoot == "/" {
		r.dir.root.label = "/"
	}
	info, err := r.dir.stat()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Read, fault.NotFound, "Check the source's path and revision.", "the source has no %s", r.dir)
	} else if err != nil {
		return nil, r.dir.unreadable(err)
	}
	if !info.IsDir() {
		if name := path.Base(r.dir.path); name != chartFile && !isKustomizationName(name) {
			r.only = name
		}
		r.dir = r.dir.parent()
	}
	if r.only == "" && !r.asFlux() {
		for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + path.Base(r.App) + ".yaml"} {
			if err := r.overrideSource(r.dir.child(name)); err != nil {
				return nil, err
			}
		}
	}
	if r.tool, err = r.detect(); err != nil {
		return nil, err
	}
	if r.tool == Kustomize {
		r.dir = r.dir.followed()
	}
	if flags := r.Source.Fallback; flags != nil && r.tool != Helm && len(flags.ValueFiles)+len(flags.Set) > 0 {
		r.warn("--values and --set are not used: the source is not a Helm chart")
	}
	return r, nil
}

// overrideSource merges a file of options into the source. It cannot move the source elsewhere.
func (r *run) overrideSource(file place) error {
	if !file.exists() {
		return nil
	}
	document, err := r.readOne(file)
	if err != nil || document.Value == nil {
		return err
	}
	merged, err := json.Marshal(r.Source)
	if err == nil {
		merged, err = jsonpatch.MergePatch(merged, document.JSON)
	}
	var patched spec.Source
	if err == nil {
		err = json.Unmarshal(merged, &patched)
	}
	if err != nil {
		return failure("Use the keys of an Application's source.", "%v", err).At(file.String(), document.Line)
	}
	if err := decodeStrict(merged, new(spec.Source)); err != nil {
		r.warn("%s: %s is not honoured", file, strings.TrimPrefix(err.Error(), "json: "))
	}
	r.Source.Helm, r.Source.Kustomize = patched.Helm, patched.Kustomize
	r.Source.Directory, r.Source.Plugin = patched.Directory, patched.Plugin
	return nil
}

func decodeStrict(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// readOne reads a file of at most one document.
func (r *run) readOne(file place) (manifest.Document, error) {
	data, err := r.readClear(file)
	if err != nil {
		return manifest.Document{}, err
	}
	documents, err := manifest.Parse(file.String(), data)
	if err != nil || len(documents) == 0 {
		return manifest.Document{}, err
	}
	if len(documents) > 1 {
		return manifest.Document{}, failure("Remove the --- above it.", "this file may hold only one document").At(file.String(), documents[1].Line)
	}
	return documents[0], nil
}

func (r *run) detect() (Tool, error) {
	if plugin := r.Source.Plugin; plugin != nil {
		return "", failure("Render it outside reconsole and commit the result.",
			"the source needs the config-management plugin %q, and reconsole runs no plugins", cmp.Or(plugin.Name, "(discovered)"))
	}
	var chosen []Tool
	for tool, set := range map[Tool]bool{Helm: isSet(r.Source.Helm), Kustomize: isSet(r.Source.Kustomize), Directory: isSet(r.Source.Directory)} {
		if set {
			chosen = append(chosen, tool)
		}
	}
	slices.Sort(chosen)
	switch {
	case r.asFlux() && r.only == "":
		return Kustomize, nil
	case len(chosen) > 1:
		return "", failure("Keep one of them.", "the source has options for both %s and %s", chosen[0], chosen[1])
	case r.only != "" && len(chosen) == 1 && chosen[0] != Directory:
		return "", failure("Point the source at a folder.", "%s options do not apply to the single file %s", chosen[0], r.only)
	case r.only != "":
		return Directory, nil
	case len(chosen) == 1:
		return chosen[0], nil
	case r.Source.Chart == "" && len(kustomizationsIn(r.dir)) > 0:
		return Kustomize, nil
	case r.Source.Chart != "" || r.dir.child(chartFile).exists():
		return Helm, nil
	}
	return Directory, nil
}

// isSet takes an empty list or block for an absent one, as Argo CD does.
func isSet[T any](options *T) bool {
	var spelt map[string]json.RawMessage
	// Options are plain data.
	encoded, _ := json.Marshal(options)
	_ = json.Unmarshal(encoded, &spelt)
	return slices.ContainsFunc(slices.Collect(maps.Values(spelt)), func(value json.RawMessage) bool {
		return string(value) != "{}" && string(value) != "null"
	})
}

// orZero lets an absent block of options read as its defaults.
func orZero[T any](options *T) T {
	if options == nil {
		options = new(T)
	}
	return *options
}

func isKustomizationName(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

func kustomizationsIn(dir place) []place {
	var found []place
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if file := dir.child(name); file.exists() {
			found = append(found, file)
		}
	}
	return found
}

// expand fills in Argo CD's build environment. As there, $$ is a dollar sign and other variables are empty.
func (r *run) expand(value string) string {
	if r.asFlux() {
		return value
	}
	return os.Expand(value, func(name string) string {
		if length, ok := revisionVariables[name]; ok {
			r.out.Volatile = true
			return r.Tree.Revision[:min(length, len(r.Tree.Revision))]
		}
		known, ok := map[string]string{
			"$":                                 "$",
			"ARGOCD_APP_NAME":                   r.App,
			"ARGOCD_APP_NAMESPACE":              r.Namespace,
			"ARGOCD_APP_PROJECT_NAME":           r.Project,
			"ARGOCD_APP_SOURCE_PATH":            r.Source.Path,
			"ARGOCD_APP_SOURCE_REPO_URL":        withoutCredentials(r.Source.RepoURL),
			"ARGOCD_APP_SOURCE_TARGET_REVISION": r.Source.TargetRevision,
		}[name]
		if !ok {
			r.warn("an option holds a $variable that is not defined and reads as empty: write $$ for a dollar sign")
		}
		return known
	})
}

var revisionVariables = map[string]int{"ARGOCD_APP_REVISION": 128, "ARGOCD_APP_REVISION_SHORT": 7, "ARGOCD_APP_REVISION_SHORT_8": 8}
