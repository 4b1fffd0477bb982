// Package loom is the memory store of entities and of the spaces that they share.
//
// What always holds:
//   - Every budget holds after every write. The eviction that makes room is part of the
//     write's own batch and is worked out in SQL, so it is exact however many writers race.
//   - Pinned entries are never evicted, a write is never evicted by itself, and every
//     eviction is counted and leaves an event.
//   - A memory's text never changes. A correction is a new memory that supersedes it.
//   - What cites a private memory is private, and what cites a forgotten one is gone.
//   - No write waits for a model, and no read fails for want of one.
package loom

import (
	"context"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/model"
	"github.com/rig/rig/internal/store"
)

// Directory tells Loom who has a memory, and on what terms. Wherever Loom
// takes an entity, "space:NAME" may stand in for one.
type Directory interface {
	// Memory returns an error that can be shown to the caller if there is no such entity.
	Memory(entity string) (configs.Memory, error)
	// Spaces returns those that an entity may read.
	Spaces(entity string) []string
	// Secrets returns the values that an entity's spec declares as secret.
	Secrets(entity string) []string
	Loom() configs.Loom
}

// Loom reads and writes memories on behalf of callers, under their grants.
type Loom struct {
	store     *store.Store
	directory Directory
	now       func() time.Time

	uses      uses
	meanings  meanings
	breakers  model.Breakers
	stumble   stumble
	turn      turn
	importing chan struct{} // has a value for each import under way
	crowded   crowded
}

// New returns a Loom on a store that has been migrated to [Schema].
func New(s *store.Store, directory Directory, now func() time.Time) *Loom {
	return &Loom{
		store: s, directory: directory, now: now,
		turn: turn{busy: make(chan struct{}, 1)}, importing: make(chan struct{}, maxImports),
	}
}

// require returns an error unless the caller may read or write an entity's memory.
func require(caller grant.Holder, verb grant.Verb, entity string) error {
	switch space, isSpace := strings.CutPrefix(entity, ident.Space); {
	case isSpace && verb == grant.MemoryRead:
		return caller.Require(grant.SpaceRead, space)
	case isSpace:
		return caller.Require(grant.SpaceWrite, space)
	}
	return caller.Require(verb, entity)
}

// requireFor is [require] for one memory, which may be private.
func requireFor(caller grant.Holder, verb grant.Verb, entity string, private bool) error {
	if err := require(caller, verb, entity); err != nil || !private {
		return err
	}
	return caller.Require(grant.MemoryPrivate, entity)
}

// budgets returns an entity's budgets, if the caller may apply verb to its memory.
func (l *Loom) budgets(caller grant.Holder, verb grant.Verb, entity string) (configs.Memory, error) {
	if err := require(caller, verb, entity); err != nil {
		return configs.Memory{}, err
	}
	return l.directory.Memory(entity)
}

// find returns a memory on which the caller may use verb.
func (l *Loom) find(ctx context.Context, caller grant.Holder, verb grant.Verb, id string) (Memory, error) {
	m, found, err := l.first(ctx, store.SQL(`id = ? AND state != 'evicted'`, id))
	if err != nil {
		return Memory{}, err
	} else if !found {
		return Memory{}, noMemory(id)
	}
	if err := requireFor(caller, verb, m.Entity, m.Private); err != nil {
		return Memory{}, err
	}
	return m, nil
}

func (l *Loom) first(ctx context.Context, where store.Statement) (Memory, bool, error) {
	return store.First(ctx, l.store, store.Current, store.SQL(`SELECT `+memoryColumns+` FROM memories WHERE`).Join(where).Append(`LIMIT 1`), (*Memory).columns)
}

func noMemory(id string) error {
	return fault.NotFound.Errorf("there is no memory %.40q; it may have been forgotten or evicted", id)
}

func (l *Loom) models(models configs.Models) model.List {
	return model.List{Models: models, Breakers: &l.breakers}
}
