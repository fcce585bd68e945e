// Package store reads and writes an app's record, and settles which process may write the app.
//
// That process is the app's holder. Others ask things of it through the record: a pause, a sync, or the app itself.
// This package writes no object but records and Leases, and never decides what to sync.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/clustercache"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/engine/internal/kinds"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/engine/internal/timeline"
	"github.com/reconsole/reconsole/internal/fault"
)

// saveAttempts bounds how often an edit is repeated because another process has written the record first.
const saveAttempts = 10

// ErrUnchanged ends an edit of the record without a write.
var ErrUnchanged = errors.New("the record needs no change")

// Stored is the record as it was last seen.
type Stored struct {
	// Record is record.None if there is none, or none that can be used.
	Record *record.Record
	// Exists says that the record's ConfigMap does, usable or not.
	Exists bool
	// Problem says why the record cannot be read or used. It stops all writes.
	Problem *fault.Error
	// Lost is set once a record that this process has seen is deleted, and until a person has synced the app again.
	Lost bool
}

// Defined is how this process has an app defined.
type Defined struct {
	Definition *definition.App
	Parent     *api.AppID
	// Target says that the app stems from this process's command line.
	Target bool
	// AutoSync says that this process writes the app unasked, and so keeps holding it between syncs.
	AutoSync bool
}

// Local is what the store must know of the app in this process.
type Local interface {
	Defined() Defined
	// RecordChanged is given each new version, in order.
	RecordChanged(Stored)
	// Obeys reports whether no automatic sync is running that was planned before the record had this serial.
	Obeys(serial int) bool
	// Instructed is called after this process has stored something that the holder must obey.
	Instructed()
}

// Store is one app's record.
type Store struct {
	app     api.AppID
	key     cluster.Key
	cache   *clustercache.Cache
	leases  *Leases
	local   Local
	journal *timeline.Journal

	current atomic.Pointer[Stored]
	// mu is held through each read and write of the record, so that versions are taken in in order.
	mu     sync.Mutex
	object *cluster.Object
	// existed says that the last read which succeeded found a record.
	existed bool
}

// New makes the store of an app, without any request.
func New(app api.AppID, cache *clustercache.Cache, leases *Leases, local Local, journal *timeline.Journal) *Store {
	s := &Store{app: app, key: api.RecordKey(app), cache: cache, leases: leases, local: local, journal: journal}
	s.current.Store(&Stored{Record: record.None})
	return s
}

// Record is the last version that was seen.
func (s *Store) Record() *record.Record { return s.current.Load().Record }

// Held reports whether this process is the app's holder.
func (s *Store) Held() bool { return s.leases.IsOwn(s.Record().Holder) }

// Load takes the record from the cluster cache.
func (s *Store) Load(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	object, err := s.cache.Observer.Get(ctx, kinds.ConfigMap, s.key)
	if ctx.Err() == nil {
		s.take(object, err)
	}
}

// take acts on the answer to a read. The caller holds mu.
func (s *Store) take(object *cluster.Object, err error) {
	next := *s.current.Load()
	if err != nil {
		// The last known inventory and holds stay on show.
		problem := diagnose.API(err, fault.Observe, s.key, kinds.ConfigMap.Plural)
		if s.object = nil; next.Problem == nil || *next.Problem != *problem {
			next.Problem, next.Exists = problem, false
			s.publish(next)
		}
		return
	}
	if object == s.object && (object != nil || next.Problem == nil) {
		return
	}
	next.Exists = object != nil
	next.Record, next.Problem = s.decode(object)
	switch {
	case object == nil && s.existed:
		next.Lost = true
	case next.Record.LastAttempted != "" && !next.Record.NeedsSync:
		next.Lost = false
	}
	s.object, s.existed = object, next.Exists
	s.journal.Follow(next.Record)
	s.publish(next)
}

func (s *Store) publish(next Stored) {
	s.current.Store(&next)
	s.local.RecordChanged(next)
}

