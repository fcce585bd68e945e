package render

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/blame"
	"github.com/reconsole/reconsole/sources/internal/render/directory"
	"github.com/reconsole/reconsole/sources/internal/render/helm"
	"github.com/reconsole/reconsole/sources/internal/render/kustomize"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// Blame says where some fields of a rendered object get their values. It gives one answer for each, and each has a line.
// If the object lacks a field, that is the line of the nearest field around it. It decrypts nothing.
func Blame(ctx context.Context, in Input, object *Object, question blame.Question) (blame.Report, error) {
	in.Decrypt = nil
	return blaming.do(ctx, in, target{object, question})
}

// Locate is Blame for the deciding line of one field. The file is "" for an option. The ref is the key in Refs of the
// tree that holds the file, or "" for the source's own tree.
func Locate(ctx context.Context, in Input, object *Object, path []Step) (file string, line int, ref string, err error) {
	report, err := Blame(ctx, in, object, blame.Question{Fields: []blame.Field{{Path: path}}})
	if err != nil {
		return "", 0, "", err
	}
	deciding := report.Answers[0].Lines[0]
	ref, file = SplitRef(deciding.File)
	return file, deciding.Number, ref, nil
}

// SplitRef takes the name of a file apart, if it is in another of the app's sources.
func SplitRef(name string) (ref, file string) {
	if inRef, is := strings.CutPrefix(name, "$"); is {
		ref, name, _ = strings.Cut(inRef, "/")
	}
	return ref, name
}

var blaming = newOperation("blame", func(j *job, on target) (_ blame.Report, err error) {
	var answers []blame.Answer
	if on.Question.Files {
		j.Contents = map[string][]byte{}
	}
	var subject *blame.Subject
	if slices.ContainsFunc(on.Question.Fields, func(field blame.Field) bool { return len(field.Path) > 0 }) {
		subject, err = j.subject(on.Object)
	}
	switch {
	case err != nil:
	case subject != nil:
		answers, err = blame.Explain(j.Context(), *subject, on.Object, on.Question)
	default:
		answers = j.inDeclaration(on.Object, on.Question.Fields)
	}
	if err != nil {
		return blame.Report{}, j.explainSeals(fault.From(err, fault.Diff))
	}
	files := map[string][]byte{}
	for i := range answers {
		answer := &answers[i]
		if first := &answer.Lines[0]; first.File == "" && first.Option == nil {
			first.File, first.Number = on.Object.File, on.Object.Line
		}
		j.findOptions(answer.Lines)
		j.findOptions(answer.Overrides)
		for _, line := range slices.Concat(answer.Lines, answer.Overrides) {
			if content, read := j.Contents[line.File]; read {
				files[line.File] = content
			}
		}
	}
	return blame.Report{Answers: answers, Files: files}, nil
})

// subject is nil for an object that stands in a file as it is.
func (j *job) subject(object *Object) (*blame.Subject, error) {
	if dir, ok := j.kustomizationOf(object); ok {
		return kustomize.Subject(j.Run, dir, object)
	}
	if j.tool != Helm {
		return nil, nil
	}
	if err := j.NeedWorker(j.Dir.Child(helm.ChartFile)); err != nil {
		return nil, err
	}
	chart, err := helm.Subject(j.Run, object)
	if chart == nil || err != nil {
		return nil, err
	}
	subject, postRenderers := *chart, map[int]func([]*Object) ([]*Object, error){}
	for i, renderer := range toolkit.OrZero(j.Release()).PostRenderers {
		if postRenderers[i] = func(objects []*Object) ([]*Object, error) { return objects, nil }; renderer.Kustomize == nil {
			continue
		}
		var stage blame.Stage
		if stage, postRenderers[i], err = kustomize.PostRenderStage(j.Run, i, renderer, object); err != nil {
			return nil, err
		}
		subject.Stages = append(subject.Stages, stage)
	}
	subject.Render = func() ([]*Object, error) {
		objects, err := chart.Render()
		if err != nil {
			return nil, err
		}
		return j.released(objects, func(i int, objects []*Object) ([]*Object, error) { return postRenderers[i](objects) })
	}
	return &subject, nil
}

// kustomizationOf returns the folder of the kustomization that builds an object, if one does.
func (j *job) kustomizationOf(object *Object) (toolkit.Path, bool) {
	if j.tool == Directory && j.file == "" {
		return directory.KustomizationOf(j.Run, object)
	}
	return j.Dir, j.tool == Kustomize
}

// findOptions gives a line to the options that come from a file beside the source, as those of Argo CD Image Updater do.
func (j *job) findOptions(lines []blame.Line) {
	for i, line := range lines {
		for _, file := range slices.Backward(j.sourceOverrides()) {
			if line.Option == nil || !file.Exists() {
				continue
			}
			document, _ := j.ReadDocument(file) // The job has read it.
			_, steps := document.Find(line.Option)
			// An option such as an image is one text, whichever part of it is meant.
			if value, _ := manifest.Get(document.Value, line.Option[:steps]); steps == len(line.Option) || isText(value) {
				written := blame.LineIn(file.String(), document, line.Option[:steps])
				if line.Number > 0 && written.TextStart > 0 {
					written.Number = written.TextStart + line.Number - 1
				}
				lines[i].File, lines[i].Number, lines[i].Option = written.File, written.Number, nil
				break
			}
		}
	}
}

func isText(value any) bool {
	_, is := value.(string)
	return is
}

// inDeclaration reads the lines off the object's file.
func (j *job) inDeclaration(object *Object, fields []blame.Field) []blame.Answer {
	var data []byte
	if file := j.Dir.Root.Path(strings.TrimPrefix(object.File, "/")); fs.ValidPath(file.Name) {
		data, _ = j.Read(file) // Without it, the object's own line is the answer.
	}
	var declaration manifest.Document
	documents, _ := manifest.ParseLenient(object.File, data)
	for _, document := range documents {
		for _, item := range toolkit.Flatten(document) {
			if (item.Line == object.Line || object.Line == 0) && manifest.StringAt(item.Value, "kind") == object.Kind {
				declaration = item
			}
		}
	}
	answers := make([]blame.Answer, len(fields))
	for i, field := range fields {
		line := blame.Line{File: object.File, Number: object.Line}
		if declaration.Node != nil {
			line = blame.LineIn(object.File, declaration, field.Path)
			line = field.Within(line, line.Value)
			_, steps := declaration.Find(field.Path)
			line.Proved = steps == len(field.Path)
		} else if j.tool == Directory {
			answers[i].Note = "A program gives this object, and its values are not traced."
		}
		answers[i].Lines = []blame.Line{line}
	}
	return answers
}
