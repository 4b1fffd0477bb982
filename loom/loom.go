// Package loom is the memory store: three tiers for each entity, each within a
// budget of bytes, entries and age.
//
// What always holds: a tier is within its budget after every write. The eviction
// that makes room is part of the write's own batch and is worked out in SQL, so
// it is exact however many writers race. Pinned entries are never evicted, a
// write is never evicted by itself, and every eviction is counted and leaves an event.
package loom

import (
	"context"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
)

// Tier is a kind of memory.
type Tier string

// The tiers.
const (
	Working  Tier = "working"  // small and keyed; what it evicts becomes episodic
	Episodic Tier = "episodic" // what happened
	Semantic Tier = "semantic" // what is known
)

func tiers() []Tier { return []Tier{Working, Episodic, Semantic} }

func (t Tier) check() error {
	if t != Working && t != Episodic && t != Semantic {
		return fault.Invalid.Errorf("%.40q is not a tier; use working, episodic or semantic", t)
	}
	return nil
}

func (t Tier) budget(m configs.Memory) configs.Budget {
	switch t {
	case Working:
		return m.Working
	case Semantic:
		return m.Semantic
	default:
		return m.Episodic
	}
}

// Draft is a memory as its writer gives it.
type Draft struct {
	Entity       string
	Tier         Tier
	Text         string
	Key          string // in the working and semantic tiers, a write replaces the entry with its key
	Author       string // only a label
	Conversation string
	At           time.Time // when it happened
	Tags         []string
	Pinned       bool
	Private      bool // for the entity and the owner alone
}

// Memory is a stored entry.
type Memory struct {
	Draft
	ID        string
	Actor     string // who really wrote it
	Run       string
	CreatedAt time.Time
}

// Specs tells Loom which entities exist.
type Specs interface {
	// Spec returns an error that can be shown to the caller if there is no such entity.
	Spec(entity string) (configs.Entity, error)
}

// Loom reads and writes memories on behalf of callers, under their grants.
type Loom struct {
	store *store.Store
	specs Specs
	now   func() time.Time
}

// New returns a Loom on a store that has been migrated to [Schema].
func New(s *store.Store, specs Specs, now func() time.Time) *Loom { return &Loom{s, specs, now} }

// budgets returns an entity's budgets, if the caller may apply verb to its memory.
func (l *Loom) budgets(caller grant.Holder, verb grant.Verb, entity string) (configs.Memory, error) {
	if err := caller.Require(verb, entity); err != nil {
		return configs.Memory{}, err
	}
	spec, err := l.specs.Spec(entity)
	return spec.Memory, err
}

const memoryColumns = `id, entity, tier, text, key, author, conversation, at, tags, pinned, private, actor, run, created_at`

func (m *Memory) columns() []any {
	return []any{
		&m.ID, &m.Entity, &m.Tier, &m.Text, &m.Key, &m.Author, &m.Conversation, &m.At, store.JSON(&m.Tags),
		&m.Pinned, &m.Private, &m.Actor, &m.Run, &m.CreatedAt,
	}
}

// find returns a memory on which the caller may use verb.
func (l *Loom) find(ctx context.Context, caller grant.Holder, verb grant.Verb, id string) (Memory, error) {
	m, found, err := store.First(ctx, l.store, store.Current, store.SQL(`SELECT `+memoryColumns+` FROM memories WHERE id = ?`, id), (*Memory).columns)
	if err != nil {
		return Memory{}, err
	}
	if !found {
		return Memory{}, noMemory(id)
	}
	if err := caller.Require(verb, m.Entity); err != nil {
		return Memory{}, err
	}
	if m.Private {
		if err := caller.Require(grant.MemoryPrivate, m.Entity); err != nil {
			return Memory{}, err
		}
	}
	return m, nil
}

func noMemory(id string) error {
	return fault.NotFound.Errorf("there is no memory %.40q; it may have been replaced, forgotten or evicted", id)
}
