package desired

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/digest"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// An object's name may depend on a sealed value, as that of a secretGenerator's Secret does by its hash. The inventory
// then tells which object it is.

func (m *Manifest) nameIsSealed() bool {
	return m.Kind == sources.UnknownKind || m.Secrecy != nil && m.Secrecy.Name != ""
}

// mayBe reports whether a key fits that of a manifest whose name is sealed.
func (m *Manifest) mayBe(key cluster.Key) bool {
	fits := func(pattern, name string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	}
	return fits(m.Key.Name, key.Name) && (m.Kind == sources.UnknownKind || m.Key.GroupKind() == key.GroupKind() && fits(m.Key.Namespace, key.Namespace))
}

// identify gives each manifest the key of the one object in the inventory that it can be. It returns those that it can add.
func (d *State) identify(sealed []*Manifest, inventory map[cluster.Key]record.Item) (named []*Manifest) {
	claims, claimants := map[*Manifest]cluster.Key{}, map[cluster.Key]int{}
	for _, m := range sealed {
		if secrecy := m.Secrecy; secrecy != nil && secrecy.Name != "" {
			if m.Key.Name = secrecy.Name; m.Key.Namespace != "" {
				m.Key.Namespace = cmp.Or(secrecy.Namespace, m.Key.Namespace)
			}
		}
		candidates := slices.DeleteFunc(slices.Collect(maps.Keys(inventory)), func(key cluster.Key) bool {
			return !m.mayBe(key) || d.ByKey[key] != nil || inventory[key].Retired
		})
		// A stand-in is as long as its value, and a Secret's digest covers only its keys.
		candidates = narrow(candidates, func(key cluster.Key) bool { return len(key.Name) == len(m.Name) })
		candidates = narrow(candidates, func(key cluster.Key) bool {
			return m.IsSecret() && strings.HasPrefix(inventory[key].Digest, secretDigest(m))
		})
		if len(candidates) == 1 && m.Kind != sources.UnknownKind {
			claims[m] = candidates[0]
			claimants[candidates[0]]++
		}
	}
	for _, m := range sealed {
		if key, claimed := claims[m]; claimed && claimants[key] == 1 {
			m.Key, named = key, append(named, m)
		} else {
			d.Unnamed = append(d.Unnamed, m)
		}
		// The inventory changes when the value does.
		d.GuessedScope = true
	}
	return named
}

// narrow keeps the keys that pass a test, unless none does.
func narrow(keys []cluster.Key, passes func(cluster.Key) bool) []cluster.Key {
	if !slices.ContainsFunc(keys, passes) {
		return keys
	}
	return slices.DeleteFunc(keys, func(key cluster.Key) bool { return !passes(key) })
}

// MayName returns a manifest of Unnamed that may be the object with this key, or nil.
func (d *State) MayName(key cluster.Key) *Manifest {
	if i := slices.IndexFunc(d.Unnamed, func(m *Manifest) bool { return m.mayBe(key) }); i >= 0 {
		return d.Unnamed[i]
	}
	return nil
}

// Sealed is the reason why a render cannot be applied as a whole. It is nil unless some of its values were not decrypted.
func Sealed(rendered *sources.Rendered) *fault.Error {
	files := rendered.Sealed
	if len(files) == 0 {
		return nil
	}
	const most = 3
	if len(files) > most {
		files = append(slices.Clip(files[:most]), "other files")
	}
	remedy := "Pass --sops to have your sops program decrypt them."
	if slices.ContainsFunc(rendered.Objects, func(object *sources.Object) bool { return sources.IsSealed(string(object.JSON)) }) {
		remedy += " It cannot decrypt a value that is outside its encrypted file, as in a template."
	}
	return fault.New(fault.Diff, fault.Render, remedy, "the values of %s are encrypted with SOPS", strings.Join(files, ", "))
}

// ciphertextMark ends the inventory's digest of an object that has values from encrypted files. It is "" for any other.
func ciphertextMark(m *Manifest) string {
	if m.Secrecy == nil || m.Secrecy.Inputs == [sha256.Size]byte{} {
		return ""
	}
	return "+" + digest.Short(m.Secrecy.Inputs[:])
}

// ResealedSince reports whether the manifest has other ciphertext than the one that was applied with this digest.
func (m *Manifest) ResealedSince(applied string) bool {
	return applied != "" && !strings.HasSuffix(applied, ciphertextMark(m))
}

// Unknown says why not all values of a render can be compared, or printed. It is nil if they can.
func Unknown(rendered *sources.Rendered) *fault.Error {
	if problem := Sealed(rendered); problem != nil {
		return problem
	}
	i := slices.IndexFunc(rendered.Objects, (*sources.Object).HasUnknown)
	if i < 0 {
		return nil
	}
	object := rendered.Objects[i]
	return fault.New(fault.Diff, fault.Render, "`reconsole diff` names the values. They need the right to read their Secret, and that must be decrypted.",
		"%s/%s has values from a secret that is sealed, or that you may not read", object.Kind, object.Name).At(object.File, object.Line)
}

// Printed gives an object's JSON as `render` prints it. That shows what anyone with access to the source can see, and not
// what has been decrypted. The warning is "" unless a value is masked.
func Printed(object *sources.Object, decrypts bool) (encoded []byte, warning string) {
	if !decrypts || object.Secrecy == nil {
		return object.JSON, ""
	}
	return object.Masked(mask.Live), "the secret values of " + object.Kind + "/" + object.Name + " are masked, so do not apply this output"
}

// stencils has one for each object with a value from a secret.
func (d *State) stencils() map[cluster.Key]mask.Stencil {
	stencils := map[cluster.Key]mask.Stencil{}
	for _, m := range slices.Concat(d.Objects, d.Hooks) {
		if m.Secrecy != nil {
			stencils[m.Key] = mask.Of(m.Object)
		}
	}
	return stencils
}

// maskedContents gives the manifests of two states, without the values that they have from secrets.
func maskedContents(from, to *State) (before, after map[cluster.Key]map[string]any) {
	before, after = from.contents(), to.contents()
	stencils := from.stencils()
	for key, stencil := range to.stencils() {
		stencils[key] = stencil.And(stencils[key])
	}
	for key, stencil := range stencils {
		// A Secret is masked as a whole, later.
		if !key.Is("", "Secret") {
			before[key], after[key] = stencil.Pair(before[key], after[key])
		}
	}
	return before, after
}
