package tree

import (
	"errors"
	"hash/maphash"
	"io/fs"
	"maps"
	"slices"
	"sync"
)

// Addressed is a Node that knows a digest of its content without reading it.
type Addressed interface {
	Address() []byte
}

type op uint8

const (
	opStat op = iota
	opRead
	opList
	opResolve
)

type question struct {
	name string
	op   op
}

type observation struct {
	question
	sum uint64
}

// Reads records what was asked of an FS and a checksum of each answer, misses
// included. A nil Reads records nothing.
type Reads struct {
	mu       sync.Mutex
	answers  map[question]uint64
	touched  map[string]bool
	filled   map[string]bool
	failure  error
	unsteady bool
}

// NewReads returns an empty record.
func NewReads() *Reads {
	return &Reads{answers: map[question]uint64{}, touched: map[string]bool{}, filled: map[string]bool{}}
}

// Recording returns a view of f that records its use in reads.
func (f *FS) Recording(reads *Reads) *FS {
	view := *f
	view.reads = reads
	return &view
}

func (r *Reads) note(op op, name string, sum uint64) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	asked := question{name, op}
	if earlier, ok := r.answers[asked]; ok && earlier != sum {
		r.unsteady = true
	}
	r.answers[asked] = sum
}

func (r *Reads) touch(name string, listed bool) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.touched[name] = r.touched[name] || listed
}

func (r *Reads) fill(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.filled[name] = true
}

func (r *Reads) failed(err error) error {
	if r == nil || err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrTooLarge) {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure == nil {
		r.failure = err
	}
	return err
}

// Failure is the first error of the storage itself. Tools take such errors for
// a missing file and carry on, so their output cannot be trusted after one.
func (r *Reads) Failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failure
}

// Touched returns every path that was looked at, symlinks and their targets
// included, and for each whether it was listed as a folder.
func (r *Reads) Touched() map[string]bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.touched)
}

// Filled returns the files that were read and had content.
func (r *Reads) Filled() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.filled))
}

// Footprint is what a render depends on, in a compact form.
type Footprint struct {
	observed []observation
	unsteady bool // a file changed between two reads
}

// Footprint returns what has been read so far.
func (r *Reads) Footprint() Footprint {
	r.mu.Lock()
	defer r.mu.Unlock()
	observed := make([]observation, 0, len(r.answers))
	for asked, sum := range r.answers {
		observed = append(observed, observation{asked, sum})
	}
	return Footprint{observed: observed, unsteady: r.unsteady}
}

// Holds reports whether f would give all the same answers.
func (p Footprint) Holds(f *FS) bool {
	for _, seen := range p.observed {
		if f.sum(seen.question) != seen.sum {
			return false
		}
	}
	return !p.unsteady
}

func (f *FS) sum(asked question) uint64 {
	if asked.op == opList {
		return sumOfListing(f.list(asked.name))
	}
	at, err := f.find(asked.name)
	if asked.op == opResolve {
		return sumOfPath(at, err)
	}
	if asked.op == opStat || err != nil {
		return sumOfType(at, err)
	}
	var content []byte
	if _, known := at.Node.(Addressed); !known || !at.Type().IsRegular() {
		content, err = f.read(at)
	}
	return sumOfFile(at, content, err)
}

var seed = maphash.MakeSeed()

func sumOfError(err error) uint64 { return ^maphash.String(seed, err.Error()) }

func sumOfType(at *place, err error) uint64 {
	if err != nil {
		return sumOfError(err)
	}
	return uint64(at.Type())
}

func sumOfPath(at *place, err error) uint64 {
	if err != nil {
		return sumOfError(err)
	}
	return maphash.String(seed, at.path)
}

func sumOfFile(at *place, content []byte, err error) uint64 {
	if err != nil {
		return sumOfError(err)
	}
	if known, ok := at.Node.(Addressed); ok {
		content = known.Address()
	}
	return maphash.Bytes(seed, content)
}

func sumOfListing(entries []Entry, err error) uint64 {
	if err != nil {
		return sumOfError(err)
	}
	var hash maphash.Hash
	hash.SetSeed(seed)
	for _, entry := range entries {
		maphash.WriteComparable(&hash, entry)
		_ = hash.WriteByte(0)
	}
	return hash.Sum64()
}
