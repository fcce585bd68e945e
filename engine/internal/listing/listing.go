// Package listing lists any kind's objects with the server's own printer columns, and says which app has each.
//
// It reads only tables and metadata, never an object's body. It keeps a watch only while a caller is showing the list.
package listing

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	// shortestGap is the least time between two results of Watch. The changes of a busy cluster are batched meanwhile.
	shortestGap = 250 * time.Millisecond
	// longestGap is the most. Ages advance, and apps are loaded, without any change of the objects.
	longestGap = 2 * time.Second
	// retryGap is the time between two attempts to begin a list.
	retryGap = 5 * time.Second
)

// Cluster is where objects are listed.
type Cluster struct {
	Cache *clustercache.Cache
	// Apps gives the apps of all clusters, and Secrets the texts that they have from secrets.
	Apps    func() []*api.App
	Secrets func() mask.Texts
}

// Once lists the objects.
func Once(ctx context.Context, in Cluster, query api.ObjectQuery) (*api.ObjectList, error) {
	ctx = cluster.Urgent(ctx)
	t, err := open(ctx, in, query)
	if err != nil {
		return nil, err
	}
	objects, err := in.Cache.Client.List(ctx, t.served, t.namespace, t.only)
	if err != nil {
		return nil, t.explain(err)
	}
	return t.list(objects, newOwners(in, func(served cluster.Type, namespace string) ([]*cluster.Object, error) {
		return in.Cache.Client.List(ctx, served, namespace, cluster.ListOptions{MetadataOnly: true})
	}).finder(ctx)), nil
}

// Watch shows see the list, now and after each change, until ctx ends.
func Watch(ctx context.Context, in Cluster, query api.ObjectQuery, see func(*api.ObjectList, error)) {
	ctx, cancel := context.WithCancel(cluster.Urgent(ctx))
	defer cancel()
	t, err := open(ctx, in, query)
	for ; err != nil; t, err = open(ctx, in, query) {
		if ctx.Err() != nil {
			return
		}
		see(nil, err)
		await.Sleep(ctx, retryGap)
	}
	var changes await.Signal
	changed, _ := changes.Subscribe()
	observe := func(only cluster.ListOptions) *cluster.Observer {
		return in.Cache.Observe(ctx, cluster.ObserverOptions{
			Only: only, Keep: func(*cluster.Object) bool { return true }, Changed: func(cluster.Key) { changes.Notify() }, StateChanged: changes.Notify,
		})
	}
	rows, controllers := observe(t.only), observe(cluster.ListOptions{MetadataOnly: true})
	owners := newOwners(in, func(served cluster.Type, namespace string) ([]*cluster.Object, error) {
		return controllers.Kept(ctx, served, namespace)
	})
	for {
		var list *api.ObjectList
		objects, err := rows.Kept(ctx, t.served, t.namespace)
		if err != nil {
			err = t.explain(err)
		} else {
			list = t.list(objects, owners.finder(ctx))
			list.StaleSince = rows.State().StaleSince
		}
		if ctx.Err() != nil {
			return
		}
		see(list, err)
		await.Sleep(ctx, shortestGap)
		select {
		case <-changed:
		case <-time.After(longestGap - shortestGap):
		case <-ctx.Done():
		}
	}
}

// table is a query that the server has accepted.
type table struct {
	in        Cluster
	served    cluster.Type
	namespace string
	narrowed  bool
	only      cluster.ListOptions
	columns   []metav1.TableColumnDefinition
	// parsed has the rows of the last list, masked with secrets. An unchanged object is not parsed again.
	parsed  map[*cluster.Object]*row
	secrets mask.Texts
}

type row struct {
	cells      []string
	created    time.Time
	controller cluster.Key
}

