package clustercache

import (
	"maps"
	"slices"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/kinds"
)

// Subscriber is an app that wants to hear of changes to its objects.
type Subscriber interface {
	ID() api.AppID
	// ObjectChanged must return at once.
	ObjectChanged(cluster.Key)
	// Live returns the version of an object that the app last saw, or nil.
	Live(cluster.Key) (cluster.Type, *cluster.Object)
}

type subscription struct {
	app Subscriber
	// version is the API version in which the app's source has the object. It is empty if the source does not have it.
	version string
}

// Subscribe has an object's changes reported to an app. version is the one in the app's source, or "" if the source lacks the object.
// If shared is true, other apps follow the object too, and the caller should pass it to Changed once it holds no lock.
func (c *Cache) Subscribe(app Subscriber, key cluster.Key, version string) (shared bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.subscriptions[key]
	if slices.Contains(before, subscription{app, version}) {
		return false
	}
	if len(before) == 0 {
		c.Observer.Want(key)
	}
	others := without(before, app)
	c.subscriptions[key] = append(others, subscription{app, version})
	return len(others) > 0
}

// Unsubscribe ends a subscription. shared is as for Subscribe.
func (c *Cache) Unsubscribe(app Subscriber, key cluster.Key) (shared bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.subscriptions[key]
	if others := without(before, app); len(others) > 0 {
		c.subscriptions[key] = others
		return true
	}
	if len(before) > 0 {
		c.Observer.Release(key)
	}
	delete(c.subscriptions, key)
	delete(c.scalable[key.Namespace], key)
	return false
}

// without copies, because callers range over a slice of subscriptions after the lock is released.
func without(subscriptions []subscription, app Subscriber) []subscription {
	return slices.DeleteFunc(slices.Clone(subscriptions), func(s subscription) bool { return s.app == app })
}

func (c *Cache) subscriptionsOf(key cluster.Key) []subscription {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.subscriptions[key]
}

// OtherRenderer returns an app of this process, other than the one given, whose source has the object. It is nil if there is none.
func (c *Cache) OtherRenderer(app api.AppID, key cluster.Key) *api.AppID {
	for _, s := range c.subscriptionsOf(key) {
		if s.app.ID() != app && s.version != "" {
			return new(s.app.ID())
		}
	}
	return nil
}

// Watch calls changed whenever one object changes, until stop is called. Unlike a subscription, it does not say that the object is part of an app.
func (c *Cache) Watch(key cluster.Key, changed func()) (stop func()) {
	c.Observer.Want(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watches[key] = append(slices.Clone(c.watches[key]), &changed)
	return func() {
		c.Observer.Release(key)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.watches[key] = slices.DeleteFunc(slices.Clone(c.watches[key]), func(f *func()) bool { return f == &changed }); len(c.watches[key]) == 0 {
			delete(c.watches, key)
		}
	}
}

// Listen has every change reported to a function. Listeners are called in the order in which they were added, and before any app.
func (c *Cache) Listen(changed func(cluster.Key)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners = append(slices.Clone(c.listeners), changed)
}

// Changed routes a watch event to all that it concerns.
func (c *Cache) Changed(key cluster.Key) {
	keys := []cluster.Key{key}
	c.mu.Lock()
	if key.GroupKind() == kinds.Autoscaler {
		keys = slices.AppendSeq(keys, maps.Keys(c.scalable[key.Namespace]))
	}
	listeners, watches := c.listeners, c.watches[key]
	c.mu.Unlock()

	for _, listener := range listeners {
		listener(key)
	}
	for _, changed := range watches {
		(*changed)()
	}
	for _, key := range keys {
		for _, s := range c.subscriptionsOf(key) {
			s.app.ObjectChanged(key)
		}
	}
}
