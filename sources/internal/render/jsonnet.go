package render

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
)

func (r *run) jsonnet(file place) ([]*Object, error) {
	options := orZero(orZero(r.Source.Directory).Jsonnet)
	imports := &importer{run: r, libraries: []place{r.dir}, loaded: map[string]jsonnet.Contents{}}
	for _, library := range options.Libs {
		dir, err := r.dir.resolveFromRoot("/" + library)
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
		pick(variable.Code, vm.ExtCode, vm.ExtVar)(variable.Name, r.expand(variable.Value))
	}
	for _, argument := range options.TLAs {
		pick(argument.Code, vm.TLACode, vm.TLAVar)(argument.Name, r.expand(argument.Value))
	}
	output, err := evaluate(r, file, func(context.Context) (string, error) {
		output, err := vm.EvaluateFile("/" + file.path)
		if imports.failed != nil {
			return "", at(imports.failed, file.String(), 0)
		} else if err != nil {
			return "", jsonnetFailure(file, err)
		}
		return output, nil
	})
	if err != nil {
		return nil, err
	}
	return generated(file.String(), []byte(output))
}

// generated returns the objects in a program's output, whose lines are not its file's.
func generated(file string, output []byte) ([]*Object, error) {
	documents, err := manifest.Parse(file, output)
	var objects []*Object
	if err == nil {
		objects, err = objectsIn(file, documents)
	}
	if err != nil {
		return nil, inOutput(err)
	}
	for _, object := range objects {
		object.Line = 1
	}
	return objects, nil
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

var jsonnetPlace = regexp.MustCompile(`(?m)^\t?([^\s:<][^:\n]*\.\w+):\(?(\d+):\d+\S* ?`)

// jsonnetFailure keeps the message and the innermost place, and drops the quoted source.
func jsonnetFailure(file place, err error) error {
	message, trace, _ := strings.Cut(err.Error(), "\n")
	name, line := file.String(), 0
	message, isRuntime := strings.CutPrefix(message, "RUNTIME ERROR: ")
	if found := jsonnetPlace.FindStringSubmatch(pick(isRuntime, trace, message)); found != nil {
		name, message = found[1], strings.TrimPrefix(message, found[0])
		line, _ = strconv.Atoi(found[2])
	}
	return failure("Correct the Jsonnet.", "%s", message).At(name, line)
}

// importer confines Jsonnet's imports to the source.
type importer struct {
	run       *run
	libraries []place
	loaded    map[string]jsonnet.Contents
	failed    error
}

// Import looks beside the importing file, then in the libraries.
func (i *importer) Import(from, name string) (jsonnet.Contents, string, error) {
	for _, dir := range append([]place{place{i.run.dir.root, from}.parent()}, i.libraries...) {
		file, err := dir.resolveFromRoot(name)
		if err != nil || !file.exists() {
			continue
		}
		if _, ok := i.loaded[file.path]; !ok {
			data, err := i.run.readClear(file)
			if err != nil {
				i.failed = err
				return jsonnet.Contents{}, "", err
			}
			// importbin may want bytes that are no text.
			if decoded, _, err := manifest.Decode(file.path, data); err == nil && strings.HasSuffix(extension(file), "sonnet") {
				data = decoded
			}
			i.loaded[file.path] = jsonnet.MakeContentsRaw(data)
		}
		return i.loaded[file.path], file.path, nil
	}
	return jsonnet.Contents{}, "", &fs.PathError{Op: "import", Path: name, Err: errors.New("no such file inside the source")}
}
