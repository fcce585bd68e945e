package cluster

import (
	"bytes"
	"hash/maphash"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
)

var uncachedSeed = maphash.MakeSeed()

// store is an informer's cache. The informer's lock guards it.
type store struct {
	objects map[Key]*Object
	// uncached has the hashed keys of the objects that exist but are not kept. If a key is wanted later and is not in
	// here, it is known to be absent without a request.
	uncached map[uint64]struct{}
	// ahead has the objects that came from the reply to a request, and that the watch has not yet reached. The value
	// is when the reply came. Older events must not overwrite them.
	ahead map[Key]time.Time
	// position is the last resourceVersion that the list or the watch gave.
	position string
}

func newStore() store {
	return store{objects: map[Key]*Object{}, uncached: map[uint64]struct{}{}, ahead: map[Key]time.Time{}}
}

func uncachedHash(key Key) uint64 {
	return maphash.String(uncachedSeed, key.Namespace+"/"+key.Name)
}

// newer compares resourceVersions. An aggregated API may give versions that have no order. Any other version then
// counts as newer.
func newer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return order > 0 || (err != nil && version != than)
}

func (s *store) lookUp(key Key) (object *Object, exists bool) {
	if object = s.objects[key]; object != nil {
		return object, true
	}
	_, exists = s.uncached[uncachedHash(key)]
	return nil, exists
}

func (s *store) put(object *Object, keep bool) {
	if keep {
		s.objects[object.Key] = object
		delete(s.uncached, uncachedHash(object.Key))
		return
	}
	delete(s.objects, object.Key)
	s.uncached[uncachedHash(object.Key)] = struct{}{}
}

func (s *store) remove(key Key) {
	delete(s.objects, key)
	delete(s.ahead, key)
	delete(s.uncached, uncachedHash(key))
}

// apply takes a watch event and reports whether a kept object changed.
func (s *store) apply(kind watch.EventType, object *Object, keep bool) bool {
	s.position = object.ResourceVersion
	if kind == watch.Bookmark {
		return false
	}
	known := s.objects[object.Key]
	if _, ahead := s.ahead[object.Key]; ahead && known != nil && newer(known.ResourceVersion, object.ResourceVersion) {
		return false
	}
	delete(s.ahead, object.Key)
	if kind == watch.Deleted {
		s.remove(object.Key)
		return keep || known != nil
	}
	if known != nil && known.ResourceVersion == object.ResourceVersion {
		return false
	}
	s.put(object, keep)
	return keep || known != nil
}

// putAhead stores an object from the reply to a request, unless the cache knows something newer. It reports whether
// the cache changed.
func (s *store) putAhead(object *Object) bool {
	known, exists := s.lookUp(object.Key)
	if known != nil && !newer(object.ResourceVersion, known.ResourceVersion) {
		return false
	}
	if newer(object.ResourceVersion, s.position) {
		s.ahead[object.Key] = time.Now()
	} else if !exists {
		// The watch has passed this version, and has seen the object deleted since.
		return false
	}
	s.put(object, true)
	return true
}

// replace takes a list that began at the given time and returns the kept keys that changed.
func (s *store) replace(fresh store, began time.Time) []Key {
	for key, arrived := range s.ahead {
		// Keep a reply that came while the list was being read. An earlier reply gives way to the list even if its
		// version is higher, because the cluster may have been restored from a backup.
		if known := s.objects[key]; known != nil && arrived.After(began) && newer(known.ResourceVersion, fresh.position) {
			fresh.put(known, true)
			fresh.ahead[key] = arrived
		}
	}
	var changed []Key
	for key, known := range s.objects {
		if now := fresh.objects[key]; now == nil || now.ResourceVersion != known.ResourceVersion {
			changed = append(changed, key)
		} else if sameContent(known, now) {
			// Callers still point to the known object, so keeping the new copy would double the memory.
			fresh.objects[key] = known
		}
	}
	for key := range fresh.objects {
		if s.objects[key] == nil {
			changed = append(changed, key)
		}
	}
	*s = fresh
	return changed
}

// sameContent compares two objects' JSON, allowing for the kind and apiVersion that a list's items lack. An equal
// resourceVersion is not enough: an object reads differently once its CRD gains a default.
func sameContent(known, listed *Object) bool {
	return bytes.HasSuffix(bytes.TrimSpace(known.JSON), bytes.TrimPrefix(bytes.TrimSpace(listed.JSON), []byte("{")))
}
