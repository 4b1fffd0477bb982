// Package roster answers who exists and what each may do, from the fleet's specs
// and the tokens that people hold.
package roster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// saveSeenEvery bounds the writes that a busy external entity causes, and so what a crash forgets.
const saveSeenEvery = 10 * time.Second

// Schema returns the tables, which belong in the host store.
func Schema() store.Schema {
	return store.Schema{Name: "roster", Steps: []store.Step{{SQL: []string{
		`CREATE TABLE sightings (entity TEXT PRIMARY KEY, at INTEGER NOT NULL) STRICT`,
	}}}}
}

// Roster is safe for concurrent use.
type Roster struct {
	people   func() []string
	recorder *journal.Recorder
	current  atomic.Pointer[edition]

	mu   sync.Mutex
	seen map[string]sighting
}

type edition struct {
	config   *configs.Config
	entities []configs.Entity
	members  map[string]member
	loom     configs.Loom
	sealed   []string
}

type member struct {
	spec   *configs.Entity
	grants []grant.Grant
}

type sighting struct {
	entity    string
	at, saved time.Time
}

// Open returns a roster that has no entities yet. people lists those who have an inbox.
func Open(ctx context.Context, c *configs.Config, people func() []string, host *store.Store, recorder *journal.Recorder) (*Roster, error) {
	r := &Roster{people: people, recorder: recorder, seen: map[string]sighting{}}
	r.Set(c, nil, c.Loom)
	stored, err := store.Select(ctx, host, store.Current, store.SQL(`SELECT entity, at FROM sightings`),
		func(s *sighting) []any { return []any{&s.entity, &s.at} })
	for _, s := range stored {
		r.seen[s.entity] = s
	}
	return r, err
}

// Set puts the host's configuration in force, with the specs of every entity in the fleet, and its settings of Loom.
func (r *Roster) Set(c *configs.Config, entities []configs.Entity, loom configs.Loom) {
	self := configs.DefaultEntity()
	self.Name, self.Memory.Episodic.MaxCount, self.Memory.Consolidate = ident.SelfCheck(c.Host), 8, nil
	members := map[string]member{self.Name: {spec: &self}}
	for i := range entities {
		m := member{spec: &entities[i]}
		for _, text := range m.spec.Grants {
			grants, _ := grant.Parse(text) // checked with the configuration
			m.grants = append(m.grants, grants...)
		}
		members[m.spec.Name] = m
	}
	r.current.Store(&edition{c, entities, members, loom, seal(string(c.DataDir), entities)})
}

// Config returns the configuration in force.
func (r *Roster) Config() *configs.Config { return r.current.Load().config }

// Entities returns every entity of the fleet, by name. They must not be changed.
func (r *Roster) Entities() []configs.Entity { return r.current.Load().entities }

// Spec returns an entity's spec.
func (r *Roster) Spec(entity string) (configs.Entity, error) {
	members := r.current.Load().members
	if m, ok := members[entity]; ok {
		return *m.spec, nil
	}
	return configs.Entity{}, fault.NotFound.Errorf("there is no entity %.80q%s", entity, ident.Suggest(entity, slices.Collect(maps.Keys(members))))
}

// People returns the names of those who have an inbox and are no entity.
func (r *Roster) People() []string { return r.people() }

// Inbox returns the limits of an entity's or a person's inbox.
func (r *Roster) Inbox(name string) (configs.Inbox, error) {
	members := r.current.Load().members
	if m, ok := members[name]; ok {
		return m.spec.Inbox, nil
	}
	people := r.people()
	if slices.Contains(people, name) {
		return configs.DefaultEntity().Inbox, nil
	}
	return configs.Inbox{}, fault.NotFound.Errorf("there is no entity, owner or operator %.80q%s",
		name, ident.Suggest(name, slices.AppendSeq(people, maps.Keys(members))))
}

// Holder returns the standing that a token for this name and role has now.
func (r *Roster) Holder(name string, role grant.Role) (grant.Holder, error) {
	m, declared := r.current.Load().members[name]
	switch {
	case role == grant.Entity && !declared:
		return grant.Holder{}, fault.Unauthenticated.Errorf("this token is for %s, which is no longer declared", name)
	case role == grant.Entity:
		return grant.Holder{Name: name, Role: role, Grants: m.grants, Sealed: r.Sealed()}, nil
	case declared: // the person would get the entity's inbox and private memory
		return grant.Holder{}, fault.Unauthenticated.Errorf("this token is for a person named %s, and an entity has that name; "+
			"rename the entity, or use a token under another name", name)
	}
	return grant.Holder{Name: name, Role: role, Grants: role.Grants(), Sealed: r.Sealed()}, nil
}

// Saw notes a call from an entity, if it is external.
func (r *Roster) Saw(entity string, now time.Time) {
	if m, ok := r.current.Load().members[entity]; !ok || m.spec.Mode != configs.External {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s := sighting{entity, now, r.seen[entity].saved}
	if now.Sub(s.saved) >= saveSeenEvery {
		s.saved = now
		r.save(s)
	}
	r.seen[entity] = s
}

// SaveSightings stores the sightings that were held back.
func (r *Roster) SaveSightings() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.seen {
		if !s.saved.IsZero() && s.at.After(s.saved) {
			r.save(s)
		}
	}
}

func (r *Roster) save(s sighting) {
	r.recorder.Record(journal.Entry{Statements: []store.Statement{store.SQL(`INSERT OR REPLACE INTO sightings VALUES (?, ?)`, s.entity, s.at)}})
}

// LastSeen returns when an external entity last called, or the zero time.
func (r *Roster) LastSeen(entity string) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen[entity].at
}
