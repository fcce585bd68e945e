package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// missAge is the oldest that discovery may be when it reports a kind as unknown. Older discovery is read again first.
const missAge = time.Second

// Type is a kind as the server serves it in one version.
type Type struct {
	schema.GroupVersionKind
	Plural     string
	Namespaced bool
	// HasStatus holds when status is a subresource, which an apply cannot set.
	HasStatus bool
}

// APIVersion is the group and version as a manifest spells them.
func (t Type) APIVersion() string { return t.GroupVersion().String() }

// Key names an object of this type, dropping a namespace that it cannot have.
func (t Type) Key(namespace, name string) Key {
	if !t.Namespaced {
		namespace = ""
	}
	return Key{Group: t.Group, Kind: t.Kind, Namespace: namespace, Name: name}
}

func groupVersionPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "api/" + gv.Version
	}
	return path.Join("apis", gv.Group, gv.Version)
}

// UnknownKindError says that the server does not serve a kind.
type UnknownKindError struct {
	Kind schema.GroupVersionKind
	// Served is the same kind in another version, if there is one.
	Served *Type
}

func (e *UnknownKindError) Error() string {
	if e.Kind.Version == "" {
		return fmt.Sprintf("the cluster has no kind %s", e.Kind.GroupKind())
	}
	return fmt.Sprintf("the cluster has no kind %s in %s", e.Kind.Kind, e.Kind.GroupVersion())
}

// APIDownError says that a kind's aggregated API does not answer, while the server itself does.
type APIDownError struct{ *apierrors.StatusError }

type kindTable struct {
	byVersion map[schema.GroupVersionKind]Type
	preferred map[schema.GroupKind]Type
	// byName has kinds, plurals, singulars and short names in lower case: alone, with their group, and with their version and group.
	byName   map[string]Type
	listable []KindNames
	// down holds the aggregated APIs that did not answer; their kinds are unknown, not absent.
	down map[schema.GroupVersion]error
}

func (c *Client) loadKinds(ctx context.Context) (*kindTable, error) {
	if err := c.plugin.await(ctx); err != nil {
		return nil, err
	}
	groups, lists, err := c.discovery.ServerGroupsAndResources()
	table := &kindTable{
		byVersion: map[schema.GroupVersionKind]Type{},
		preferred: map[schema.GroupKind]Type{},
		byName:    map[string]Type{},
	}
	var partial *discovery.ErrGroupDiscoveryFailed
	if errors.As(err, &partial) {
		table.down = partial.Groups
	} else if err != nil {
		return nil, err
	}
	byVersion := map[string]*metav1.APIResourceList{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = list
	}
	// The server lists groups and versions by priority, so the first of a name wins.
	for _, group := range groups {
		for _, version := range group.Versions {
			if list := byVersion[version.GroupVersion]; list != nil {
				table.add(schema.GroupVersion{Group: group.Name, Version: version.Version}, list.APIResources)
			}
		}
	}
	return table, nil
}

func (t *kindTable) add(gv schema.GroupVersion, resources []metav1.APIResource) {
	for _, resource := range resources {
		if strings.Contains(resource.Name, "/") || standsIn(resource, resources) {
			continue
		}
		served := Type{
			GroupVersionKind: gv.WithKind(resource.Kind),
			Plural:           resource.Name,
			Namespaced:       resource.Namespaced,
			HasStatus:        slices.ContainsFunc(resources, func(r metav1.APIResource) bool { return r.Name == resource.Name+"/status" }),
		}
		t.byVersion[served.GroupVersionKind] = served
		aliases := append([]string{strings.ToLower(resource.Kind), cmp.Or(resource.SingularName, resource.Name)}, resource.ShortNames...)
		if _, known := t.preferred[served.GroupKind()]; !known {
			t.preferred[served.GroupKind()] = served
			if slices.Contains(resource.Verbs, "list") {
				t.listable = append(t.listable, KindNames{resource.Kind, gv.Group, resource.Name, slices.Compact(slices.Clone(aliases)), resource.Namespaced})
			}
		}
		for _, name := range append(aliases, resource.Name) {
			for _, spelling := range []string{name, name + "." + gv.Group, name + "." + gv.Version + "." + gv.Group} {
				if _, taken := t.byName[spelling]; !taken {
					t.byName[spelling] = served
				}
			}
		}
	}
}