func (s *Store) decode(object *cluster.Object) (*record.Record, *fault.Error) {
	if object == nil {
		return record.None, nil
	}
	decoded, err := record.Decode(object.JSON)
	if err != nil {
		remedy := "Restore it from a backup, or delete it and sync again; its pause, rules and inventory are then lost."
		if errors.Is(err, record.ErrNewerFormat) {
			remedy = "Upgrade reconsole."
		}
		return record.None, fault.New(fault.Observe, fault.Other, remedy, "the record %s cannot be used: %v", s.key, err)
	}
	// Two folders with the same name must not share a record, or each would prune the other's objects.
	if ours, theirs := s.local.Defined(), decoded.Definition; ours.Target && ours.Definition.Bare && theirs != nil && !ours.Definition.SameSource(theirs) {
		return record.None, fault.New(fault.Observe, fault.Other, "Give this one a name of its own with --name.",
			"the app %s already exists, with the source %s", s.app, theirs.SourceName())
	}
	return decoded, nil
}

// Edit is a change of the record. exists is false if r is a new one. It is called again if another process wrote first.
type Edit func(r *record.Record, exists bool) error

// Edit changes the record by compare-and-swap, and makes it if there is none.
func (s *Store) Edit(ctx context.Context, edit Edit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	object, err := s.cache.Observer.Get(ctx, kinds.ConfigMap, s.key)
	for attempt := 1; ; attempt++ {
		if s.take(object, err); ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err = s.save(ctx, edit); errors.Is(err, ErrUnchanged) {
			return nil
		}
		if lostRace := diagnose.Outdated(err) || diagnose.NotFoundItself(err); !lostRace || attempt == saveAttempts {
			return s.explain(err)
		}
		object, err = s.cache.Observer.Reread(ctx, kinds.ConfigMap, s.key)
	}
}

func (s *Store) save(ctx context.Context, edit Edit) error {
	stored := s.current.Load()
	if stored.Problem != nil {
		return stored.Problem
	}
	edited, version := &record.Record{Inventory: map[cluster.Key]record.Item{}, NeedsSync: stored.Lost}, ""
	if s.object != nil {
		edited, version = stored.Record.Clone(), s.object.ResourceVersion
	}
	ours := s.local.Defined()
	if err := edit(edited, s.object != nil); err != nil {
		return err
	}
	// The stored definition is the holder's. Someone who only pauses the app may have named it without --auto.
	if edited.Definition == nil || (ours.Target && s.leases.IsOwn(edited.Holder)) {
		if edited.Definition, edited.Parent = ours.Definition.Stored(), ""; ours.Parent != nil {
			edited.Parent = ours.Parent.String()
		}
	}
	_, unsaved := s.journal.Entries()
	edited.Journal = record.Bounded(edited.Journal, unsaved...)
	body, err := edited.Encode(s.key, version)
	if err != nil {
		return err
	}
	var saved *cluster.Object
	if options := (cluster.WriteOptions{Manager: api.FieldManager}); version == "" {
		saved, err = s.cache.Client.Create(ctx, kinds.ConfigMap, s.app.Namespace, body, options)
	} else {
		saved, err = s.cache.Client.Update(ctx, kinds.ConfigMap, s.key, body, options)
	}
	if err != nil {
		return err
	}
	s.cache.Observer.Wrote(kinds.ConfigMap, saved)
	s.take(saved, nil)
	s.journal.Saved(unsaved)
	return nil
}

// SaveJournal writes the timeline's unsaved entries, but makes no record for them.
func (s *Store) SaveJournal(ctx context.Context) {
	// The entries are also in Events, and the next write carries them if this one fails.
	_ = s.Edit(ctx, func(_ *record.Record, exists bool) error {
		if !exists {
			return ErrUnchanged
		}
		return nil
	})
}

// Delete deletes the record.
func (s *Store) Delete(ctx context.Context) error {
	stored, err := s.cache.Observer.Reread(ctx, kinds.ConfigMap, s.key)
	if stored != nil {
		err = s.cache.Delete(ctx, ctx, clustercache.Deletion{Type: kinds.ConfigMap, Object: stored})
	}
	return s.explain(err)
}

func (s *Store) explain(err error) error {
	var status apierrors.APIStatus
	switch {
	case apierrors.IsNotFound(err):
		return diagnose.MissingNamespace(s.app.Namespace)
	case errors.As(err, &status) || diagnose.Transient(err):
		return diagnose.API(fmt.Errorf("saving the app's record: %w", err), fault.Apply, s.key, kinds.ConfigMap.Plural)
	}
	return err
}
