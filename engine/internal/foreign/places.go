package foreign

import (
	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/internal/manifest"
)

// Place is a field of an object that defines an app.
type Place struct {
	Object cluster.Key
	// Path may go on into a text of YAML.
	Path []manifest.Step
	// Value is what the field has in the cluster, if that is a scalar, is known and is no Secret's.
	Value string
	// IfDeclared says that the field may be absent, and that the next Place then stands in for it.
	IfDeclared bool
}

// Places lists the fields that set an option of an app's source, or a Variable. The one that counts comes first.
type Places func(option []manifest.Step) []Place

// Placer is a Driver whose resources have their options elsewhere than an Application does.
type Placer interface {
	Places(resource *cluster.Object, lookup Lookup) Places
}

// Variable is the option that stands for a variable which the controller fills in.
func Variable(name string) []manifest.Step { return manifest.Fields("variables", name) }
