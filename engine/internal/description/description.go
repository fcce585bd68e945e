// Package description describes an object as kubectl does, with kubectl's own describers.
//
// It must not let a describer see a secret. They shorten and indent values, so a secret could not be found in their text afterwards.
package description

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/kubectl/pkg/describe"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/mask"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	requestTimeout = 45 * time.Second
	pageSize       = 500
)

// Of describes an object, with its Events. It hides a Secret's values, and whatever secrets covers.
func Of(ctx context.Context, cache *clustercache.Cache, key cluster.Key, secrets mask.Stencil) (string, error) {
	served, object, err := cache.Live(ctx, key)
	if err != nil {
		return "", err
	}
	server, next := cache.Client.Transport()
	filter := &filter{ctx: ctx, next: next, key: key, secrets: secrets, unread: map[string]string{}}
	config := &rest.Config{
		Host: server, Transport: filter, Timeout: requestTimeout, QPS: -1, UserAgent: "reconsole", WarningHandler: rest.NoWarnings{},
		ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON, AcceptContentTypes: runtime.ContentTypeJSON},
	}
	// The describer of a built-in kind fails where a number is masked, or where a related kind may not be listed.
	// The generic one prints the object's fields as they are.
	own, _ := describe.DescriberFor(key.GroupKind(), config)
	generic, _ := describe.GenericDescriberFor(&meta.RESTMapping{Resource: served.GroupVersion().WithResource(served.Plural)}, config)
	err = fault.New(fault.Observe, fault.Other, "", "%s cannot be described", key)
	for _, describer := range []describe.ResourceDescriber{own, generic} {
		if describer == nil {
			continue
		}
		var text string
		if text, err = describer.Describe(key.Namespace, key.Name, describe.DescriberSettings{ShowEvents: true, ChunkSize: pageSize}); err == nil {
			return finish(text, mask.TextsOf(secrets.Secrets(object.Content())), filter.unread), nil
		}
	}
	return "", diagnose.API(err, fault.Observe, key, served.Plural)
}

// finish masks the Events, and says what could not be read. kubectl prints <none> for that.
func finish(text string, secrets mask.Texts, unread map[string]string) string {
	const heading = "\nEvents:"
	if before, events, has := strings.Cut(text, heading); has {
		if _, unknown := unread["events"]; unknown && strings.TrimSpace(events) == "<none>" {
			events = strings.Replace(events, "<none>", "<unknown>", 1)
		}
		text = before + heading + secrets.Scrub(events)
	}
	if len(unread) > 0 {
		text += "\nLeft out, since it could not be read:\n"
	}
	for _, resource := range slices.Sorted(maps.Keys(unread)) {
		text += "  " + resource + ": " + unread[resource] + "\n"
	}
	return text
}
