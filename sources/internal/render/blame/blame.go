// Package blame finds the lines that give a rendered field its value. A tool offers the values of its inputs as settings.
// This package changes them in memory, renders again, and sees which of them the field follows.
//
// It must not know the rules of any one tool, or read or write a file.
package blame

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
)

// Question asks about some fields of one object.
type Question struct {
	Fields []Field
	// Overrides also asks for the lines that would decide if the present ones were gone. That takes further renders.
	Overrides bool
	// Files asks for the content of the files that the lines are in.
	Files bool
}

// Field is a scalar, or an empty map or list.
type Field struct {
	Path []manifest.Step
	// Live, if Differs is set, is another value of the field. The line behind the part that differs then comes first.
	Live    string
	Differs bool
}

// Answer is about one Field.
type Answer struct {
	// Lines has the deciding line, and then the others that the value is computed from.
	Lines []Line
	// Overrides go from the highest precedence to the lowest.
	Overrides []Line
	// Note says what the lines leave open.
	Note string
}

// Report has an Answer for each field of a Question, and the files that it has asked for.
type Report struct {
	Answers []Answer
	Files   map[string][]byte
}

// Line is a place in a source's files, or in its options.
type Line struct {
	// File has the form of an Object's. It is "" for an option.
	File string
	// Number counts from 1. For an option it counts in the option's text, and is 0 if the option is not a text of YAML.
	Number int
	// Option is the path of an option in the source, such as helm.valuesObject.image.tag. It may go on into a text of YAML.
	Option []manifest.Step
	// Key and Value are what the line says. Value is "" if it is sealed, or does not show in the field and so may be a secret.
	Key, Value string
	// Proved says that the field has followed a change of this line, or that the line is the field itself.
	Proved bool
	// PartlyOverridden says that the line gives one part of the value and has lost another, as an image that keeps only its name.
	PartlyOverridden bool
	// TextStart is set if the value is a text that is written out line by line. It is the number of its first line.
	TextStart int
}

// LineIn returns the line of a value in a document, or else of the nearest field around it. For an alias, that is its anchor's line.
func LineIn(file string, document manifest.Document, path []manifest.Step) Line {
	line := Line{File: file, Number: document.LineOf(path...), Key: NameOf(path)}
	node := document.Node
	for _, step := range path {
		if _, node = manifest.Child(node, step); node == nil {
			return line
		}
	}
	if node == nil {
		return line
	}
	if node.Alias != nil {
		node = node.Alias
	}
	if value, _ := manifest.Get(document.Value, path); !isSealed(node) {
		line.Value = Spell(value)
	}
	if node.Kind == yaml.ScalarNode && node.Value != "" {
		line.Number = node.Line
	}
	if node.Style&yaml.LiteralStyle != 0 {
		line.TextStart = node.Line + 1
	}
	return line
}

// NameOf is the last map key of a path.
func NameOf(path []manifest.Step) string {
	for _, step := range slices.Backward(path) {
		if step.Field != "" {
			return step.Field
		}
	}
	return ""
}

// Subject is a render that can be repeated with other inputs.
type Subject struct {
	// Render renders the Inputs as they are now.
	Render func() ([]*toolkit.Object, error)
	// Stages are the tools that the object passes through, in order.
	Stages []Stage
	// Varies says that two renders of the same inputs may differ.
	Varies bool
}

// Stage is one tool's part in a render. It returns the same pointer whenever it means the same Setting.
type Stage interface {
	// Settings are the values that may be copied into a field.
	Settings() []*Setting
	// Guess picks settings for one field. text is its value, or one line of that.
	Guess(kind Guess, path []manifest.Step, text string) []*Setting
	// Nearest reads the inputs, and renders nothing. It gives the line that spells out most of a path, and how many steps that is.
	Nearest(path []manifest.Step) (line Line, steps int)
}

// Guess is a way to pick settings by reading a program's text.
type Guess int

// The ways.
const (
	// InPlace is the line that writes the field, if it spells the value out.
	InPlace Guess = iota
	// Elsewhere are the other lines of the program that spell the value out.
	Elsewhere
	// Mentioned are the settings that the program names on its way to the field.
	Mentioned
)
