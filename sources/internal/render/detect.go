package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/render/kustomize"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

// Tool is what renders a source.
type Tool = toolkit.Tool

// The tools, under the names of their blocks in a source.
const (
	Directory = toolkit.Directory
	Kustomize = toolkit.Kustomize
	Helm      = toolkit.Helm
)

// job is a run, with the tool that was chosen for it.
type job struct {
	*toolkit.Run
	tool Tool
	// file is set when the source names a single file in Dir, and not the whole folder.
	file string
}

// newJob finds out what to render, and with which tool and options.
func newJob(run *toolkit.Run) (*job, error) {
	j := &job{Run: run}
	info, err := j.Dir.Stat()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Read, fault.NotFound, "Check the source's path and revision.", "the source has no %s", j.Dir)
	} else if err != nil {
		return nil, j.Dir.Unreadable(err)
	}
	if !info.IsDir() {
		if name := path.Base(j.Dir.Name); name != helm.ChartFile && !kustomize.IsKustomization(name) {
			j.file = name
		}
		j.Dir = j.Dir.Parent()
	}
	for _, file := range j.sourceOverrides() {
		if err := j.overrideSource(file); err != nil {
			return nil, err
		}
	}
	if j.tool, err = j.detect(); err != nil {
		return nil, err
	}
	if j.tool == Kustomize {
		j.Dir = j.Dir.FollowLinks()
	}
	if flags := j.Source.Fallback; flags != nil && j.tool != Helm && len(flags.ValueFiles)+len(flags.Set) > 0 {
		j.Warn("--values and --set are not used: the source is not a Helm chart")
	}
	return j, nil
}

// sourceOverrides are the files in which Argo CD looks for further options, from the lowest precedence to the highest.
func (j *job) sourceOverrides() []toolkit.Path {
	if j.file != "" || j.AsFlux() || j.Release() != nil {
		return nil
	}
	return []toolkit.Path{j.Dir.Child(".argocd-source.yaml"), j.Dir.Child(".argocd-source-" + path.Base(j.App) + ".yaml")}
}

// overrideSource merges an .argocd-source file into the source's options. The file cannot change the
// repository, path or revision.
func (j *job) overrideSource(file toolkit.Path) error {
	if !file.Exists() {
		return nil
	}
	document, err := j.ReadDocument(file)
	if err != nil || document.Value == nil {
		return err
	}
	merged, err := json.Marshal(j.Source)
	if err == nil {
		merged, err = jsonpatch.MergePatch(merged, document.JSON)
	}
	var patched spec.Source
	if err == nil {
		err = json.Unmarshal(merged, &patched)
	}
	if err != nil {
		return toolkit.Failure("Use the keys of an Application's source.", "%v", err).At(file.String(), document.Line)
	}
	if err := toolkit.DecodeStrict(merged, new(spec.Source)); err != nil {
		j.Warn("%s: %s is not honoured", file, strings.TrimPrefix(err.Error(), "json: "))
	}
	j.Source.Helm, j.Source.Kustomize = patched.Helm, patched.Kustomize
	j.Source.Directory, j.Source.Plugin = patched.Directory, patched.Plugin
	return nil
}

// detect chooses the tool. Options for a tool choose that tool. Without options, the files in the folder
// decide.
func (j *job) detect() (Tool, error) {
	if plugin := j.Source.Plugin; plugin != nil {
		return "", toolkit.Failure("Render it outside reconsole and commit the result.",
			"the source needs the config-management plugin %q, and reconsole runs no plugins", cmp.Or(plugin.Name, "(discovered)"))
	}
	var chosen []Tool
	for tool, set := range map[Tool]bool{Helm: toolkit.IsSet(j.Source.Helm), Kustomize: toolkit.IsSet(j.Source.Kustomize), Directory: toolkit.IsSet(j.Source.Directory)} {
		if set {
			chosen = append(chosen, tool)
		}
	}
	slices.Sort(chosen)
	switch {
	case j.AsFlux() && j.file == "":
		return Kustomize, nil
	case len(chosen) > 1:
		return "", toolkit.Failure("Keep one of them.", "the source has options for both %s and %s", chosen[0], chosen[1])
	case j.file != "" && len(chosen) == 1 && chosen[0] != Directory:
		return "", toolkit.Failure("Point the source at a folder.", "%s options do not apply to the single file %s", chosen[0], j.file)
	case j.file != "":
		return Directory, nil
	case len(chosen) == 1:
		return chosen[0], nil
	case j.Source.Chart == "" && len(kustomize.KustomizationsIn(j.Dir)) > 0:
		return j.Output.Detected(j.Dir, Kustomize), nil
	case j.Source.Chart != "" || j.Dir.Child(helm.ChartFile).Exists():
		return j.Output.Detected(j.Dir, Helm), nil
	}
	return j.Output.Detected(j.Dir, Directory), nil
}
