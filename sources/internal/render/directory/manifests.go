package directory

import (
	"bytes"
	"path"
	"regexp"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

const skipMarker = "+argocd:skip-file-rendering"

// manifestsIn returns the objects of a file in the folder, or none if the file is not meant to be a manifest.
func manifestsIn(r *toolkit.Run, file toolkit.Path, content []byte) ([]*toolkit.Object, error) {
	if bytes.Contains(content, []byte(skipMarker)) {
		return nil, nil
	}
	documents, err := manifest.Parse(file.String(), content)
	if err != nil {
		if belongsToAnotherTool(file, content) {
			return nil, nil
		}
		return nil, err
	}
	if !holdsManifest(file, documents) {
		return nil, nil
	}
	if documents, err = r.OpenDocuments(file, content, documents); err != nil {
		return nil, err
	}
	return toolkit.ObjectsIn(file.String(), documents)
}

var (
	jsonComment  = regexp.MustCompile(`(?m)^\s*/[/*]`)
	manifestWord = regexp.MustCompile(`"(apiVersion|kind|metadata)"`)
)

// belongsToAnotherTool reports whether a file that does not parse is clearly not a manifest. Examples are JSON
// with comments, and YAML with repeated keys or custom tags.
func belongsToAnotherTool(file toolkit.Path, content []byte) bool {
	if file.Ext() == ".json" && jsonComment.Match(content) {
		return !manifestWord.Match(content)
	}
	documents, err := manifest.ParseLenient(file.String(), content)
	return err == nil && !holdsManifest(file, documents)
}

// holdsManifest says yes when in doubt. If a broken manifest were skipped, its objects would be pruned.
func holdsManifest(file toolkit.Path, documents []manifest.Document) bool {
	isValues := strings.Contains(strings.ToLower(path.Base(file.Name)), "values")
	for _, document := range documents {
		if strings.HasSuffix(manifest.StringAt(document.Value, "kind"), "List") {
			return true
		}
		for _, item := range toolkit.Flatten(document) {
			fields, _ := item.Value.(map[string]any)
			_, hasKind := fields["kind"]
			_, hasVersion := fields["apiVersion"]
			if hasKind && hasVersion || manifest.StringAt(fields, "metadata", "name") != "" || (hasKind || hasVersion) && !isValues {
				return true
			}
			// A manifest that was cut short, or that lost its colons, parses as a single string.
			if words, ok := item.Value.(string); ok && strings.Contains(words, "apiVersion") {
				return true
			}
		}
	}
	return false
}
