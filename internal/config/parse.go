package config

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/keymap"
	"github.com/reconsole/reconsole/themes"
)

func parse(data []byte) (*Config, *fault.Error) {
	content, _, err := manifest.Decode("", data)
	if problem := fault.From(err, fault.Read); problem != nil {
		return nil, fault.New(fault.Read, fault.Schema, problem.Remedy, "%s", problem.Message).At("", problem.Line)
	}
	config := &Config{}
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	decoder.KnownFields(true)
	if err := decoder.Decode(config); errors.Is(err, io.EOF) {
		return config, nil
	} else if err != nil {
		return nil, fromYAML(err)
	}
	var rest yaml.Node
	if err := decoder.Decode(&rest); !errors.Is(err, io.EOF) {
		return nil, invalid(rest.Line, "the file holds more than one YAML document")
	}
	var root yaml.Node
	if err := yaml.Unmarshal(content, &root); err != nil {
		return nil, fromYAML(err)
	}
	file := document{root.Content[0]}
	for _, check := range []func(document) *fault.Error{config.checkLooks, config.checkCommands, config.bindKeys} {
		if problem := check(file); problem != nil {
			return nil, problem
		}
	}
	return config, nil
}

func invalid(line int, format string, args ...any) *fault.Error {
	const remedy = "Correct the file; docs/configuration.md lists the settings."
	return fault.New(fault.Read, fault.Schema, remedy, format, args...).At("", line)
}

var (
	yamlLine     = regexp.MustCompile(`line (\d+): (.*)`)
	unknownField = regexp.MustCompile(`field (.+) not found in type .*`)
	wrongType    = regexp.MustCompile(`cannot unmarshal .* into (\S+)$`)
)

// fromYAML rewords the decoder's first complaint without Go's type names.
func fromYAML(err error) *fault.Error {
	found := yamlLine.FindStringSubmatch(err.Error())
	if found == nil {
		return invalid(1, "%s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	line, _ := strconv.Atoi(found[1])
	if target := wrongType.FindStringSubmatch(found[2]); target != nil {
		wanted, simple := map[string]string{"bool": "true or false", "int": "a number", "string": "text"}[target[1]]
		if strings.HasPrefix(target[1], "[]") {
			wanted = "a list"
		} else if !simple {
			wanted = "names with values"
		}
		return invalid(line, "expected %s here", wanted)
	}
	return invalid(line, "%s", unknownField.ReplaceAllString(found[2], `there is no setting "$1" here`))
}

type document struct{ root *yaml.Node }

// line follows keys and list positions as far as they lead.
func (d document) line(path ...string) int {
	node, line := d.root, d.root.Line
	for _, step := range path {
		for i, child := range node.Content {
			if node.Kind == yaml.MappingNode && i%2 == 0 && child.Value == step {
				node, line = node.Content[i+1], child.Line
				break
			}
			if node.Kind == yaml.SequenceNode && strconv.Itoa(i) == step {
				node, line = child, child.Line
				break
			}
		}
	}
	return line
}

func (c *Config) checkLooks(file document) *fault.Error {
	const notAColor = `%q is not a colour; write "#rrggbb" in quotes, a number up to 255, or a name such as red`
	if c.Version != 0 && c.Version != version {
		return invalid(file.line("version"), "this reconsole reads version %d, not %d", version, c.Version)
	}
	if c.Theme != "" && !slices.Contains(themes.Names(), c.Theme) {
		return invalid(file.line("theme"), "there is no theme %q; choose from %s", c.Theme, strings.Join(themes.Names(), ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Colors)) {
		if !slices.Contains(themes.ColorNames(), name) {
			return invalid(file.line("colors", name), "a theme has no colour %q; it has %s", name, strings.Join(themes.ColorNames(), ", "))
		}
		if !themes.ValidColor(c.Colors[name]) {
			return invalid(file.line("colors", name), notAColor, c.Colors[name])
		}
	}
	for _, pattern := range slices.Sorted(maps.Keys(c.Contexts)) {
		if color := c.Contexts[pattern].Color; color != "" && !themes.ValidColor(color) {
			return invalid(file.line("contexts", pattern, "color"), notAColor, color)
		}
	}
	return nil
}

func (c *Config) checkCommands(file document) *fault.Error {
	for i, command := range c.Commands {
		line := file.line("commands", strconv.Itoa(i), "run")
		if command.Name == "" || len(command.Run) == 0 {
			return invalid(line, "a command needs a name, and under run a program with its arguments")
		}
		if slices.ContainsFunc(c.Commands[:i], func(other Command) bool { return other.Name == command.Name }) {
			return invalid(file.line("commands", strconv.Itoa(i), "name"), "two commands are named %q", command.Name)
		}
		if placeholder.MatchString(command.Run[0]) {
			return invalid(line, "the program's name cannot come from the selection")
		}
		for _, used := range placeholder.FindAllStringSubmatch(strings.Join(command.Run, " "), -1) {
			if !slices.Contains(Placeholders, used[1]) {
				return invalid(line, "there is no %s; choose from %s", used[0], strings.Join(Placeholders, ", "))
			}
		}
	}
	return nil
}

func (c *Config) bindKeys(file document) *fault.Error {
	rebound := map[keymap.Action][]string{}
	lines := map[keymap.Action]int{}
	for action, keys := range c.Keys {
		rebound[action], lines[action] = keys, file.line("keys", string(action))
		if keys == nil {
			return invalid(lines[action], "%s has no key; put one such as # or ! in quotes, or write [] for none", action)
		}
	}
	var custom []keymap.Binding
	for i, command := range c.Commands {
		custom = append(custom, command.Binding())
		lines[command.Binding().Action] = file.line("commands", strconv.Itoa(i), "key")
	}
	var err error
	var wrong *keymap.Error
	if c.keymap, err = keymap.New(rebound, custom); errors.As(err, &wrong) {
		return invalid(lines[wrong.Action], "%s", wrong.Message)
	}
	return nil
}
