package plan

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
)

// checkNotSealed refuses a field that has a sealed value in it, or is part of one. Any edit would put that in the clear.
func (p *planner) checkNotSealed() error {
	content := p.object.Value()
	field := manifest.Pointer(content, p.change.Path)
	for _, place := range p.object.Secrecy.Places() {
		secret := manifest.Pointer(content, place)
		if shared := min(len(field), len(secret)); slices.Equal(field[:shared], secret[:shared]) {
			return fmt.Errorf("it has a value that is encrypted with SOPS: change that with `sops %s`", p.before.sealedFile(p.object))
		}
	}
	return nil
}

// sealedFile names the file from which an object has its sealed values, if only one can be.
func (r *renderResult) sealedFile(object *render.Object) string {
	switch {
	case slices.Contains(r.sealed, object.File):
		return object.File
	case len(r.sealed) == 1:
		return r.sealed[0]
	}
	return "FILE"
}

// checkMAC refuses an edit that sops would take for tampering. A file's MAC also covers its clear values, unless it has
// mac_only_encrypted. Even then, a new key may be one that sops expects to be encrypted.
func (p *planner) checkMAC(file render.File, data []byte, document int, changes []edit.Change) error {
	if !sealed.In(data) {
		return nil
	}
	documents, _ := manifest.ParseLenient(file.Path, data)
	if !slices.ContainsFunc(documents, func(d manifest.Document) bool { return sealed.IsDocument(d.Value) }) {
		return nil
	}
	content := documents[min(document, len(documents)-1)].Value
	onlyEncrypted, _ := manifest.Get(content, manifest.Fields(sealed.MetadataKey, "mac_only_encrypted"))
	if onlyEncrypted == true && !slices.ContainsFunc(changes, func(change edit.Change) bool {
		old, _ := manifest.Get(content, change.Path)
		return change.Remove || !isScalar(old) || !isScalar(change.Value) || sealed.In(fmt.Append(nil, old))
	}) {
		return nil
	}
	name := file.Path
	if slices.Contains(p.before.sealed, "/"+name) {
		// The source's root is that of the disk.
		name = "/" + name
	}
	return fmt.Errorf("%s is encrypted with SOPS, and an edit would break its MAC: change it with `sops %[1]s`", name)
}

func isScalar(value any) bool {
	switch value.(type) {
	case nil, map[string]any, []any:
		return false
	}
	return true
}

// checkPlain refuses to change a generator's file that SOPS has encrypted.
func checkPlain(file render.File, data []byte) error {
	if sealed.In(data) {
		return fmt.Errorf("%s is encrypted with SOPS, and an edit would break its MAC: change it with `sops %[1]s`", file.Path)
	}
	return nil
}

// shortestSecret is the length from which a secret value is looked for in others. One such as "5432" would match by chance.
const shortestSecret = 6

// copiesSecret reports whether settings would carry a secret into a layer of values that lacks it. Helm replaces a
// list whole, so a setting may hold much that the user has not changed.
func (p *planner) copiesSecret(settings []edit.Change, layers []Layer, into any) bool {
	var secrets []string
	for _, layer := range layers {
		if layer.Sealed {
			secrets = append(secrets, textsIn(layer.Content())...)
		}
	}
	for _, object := range p.before.objects {
		if !object.IsSecret() {
			continue
		}
		content := object.Value()
		secrets = append(secrets, textsIn(content["stringData"])...)
		for _, encoded := range textsIn(content["data"]) {
			decoded, _ := base64.StdEncoding.DecodeString(encoded)
			secrets = append(secrets, string(decoded))
		}
	}
	anyHolds := func(texts []string, part string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, part) })
	}
	var written []string
	for _, setting := range settings {
		written = append(written, textsIn(setting.Value)...)
	}
	known := slices.Concat(textsIn(into), textsIn(p.change.Value))
	return slices.ContainsFunc(secrets, func(secret string) bool {
		return len(secret) >= shortestSecret && anyHolds(written, secret) && !anyHolds(known, secret)
	})
}

// textsIn lists the strings in unstructured content.
func textsIn(value any) (texts []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case map[string]any:
		return textsIn(slices.Collect(maps.Values(value)))
	case []any:
		for _, item := range value {
			texts = append(texts, textsIn(item)...)
		}
	}
	return texts
}
