package git

import (
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
)

// memo remembers recently used values in two generations, each of a given size.
// It has its own lock, so hits never wait for the disk.
type memo[V any] struct {
	mu         sync.Mutex
	young, old map[plumbing.Hash]V
}

func (m *memo[V]) get(hash plumbing.Hash, size int) (V, bool) {
	m.mu.Lock()
	value, young := m.young[hash]
	aged, old := m.old[hash]
	m.mu.Unlock()
	if young || !old {
		return value, young
	}
	m.put(hash, size, aged)
	return aged, true
}

func (m *memo[V]) put(hash plumbing.Hash, size int, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.young == nil || len(m.young) >= size {
		m.young, m.old = map[plumbing.Hash]V{}, m.young
	}
	m.young[hash] = value
}

// age drops what has not been used since the last call.
func (m *memo[V]) age() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.young, m.old = map[plumbing.Hash]V{}, m.young
}

func (m *memo[V]) load(hash plumbing.Hash, size int, read func() (V, error)) (V, error) {
	if value, found := m.get(hash, size); found {
		return value, nil
	}
	value, err := read()
	if err == nil {
		m.put(hash, size, value)
	}
	return value, err
}