func open(ctx context.Context, in Cluster, query api.ObjectQuery) (*table, error) {
	if query.Namespace != "" && validation.IsDNS1123Label(query.Namespace) != nil {
		return nil, fault.New(fault.Observe, fault.Other, "Its name has only lower-case letters, digits and dashes.", "%q is no namespace", query.Namespace)
	}
	client := in.Cache.Client
	served, err := cluster.KnownType(ctx, client, query.Kind)
	if diagnose.UnknownKind(err) {
		return nil, fault.New(fault.Observe, fault.MissingCRD, "`kubectl api-resources` lists the kinds.", "%v", err)
	}
	t := &table{in: in, served: served, namespace: served.Key(query.Namespace, "").Namespace, only: cluster.ListOptions{Table: true}}
	if err != nil {
		return nil, t.explain(err)
	}
	if query.Node != "" {
		if served.GroupKind() != kinds.Pod {
			return nil, api.Refusal("List pods, or name no Node.", "%s do not run on a Node", served.Plural)
		}
		t.only.Fields = fields.OneTermEqualSelector("spec.nodeName", query.Node).String()
	}
	t.columns, err = cluster.TableColumns(ctx, client, served, t.namespace)
	if apierrors.IsForbidden(err) && served.Namespaced && t.namespace == "" {
		t.namespace, t.narrowed = in.Cache.Namespace(), true
		t.columns, err = cluster.TableColumns(ctx, client, served, t.namespace)
	}
	if err != nil {
		return nil, t.explain(err)
	}
	return t, nil
}

func (t *table) explain(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) || apierrors.IsNotAcceptable(err) {
		return fault.New(fault.Observe, fault.Other, "`kubectl api-resources --verbs=list` names the kinds that can be listed.", "the server gives no table of %s: %v", t.served.Plural, err)
	}
	return diagnose.API(err, fault.Observe, t.served.Key(t.namespace, ""), t.served.Plural)
}

func (t *table) list(objects []*cluster.Object, appOf func(object, controller cluster.Key) api.AppID) *api.ObjectList {
	list := &api.ObjectList{Plural: t.served.Plural, Namespaced: t.served.Namespaced, Namespace: t.namespace, Narrowed: t.narrowed}
	age := -1
	for i, column := range t.columns {
		list.Columns = append(list.Columns, api.ListColumn{Name: column.Name, Wide: column.Priority > 0})
		if column.Name == "Age" {
			age = i
		}
	}
	before := t.parsed
	if secrets := t.in.Secrets(); !slices.Equal(secrets, t.secrets) {
		t.secrets, before = secrets, nil
	}
	t.parsed = make(map[*cluster.Object]*row, len(objects))
	for _, object := range objects {
		if t.parsed[object] = before[object]; before[object] == nil {
			t.parsed[object] = t.parse(object)
		}
	}
	newestFirst := t.served.Kind == kinds.Event.Kind
	slices.SortFunc(objects, func(a, b *cluster.Object) int {
		if newestFirst {
			return cmp.Or(t.parsed[b].created.Compare(t.parsed[a].created), b.Key.Compare(a.Key))
		}
		return a.Key.Compare(b.Key)
	})
	list.Objects = make([]api.ListedObject, len(objects))
	for i, object := range objects {
		parsed := t.parsed[object]
		cells := slices.Clone(parsed.cells)
		// The server's text is the age at the object's last change.
		if age >= 0 && !parsed.created.IsZero() {
			cells[age] = duration.HumanDuration(time.Since(parsed.created))
		}
		list.Objects[i] = api.ListedObject{ID: object.Key, UID: object.UID, App: appOf(object.Key, parsed.controller), Cells: cells}
	}
	return list
}

func (t *table) parse(object *cluster.Object) *row {
	var sent cluster.Row
	_ = object.Decode(&sent) // the client has made this JSON from a Row
	parsed := &row{cells: make([]string, len(t.columns)), created: sent.Metadata.CreationTimestamp.Time, controller: controllerOf(object, sent.Metadata.Labels)}
	for i, cell := range sent.Cells[:min(len(sent.Cells), len(t.columns))] {
		var value string
		if json.Unmarshal(cell, &value) != nil {
			value = string(cell)
		}
		// What names an object is shown everywhere.
		if parsed.cells[i] = value; value != object.Key.Name {
			parsed.cells[i] = t.secrets.Scrub(value)
		}
	}
	return parsed
}
