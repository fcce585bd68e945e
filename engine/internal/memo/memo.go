// Package memo keeps what has been parsed from objects between two passes over a cluster cache.
// A cached object never changes, so its pointer identifies its content. The package does no I/O.
package memo

import "github.com/reconsole/reconsole/cluster"

// Memo remembers a value for each object that this pass or the last has seen. Call Begin before the first pass too.
// It is for one goroutine at a time.
type Memo[T any] struct{ now, before map[*cluster.Object]T }

// Begin starts a pass, and forgets the objects that the last one did not ask for.
func (m *Memo[T]) Begin() { m.now, m.before = map[*cluster.Object]T{}, m.now }

// Of gives an object's value, and calls parse only if that is not known.
func (m *Memo[T]) Of(object *cluster.Object, parse func(*cluster.Object) T) T {
	value, known := m.now[object]
	if !known {
		if value, known = m.before[object]; !known {
			value = parse(object)
		}
		m.now[object] = value
	}
	return value
}
