package flux

import (
	"encoding/base64"
	"fmt"
	"maps"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// secretVariables says which of a Kustomization's variables are secret.
type secretVariables struct {
	// Hidden are the names of those that come from a Secret.
	Hidden map[string]bool
	// Unreadable are the objects of substituteFrom that this user may not read. They may set any variable.
	Unreadable []string
}

func (r *resource) readVariables(app *foreign.App, lookup foreign.Lookup) secretVariables {
	post, variables, secret := r.Spec.PostBuild, map[string]string{}, secretVariables{Hidden: map[string]bool{}}
	for _, from := range post.SubstituteFrom {
		key := cluster.Key{Kind: from.Kind, Namespace: app.Key.Namespace, Name: from.Name}
		object, err := lookup(key)
		var stored struct{ Data map[string]string }
		switch {
		case apierrors.IsForbidden(err) || err != nil && fault.From(err, fault.Read).Cause == fault.RBAC:
			secret.Unreadable = append(secret.Unreadable, key.String())
		case err != nil:
			setNoDiff(app, fault.From(err, fault.Read))
		case object != nil:
			_ = object.Decode(&stored)
		case !from.Optional:
			setNoDiff(app, fault.New(fault.Read, fault.NotFound, "Create it, or mark it optional.", "%s, which holds its variables, does not exist", key))
		}
		for name, value := range stored.Data {
			if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && from.Kind == "Secret" {
				value = string(decoded)
				app.Confidential = append(app.Confidential, value)
			}
			variables[name], secret.Hidden[name] = value, from.Kind == "Secret"
		}
	}
	maps.Copy(variables, post.Substitute)
	maps.DeleteFunc(secret.Hidden, func(name string, hidden bool) bool {
		_, overridden := post.Substitute[name]
		return overridden || !hidden
	})
	if len(variables)+len(secret.Unreadable) > 0 || post.SubstituteStrategy == "Always" {
		app.RenderInputs.Variables = variables
	}
	if secret.Unreadable != nil {
		app.Warnings = append(app.Warnings, "You may not read "+strings.Join(secret.Unreadable, " or ")+
			", so a variable that is set nowhere else is unknown. One that is set elsewhere is taken not to be overridden there.")
	}
	app.RenderInputs.Fingerprint += fmt.Sprint(secret)
	return secret
}

// filler gives the variables' values. It makes one up for a variable that is unknown, and notes each secret that is used.
type filler struct {
	substitution
	// vary picks the variables that get their second stand-in.
	vary func(mark sources.Mark) bool
	used map[sources.Mark][]string
}

func (f filler) value(name string) (value string, set bool) {
	value, set = f.Variables[name]
	first, second := sources.StandIns(name)
	mark := sources.Hidden
	switch {
	case sources.IsSealed(value), !set && f.Secret.Unreadable != nil:
		value, mark = first, sources.Unknown
	case !f.Secret.Hidden[name] || value == "":
		return value, set
	}
	if f.used[mark] = append(f.used[mark], value); f.vary(mark) {
		return second, true
	}
	return value, true
}
