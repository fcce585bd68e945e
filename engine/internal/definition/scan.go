package definition

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
)

// scan finds out whether a file or folder holds definitions and nothing else.
// It stops at the first other object, so a folder of plain manifests costs one file.
type scan struct {
	root     string
	visited  []os.FileInfo
	found    []found
	projects []string
	// broken is the error of the first file that could not be read. brokenDefinition says that such a file looks like
	// a definition.
	broken           error
	brokenDefinition bool
}

type found struct {
	document []byte
	at       place
}

// readDefinitions returns nil for a path that is a bare app.
func readDefinitions(location string) (*Target, error) {
	s := &scan{root: location}
	if !s.visit(location) || len(s.found) == 0 && !s.brokenDefinition {
		return nil, nil
	}
	if s.broken != nil {
		return nil, s.broken
	}
	target := &Target{Definitions: location}
	first := map[string]place{}
	for _, f := range s.found {
		app, set, err := parse(f.document, f.at)
		if err != nil {
			return nil, err
		}
		var id string
		if app != nil {
			target.Apps, id = append(target.Apps, app), "Application "+strings.TrimPrefix(app.Namespace+"/"+app.Name, "/")
		} else {
			target.Sets, id = append(target.Sets, set), "ApplicationSet "+strings.TrimPrefix(set.Namespace+"/"+set.Name, "/")
		}
		if earlier, taken := first[id]; taken {
			return nil, f.at.fail("metadata.name", "Rename or remove one of the two.", "%s is also defined at %s:%d", id, earlier.file, earlier.line)
		}
		first[id] = f.at
	}
	if len(s.projects) > 0 {
		target.warn(fmt.Sprintf("AppProject %s is not enforced: its allowed sources, destinations and sync windows do not apply", strings.Join(s.projects, ", ")))
	}
	return target, nil
}

func (t *Target) warn(warning string) {
	for _, app := range t.Apps {
		app.Warnings = append(app.Warnings, warning)
	}
	for _, set := range t.Sets {
		set.warnings = append(set.warnings, warning)
	}
}

func isManifestFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// visit reports false as soon as it meets anything that a bare app would apply.
func (s *scan) visit(name string) bool {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		if isManifestFile(name) {
			s.fail(unreadable(err))
		}
	case info.IsDir():
		return s.folder(name, info)
	case strings.EqualFold(filepath.Ext(name), ".jsonnet"):
		return false
	case info.Mode().IsRegular() && (isManifestFile(name) || name == s.root):
		return info.Size() <= manifest.MaxFileSize && s.file(name)
	}
	return true
}

func (s *scan) fail(err error) {
	s.broken = cmp.Or(s.broken, err)
}

func (s *scan) folder(name string, info os.FileInfo) bool {
	if slices.ContainsFunc(s.visited, func(seen os.FileInfo) bool { return os.SameFile(seen, info) }) {
		return true
	}
	s.visited = append(s.visited, info)
	entries, err := os.ReadDir(name)
	if err != nil {
		s.fail(unreadable(err))
	}
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return slices.Contains(toolFiles, entry.Name()) }) {
		return false
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && !s.visit(filepath.Join(name, entry.Name())) {
			return false
		}
	}
	return true
}

var (
	topLevelKind       = regexp.MustCompile(`(?m)^kind: `)
	topLevelAPIVersion = regexp.MustCompile(`(?m)^apiVersion: `)
	definitionKind     = regexp.MustCompile(`kind"?: *["']?Application(Set)?\b`)
)

func (s *scan) file(name string) bool {
	data, err := os.ReadFile(name)
	if err != nil {
		s.fail(unreadable(err))
		return true
	}
	mentionsArgo := bytes.Contains(data, []byte(argoGroup))
	if !mentionsArgo && topLevelKind.Match(data) && topLevelAPIVersion.Match(data) {
		return false
	}
	shown, _ := filepath.Rel(filepath.Dir(s.root), name) // both are absolute
	documents, err := manifest.Parse(shown, data)
	if err != nil {
		s.fail(err)
		s.brokenDefinition = s.brokenDefinition || mentionsArgo && definitionKind.Match(data)
	}
	for _, document := range documents {
		if !s.object(document.Value, place{file: shown, line: document.Line, node: document.Node, baseDir: filepath.Dir(name)}) {
			return false
		}
	}
	return true
}

func (s *scan) object(value any, at place) bool {
	object, _ := value.(map[string]any)
	apiVersion, _ := object["apiVersion"].(string)
	kind, _ := object["kind"].(string)
	group, _, _ := strings.Cut(apiVersion, "/")
	items, isList := value.([]any)
	if strings.HasSuffix(kind, "List") {
		items, isList = object["items"].([]any)
	}
	switch {
	case isList:
		at.node = nil
		return !slices.ContainsFunc(items, func(item any) bool { return !s.object(item, at) })
	case IsDefinition(group, kind):
		document, _ := json.Marshal(object) // it came from JSON
		s.found = append(s.found, found{document, at})
	case group == argoGroup && kind == "AppProject":
		meta, _ := object["metadata"].(map[string]any)
		s.projects = append(s.projects, fmt.Sprint(meta["name"]))
	case apiVersion == "" && IsDefinition(argoGroup, kind), group == argoGroup && kind == "":
		// Skipping it would make an app vanish.
		s.fail(at.fail("", "Give both apiVersion and kind.", "this definition lacks its apiVersion or kind"))
		s.brokenDefinition = true
	default:
		return apiVersion == "" || kind == ""
	}
	return true
}
