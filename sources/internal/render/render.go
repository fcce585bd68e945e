// Package render turns the files of a source into Kubernetes objects. It chooses the tool for a source and
// hands the work to that tool's package: directory, helm or kustomize. Templates run in a worker process, if the
// program has those.
//
// It must not hold the rules of any one tool, fetch a source by itself or cache a result.
package render

import (
	"context"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/directory"
	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/render/kustomize"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// The values that go into a render and come out of it. Package toolkit documents them.
type (
	Input        = toolkit.Input
	Cluster      = toolkit.Cluster
	Output       = toolkit.Output
	Object       = toolkit.Object
	File         = toolkit.File
	Upgrade      = toolkit.Upgrade
	RunawayError = toolkit.RunawayError
)

// Step is one step of a path to a field.
type Step = manifest.Step

// Render returns all of a source's objects, or an error that holds a *fault.Error. It is safe for concurrent use.
func Render(ctx context.Context, in Input) (*Output, error) {
	return rendering.do(ctx, in, target{})
}

var rendering = newOperation("render", (*job).output)

func (j *job) output(target) (*Output, error) {
	objects, err := j.render()
	if runaway := j.Runaway(); runaway != nil {
		return nil, runaway
	}
	if err == nil {
		err = j.CheckSet(objects)
	}
	if err != nil {
		return nil, j.explainSeals(fault.From(err, fault.Diff))
	}
	j.traceSeals(objects)
	j.Output.Objects = objects
	return j.Output, nil
}

func (j *job) render() ([]*Object, error) {
	switch {
	case j.tool == Kustomize:
		return kustomize.Render(j.Run, j.Dir)
	case j.tool == Helm:
		if err := j.NeedWorker(j.Dir.Child(helm.ChartFile)); err != nil {
			return nil, err
		}
		return j.renderChart()
	case j.file != "":
		return directory.RenderFile(j.Run, j.Dir.Child(j.file))
	}
	return directory.Render(j.Run)
}