// standsIn reports whether a resource only takes a kind that another one stores.
// For example, OpenShift's processedtemplates and templates both have the kind Template.
func standsIn(resource metav1.APIResource, all []metav1.APIResource) bool {
	return !slices.Contains(resource.Verbs, "list") && slices.ContainsFunc(all, func(other metav1.APIResource) bool {
		return other.Kind == resource.Kind && !strings.Contains(other.Name, "/") && slices.Contains(other.Verbs, "list")
	})
}

func (t *kindTable) find(kind schema.GroupVersionKind) (Type, error) {
	if served, ok := t.byVersion[kind]; ok {
		return served, nil
	}
	other, hasOther := t.preferred[kind.GroupKind()]
	if hasOther && kind.Version == "" {
		return other, nil
	}
	for gv := range t.down {
		if gv.Group == kind.Group && (kind.Version == "" || gv.Version == kind.Version) {
			return Type{}, &APIDownError{apierrors.NewServiceUnavailable(fmt.Sprintf("the API %s does not answer", gv))}
		}
	}
	unknown := &UnknownKindError{Kind: kind}
	if hasOther {
		unknown.Served = &other
	}
	return Type{}, unknown
}

// Type finds how a kind is served; an empty version means the preferred one.
// Before it returns an UnknownKindError it looks again, if its knowledge is old.
func (c *Client) Type(ctx context.Context, kind schema.GroupVersionKind) (Type, error) {
	if served, err := c.TypeSince(ctx, kind, time.Time{}); err == nil {
		return served, nil
	}
	return c.TypeSince(ctx, kind, time.Now().Add(-missAge))
}

// TypeSince is Type from a discovery that began no earlier than since.
func (c *Client) TypeSince(ctx context.Context, kind schema.GroupVersionKind, since time.Time) (Type, error) {
	table, err := c.kinds.get(ctx, since, c.loadKinds)
	if err != nil {
		return Type{}, err
	}
	return table.find(kind)
}

// TypeNamed finds a type by any name that kubectl takes, such as deploy or deployments.apps.
func (c *Client) TypeNamed(ctx context.Context, name string) (Type, error) {
	table, err := c.kinds.get(ctx, time.Now().Add(-missAge), c.loadKinds)
	if err != nil {
		return Type{}, err
	}
	if served, ok := table.byName[strings.ToLower(name)]; ok {
		return served, nil
	}
	return Type{}, &UnknownKindError{Kind: schema.GroupVersionKind{Kind: name}}
}

// APIVersions lists every group/version and group/version/Kind that is served.
// An API that is registered and does not answer is listed too. Its kinds are unknown, which group/version/* says.
func (c *Client) APIVersions(ctx context.Context) ([]string, error) {
	table, err := c.kinds.get(ctx, time.Now().Add(-time.Minute), c.loadKinds)
	if err != nil {
		return nil, err
	}
	versions := map[string]bool{}
	for kind := range table.byVersion {
		versions[kind.GroupVersion().String()] = true
		versions[kind.GroupVersion().String()+"/"+kind.Kind] = true
	}
	for down := range table.down {
		versions[down.String()], versions[down.String()+"/*"] = true, true
	}
	return slices.Sorted(maps.Keys(versions)), nil
}

// Version is the server's, such as v1.34.3.
func (c *Client) Version(ctx context.Context) (string, error) {
	return c.version.get(ctx, time.Now().Add(-time.Hour), func(ctx context.Context) (string, error) {
		body, err := c.send(ctx, c.rest.Get().AbsPath("version"))
		if err != nil {
			return "", err
		}
		var info struct{ GitVersion string }
		err = json.Unmarshal(body, &info)
		return info.GitVersion, err
	})
}
