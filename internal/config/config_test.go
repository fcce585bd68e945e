package config

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/testenv/golden"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
)

const sample = "testdata/v1.yaml"

func TestTheSampleLoads(t *testing.T) {
	config, err := Load(sample)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]Context{
		"arn:aws:eks:eu:1:cluster/prod-eu": {ReadOnly: true, Confirm: true, Color: "red"},
		"prod":                             {Confirm: true, Color: "yellow"},
		"staging":                          {},
	} {
		if got := config.Context(name); got != want {
			t.Errorf("%s has %+v, want %+v", name, got, want)
		}
	}
	if keys := config.Keymap(); keys.Action("f5") != keymap.Sync || keys.Action("K") != "run:k9s" || config.MouseOn() {
		t.Errorf("the keys or the mouse were not set: %+v", config)
	}
}

func TestMistakesAreReportedByLine(t *testing.T) {
	for content, want := range map[string]string{
		"ascii: true\nthem: dark":                            `2: there is no setting "them" here`,
		"\n\ntheme: solar":                                   `3: there is no theme "solar"`,
		"ascii: maybe":                                       "1: expected true or false here",
		"commands: k9s":                                      "1: expected a list here",
		"version: 2":                                         "1: this reconsole reads version 1",
		"ascii: true\n\ttheme: dark":                         "2: found a tab",
		"ascii: true\n---\ntheme: dark":                      "2: the file holds more than one",
		"colors:\n  accent: #ff0000":                         `2: "" is not a colour`,
		"colors:\n  acent: red":                              `2: a theme has no colour "acent"`,
		"contexts:\n  prod:\n    color: rouge":               `3: "rouge" is not a colour`,
		"keys:\n  zoom: Z\n  synk: x":                        `3: there is no action "synk"`,
		"keys:\n  zoom: Z\n  sync: j":                        `3: "j" is bound to both down and sync`,
		"keys:\n  sync: Ctrl-S":                              `2: "Ctrl-S" is not a key`,
		"keys:\n  sync: ctrl+c":                              "2: ctrl+c always quits",
		"keys:\n  sync:":                                     "2: sync has no key",
		"commands:\n- name: a\n  run: [a]\n  key: s":         `4: "s" is bound to both sync and run:a`,
		"commands:\n- name: a\n  run: [a, '${pod}']":         "3: there is no ${pod}",
		"commands:\n- name: a\n  run: ['${name}']":           "3: the program's name cannot come from the selection",
		"commands:\n- {name: a, run: [a]}\n- {run: [other]}": "3: a command needs a name",
	} {
		if _, problem := parse([]byte(content)); problem == nil || !strings.HasPrefix(problem.At("f", problem.Line).Error(), "f:"+want) {
			t.Errorf("%q gave %+v, want %s", content, problem, want)
		}
	}
	for _, content := range []string{"", "# nothing yet\n", "---\n", "\ufefftheme: dark\r\n"} {
		if _, problem := parse([]byte(content)); problem != nil {
			t.Errorf("%q gave %v", content, problem)
		}
	}
}

func TestAFileSavedOnWindowsIsRead(t *testing.T) {
	const content = "# café\r\ntheme: light\r\n"
	for name, saved := range map[string]encoding.Encoding{
		"UTF-8 with a mark": unicode.UTF8BOM,
		"UTF-16LE":          unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":          unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		data, err := saved.NewEncoder().Bytes([]byte(content))
		if err != nil {
			t.Fatal(err)
		}
		if config, problem := parse(data); problem != nil || config.Theme != "light" {
			t.Errorf("%s gave %+v, %v", name, config, problem)
		}
	}
	_, problem := parse([]byte("theme: light\n# caf\xe9\n"))
	if problem == nil || problem.Line != 2 || problem.Cause != fault.Schema || !strings.Contains(problem.Remedy, "UTF-8") {
		t.Errorf("Latin-1 gave %+v, want its line and the advice to save it as UTF-8", problem)
	}
}

type schema = map[string]any

func TestTheSchemaIsCurrent(t *testing.T) {
	typed := func(kind, description string) schema { return schema{"type": kind, "description": description} }
	closed := func(of reflect.Type, properties schema) schema {
		for field := range of.Fields() {
			if name := field.Tag.Get("yaml"); name != "" && properties[name] == nil {
				t.Errorf("the schema lacks %s", name)
			}
		}
		return schema{"type": "object", "additionalProperties": false, "properties": properties}
	}
	named := func(names []string, value schema) schema {
		return schema{"type": "object", "propertyNames": schema{"enum": names}, "additionalProperties": value}
	}
	var actions []string
	for _, binding := range keymap.Default().Bindings() {
		actions = append(actions, string(binding.Action))
	}
	color := schema{"type": []string{"string", "integer"}, "description": "#rrggbb, a number up to 255, or a name such as red"}
	word := schema{"type": []string{"string", "integer"}}
	command := closed(reflect.TypeFor[Command](), schema{
		"name":   typed("string", "Shown in the palette and the help"),
		"key":    word,
		"run":    schema{"type": "array", "minItems": 1, "items": word, "description": "The program and its arguments, which may hold ${" + strings.Join(Placeholders, "}, ${") + "}"},
		"output": typed("boolean", "Show what it prints instead of giving it the terminal"),
		"writes": typed("boolean", "Disable it where the console is read-only"),
	})
	command["required"] = []string{"name", "run"}
	root := closed(reflect.TypeFor[Config](), schema{
		"version":    schema{"const": version},
		"theme":      schema{"enum": themes.Names()},
		"colors":     named(themes.ColorNames(), color),
		"ascii":      typed("boolean", "Draw with ASCII characters only"),
		"mouse":      typed("boolean", "Take clicks and the wheel"),
		"sideBySide": typed("boolean", "Start with side-by-side diffs"),
		"keys":       named(slices.Sorted(slices.Values(actions)), schema{"anyOf": []schema{word, {"type": "array", "items": word}}}),
		"commands":   schema{"type": "array", "items": command},
		"contexts": schema{"type": "object", "additionalProperties": closed(reflect.TypeFor[Context](), schema{
			"readOnly": typed("boolean", "Refuse every write"),
			"color":    color,
			"confirm":  typed("boolean", "Ask for the context's name before each write"),
		})},
	})
	maps.Copy(root, schema{"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "reconsole's config.yaml"})
	encoded, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	const path = "../../docs/config.schema.json"
	golden.Check(t, path, string(encoded)+"\n")

	compiled, err := jsonschema.NewCompiler().Compile(path)
	if err != nil {
		t.Fatal(err)
	}
	var document schema
	if content, err := os.ReadFile(sample); err != nil || yaml.Unmarshal(content, &document) != nil {
		t.Fatal("cannot read the sample", err)
	}
	if err := compiled.Validate(document); err != nil {
		t.Error(err)
	}
}
