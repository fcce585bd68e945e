// Package jsonnet evaluates a Jsonnet file to Kubernetes objects. It must not let an import reach outside the
// source.
package jsonnet

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-jsonnet"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// Render evaluates a .jsonnet file with the variables, arguments and libraries of the source's directory options.
func Render(r *toolkit.Run, file toolkit.Path) ([]*toolkit.Object, error) {
	options := toolkit.OrZero(toolkit.OrZero(r.Source.Directory).Jsonnet)
	imports := &importer{run: r, libraries: []toolkit.Path{r.Dir}, loaded: map[string]jsonnet.Contents{}}
	for _, library := range options.Libs {
		dir, err := r.Dir.ResolveFromRoot("/" + library)
		if err != nil {
			return nil, err
		}
		imports.libraries = append(imports.libraries, dir)
	}
	// The last one wins, as with jsonnet -J.
	slices.Reverse(imports.libraries)
	vm := jsonnet.MakeVM()
	vm.Importer(imports)
	vm.SetTraceOut(io.Discard)
	for _, variable := range options.ExtVars {
		set := vm.ExtVar
		if variable.Code {
			set = vm.ExtCode
		}
		set(variable.Name, r.Expand(variable.Value))
	}
	for _, argument := range options.TLAs {
		set := vm.TLAVar
		if argument.Code {
			set = vm.TLACode
		}
		set(argument.Name, r.Expand(argument.Value))
	}
	output, err := toolkit.Evaluate(r, file, func(context.Context) (string, error) {
		output, err := vm.EvaluateFile("/" + file.Name)
		if imports.failed != nil {
			return "", toolkit.At(imports.failed, file.String(), 0)
		} else if err != nil {
			return "", explain(file, err)
		}
		return output, nil
	})
	if err != nil {
		return nil, err
	}
	return generated(file.String(), []byte(output))
}

// generated returns the objects in a program's output. Lines of the output are not lines of the file, so every
// object gets line 1.
func generated(file string, output []byte) ([]*toolkit.Object, error) {
	documents, err := manifest.Parse(file, output)
	var objects []*toolkit.Object
	if err == nil {
		objects, err = toolkit.ObjectsIn(file, documents)
	}
	if err != nil {
		return nil, toolkit.InOutput(err)
	}
	for _, object := range objects {
		object.Line = 1
	}
	return objects, nil
}

var position = regexp.MustCompile(`(?m)^\t?([^\s:<][^:\n]*\.\w+):\(?(\d+):\d+\S* ?`)

// explain keeps an error's message and its innermost position. It drops the quoted source, which may hold a
// secret.
func explain(file toolkit.Path, err error) error {
	message, trace, _ := strings.Cut(err.Error(), "\n")
	name, line := file.String(), 0
	message, isRuntime := strings.CutPrefix(message, "RUNTIME ERROR: ")
	if !isRuntime {
		trace = message // A syntax error has its position in the first line.
	}
	if found := position.FindStringSubmatch(trace); found != nil {
		name, message = found[1], strings.TrimPrefix(message, found[0])
		line, _ = strconv.Atoi(found[2])
	}
	return toolkit.Failure("Correct the Jsonnet.", "%s", message).At(name, line)
}

// importer confines Jsonnet's imports to the source.
type importer struct {
	run       *toolkit.Run
	libraries []toolkit.Path
	loaded    map[string]jsonnet.Contents
	failed    error
}

// Import looks beside the importing file, then in the libraries.
func (i *importer) Import(from, name string) (jsonnet.Contents, string, error) {
	for _, dir := range append([]toolkit.Path{i.run.Dir.Root.Path(from).Parent()}, i.libraries...) {
		file, err := dir.ResolveFromRoot(name)
		if err != nil || !file.Exists() {
			continue
		}
		if _, ok := i.loaded[file.Name]; !ok {
			data, err := i.run.ReadUnencrypted(file)
			if err != nil {
				i.failed = err
				return jsonnet.Contents{}, "", err
			}
			// Only Jsonnet code is decoded. importstr and importbin get the bytes of other files as they are.
			if decoded, _, err := manifest.Decode(file.Name, data); err == nil && strings.HasSuffix(file.Ext(), "sonnet") {
				data = decoded
			}
			i.loaded[file.Name] = jsonnet.MakeContentsRaw(data)
		}
		return i.loaded[file.Name], file.Name, nil
	}
	return jsonnet.Contents{}, "", &fs.PathError{Op: "import", Path: name, Err: errors.New("no such file inside the source")}
}
