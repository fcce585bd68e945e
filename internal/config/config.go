// Package config reads the console's optional configuration file. It must not write that file, or accept a
// setting that it does not know.
package config

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/keymap"
)

const version = 1

// Config is the file's content. The zero value is the default.
type Config struct {
	Version    int                       `yaml:"version"`
	Theme      string                    `yaml:"theme"`
	Colors     map[string]string         `yaml:"colors"`
	ASCII      bool                      `yaml:"ascii"`
	Mouse      *bool                     `yaml:"mouse"`
	SideBySide bool                      `yaml:"sideBySide"`
	Keys       map[keymap.Action]keyList `yaml:"keys"`
	Contexts   map[string]Context        `yaml:"contexts"`
	Commands   []Command                 `yaml:"commands"`

	keymap *keymap.Map
}

// Context holds the settings of the kubeconfig contexts that match a pattern.
type Context struct {
	ReadOnly bool   `yaml:"readOnly"`
	Color    string `yaml:"color"`
	// Confirm makes a person type the context's name before each write.
	Confirm bool `yaml:"confirm"`
}

// Command is a program that a key runs on the selection.
type Command struct {
	Name string `yaml:"name"`
	Key  string `yaml:"key"`
	// Run is the program and its arguments, which may hold Placeholders.
	Run []string `yaml:"run"`
	// Output shows what the program prints in a viewer, instead of giving it the terminal.
	Output bool `yaml:"output"`
	// Writes disables the command where the console is read-only.
	Writes bool `yaml:"writes"`
}

// Placeholders are the names that a Command's arguments may hold as ${name}.
var Placeholders = []string{"context", "hub", "app", "namespace", "group", "kind", "name", "path", "revision"}

var placeholder = regexp.MustCompile(`\$\{([^}]*)\}`)

// Arguments fills in the placeholders. Each argument stays one argument, whatever the values hold.
func (c Command) Arguments(value func(name string) string) []string {
	arguments := make([]string, len(c.Run))
	for i, argument := range c.Run {
		arguments[i] = placeholder.ReplaceAllStringFunc(argument, func(match string) string {
			return value(match[2 : len(match)-1])
		})
	}
	return arguments
}

// Binding is the command's entry in the keymap.
func (c Command) Binding() keymap.Binding { return keymap.Custom(c.Name, c.Key) }

// keyList is one key or a list of them.
type keyList []string

func (k *keyList) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*k = keyList{node.Value}
		return nil
	}
	return node.Decode((*[]string)(k))
}

// Keymap gives the default keys with the file's changes.
func (c *Config) Keymap() *keymap.Map { return cmp.Or(c.keymap, keymap.Default()) }

// MouseOn reports whether the console takes the mouse.
func (c *Config) MouseOn() bool { return c.Mouse == nil || *c.Mouse }

// Context merges the settings of every pattern that matches name. A safeguard
// holds if any of them sets it, and the longest pattern's colour wins.
func (c *Config) Context(name string) Context {
	var merged Context
	byLength := func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }
	for _, pattern := range slices.SortedFunc(maps.Keys(c.Contexts), byLength) {
		if matches(pattern, name) {
			settings := c.Contexts[pattern]
			merged.ReadOnly = merged.ReadOnly || settings.ReadOnly
			merged.Confirm = merged.Confirm || settings.Confirm
			merged.Color = cmp.Or(settings.Color, merged.Color)
		}
	}
	return merged
}

// matches lets * stand for anything, also the slashes of a cloud provider's context names.
func matches(pattern, name string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, head)
	if !ok || !wild {
		return ok && name == ""
	}
	for i := range len(name) + 1 {
		if matches(rest, name[i:]) {
			return true
		}
	}
	return false
}

// Path is where the file is looked for, or "" for a user without a home.
func Path() string {
	folder := os.Getenv("XDG_CONFIG_HOME")
	if folder == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		folder = filepath.Join(home, ".config")
	}
	return filepath.Join(folder, "reconsole", "config.yaml")
}

// Load reads the file. A missing one gives the defaults; an error is a *fault.Error with the line.
func Load(path string) (*Config, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Config{}, nil
	}
	if err != nil {
		return nil, fault.New(fault.Read, fault.Other, "Make the file readable, or remove it.", "%v", err)
	}
	config, problem := parse(content)
	if problem != nil {
		return nil, problem.At(path, problem.Line)
	}
	return config, nil
}
