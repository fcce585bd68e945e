package fields

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsole/reconsole/cluster"
)

// Claim is one entry of managedFields.
type Claim struct {
	Manager     string                            `json:"manager"`
	Operation   metav1.ManagedFieldsOperationType `json:"operation"`
	APIVersion  string                            `json:"apiVersion"`
	Subresource string                            `json:"subresource,omitempty"`
	Time        *metav1.Time                      `json:"time,omitempty"`
	Fields      *fieldpath.Set                    `json:"-"`
}

// Applied reports whether the claim comes from a server-side apply.
func (c *Claim) Applied() bool { return c.Operation == metav1.ManagedFieldsOperationApply }

// ByKubectl reports whether kubectl has made the claim.
func (c *Claim) ByKubectl() bool { return IsKubectl(c.Manager) }

// IsKubectl reports whether a field manager is one of kubectl's, such as kubectl-edit, or kubectl.exe on Windows.
func IsKubectl(manager string) bool { return strings.HasPrefix(manager, "kubectl") }

// Claims are all the entries of an object's managedFields.
type Claims []*Claim

type storedClaim struct {
	Claim
	FieldsType string          `json:"fieldsType"`
	FieldsV1   json.RawMessage `json:"fieldsV1"`
}

// ParseClaims reads the managedFields of an object's JSON.
func ParseClaims(object []byte) (Claims, error) {
	var stored struct{ ManagedFields []storedClaim }
	if err := cluster.DecodeMetadata(object, &stored); err != nil {
		return nil, fmt.Errorf("reading managedFields: %w", err)
	}
	var claims Claims
	for _, entry := range stored.ManagedFields {
		entry.Fields = fieldpath.NewSet()
		if len(entry.FieldsV1) > 0 {
			if err := entry.Fields.FromJSON(bytes.NewReader(entry.FieldsV1)); err != nil {
				return nil, fmt.Errorf("reading the managedFields of %s: %w", entry.Manager, err)
			}
		}
		claims = append(claims, &entry.Claim)
	}
	return claims, nil
}

// On returns the claims on a field.
func (claims Claims) On(path Path) Claims {
	return claims.Where(func(claim *Claim) bool { return claim.Fields.Has(path) })
}

// Where returns the claims that pass a test.
func (claims Claims) Where(test func(*Claim) bool) Claims {
	var found Claims
	for _, claim := range claims {
		if test(claim) {
			found = append(found, claim)
		}
	}
	return found
}

// Without returns a copy in which the claims that pass the test no longer own the taken fields.
func (claims Claims) Without(taken *fieldpath.Set, test func(*Claim) bool) Claims {
	rest := slices.Clone(claims)
	for i, claim := range rest {
		if test(claim) {
			reduced := *claim
			reduced.Fields = claim.Fields.Difference(taken)
			rest[i] = &reduced
		}
	}
	return rest
}

// In returns the claims as if all had been made in one API version.
func (claims Claims) In(apiVersion string) Claims {
	var moved Claims
	for _, claim := range claims {
		// A manager has one entry for each API version in which it has updated the object. In a single version they
		// must be joined.
		existing := slices.IndexFunc(moved, func(other *Claim) bool {
			return other.Manager == claim.Manager && other.Operation == claim.Operation && other.Subresource == claim.Subresource
		})
		if existing >= 0 {
			moved[existing].Fields = moved[existing].Fields.Union(claim.Fields)
			continue
		}
		relabelled := *claim
		relabelled.APIVersion, moved = apiVersion, append(moved, &relabelled)
	}
	return moved
}

// Patch is the JSON merge patch that stores the claims, if the object is still at resourceVersion.
func (claims Claims) Patch(resourceVersion string) (json.RawMessage, error) {
	entries, err := claims.Entries()
	if err != nil {
		return nil, err
	}
	return json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": resourceVersion, "managedFields": entries}})
}

// Entries is the value of managedFields that stores the claims.
func (claims Claims) Entries() ([]any, error) {
	var entries []any
	for _, claim := range claims {
		if claim.Fields.Empty() {
			continue
		}
		encoded, err := claim.Fields.ToJSON()
		if err != nil {
			return nil, err
		}
		entries = append(entries, storedClaim{*claim, "FieldsV1", encoded})
	}
	if entries == nil {
		// The server reads an empty list as "no change", and one empty entry as "none".
		entries = []any{struct{}{}}
	}
	return entries, nil
}

// Paths lists a set's members. The set's own iterator cannot be left early, and reuses each path's memory.
func Paths(set *fieldpath.Set) []Path {
	var paths []Path
	set.Iterate(func(path Path) { paths = append(paths, path.Copy()) })
	return paths
}
