package loom

import (
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/internal/store"
)

// The statements that evict are most of the cost of a write on rqlite, which compiles each anew on every
// node, even when they find nothing to do. So a write first only guards that they would not.
const (
	roomy = "roomy" // that guard
	// crowdedFor is how long an entity's writes go straight to evicting once it has failed.
	crowdedFor = time.Hour
)

// crowded holds when each entity last had something to evict. The zero value is ready to use.
type crowded struct {
	mu sync.Mutex
	at map[string]time.Time
}

func (c *crowded) note(entity string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.at == nil {
		c.at = map[string]time.Time{}
	}
	c.at[entity] = time.Now()
}

func (c *crowded) has(entity string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.at[entity]) < crowdedFor
}

// nothingToEvict guards that [room.evict] would leave all as it is.
func (r room) nothingToEvict(from []Shelf) store.Statement {
	holds := store.SQL(`1`)
	for _, s := range r.reach(from) {
		b := s.budget(r.budgets)
		holds = holds.Append(`AND NOT EXISTS (SELECT 1 FROM (`).Join(r.owed(s, b)).Append(`) WHERE bytes > 0 OR count > 0)`)
		if b.MaxAge > 0 {
			holds = holds.Append(`AND NOT EXISTS (`).Join(r.expired(s, b)).Append(`)`)
		}
	}
	for _, t := range r.totals() {
		holds = holds.Append(`AND`).Join(t.excess("bytes")).Append(`<= 0`)
	}
	return store.GuardThat(roomy, holds)
}

// reach returns some shelves and those that they evict into, in the order of eviction.
func (r room) reach(from []Shelf) (touched []Shelf) {
	for _, s := range shelves() {
		if slices.Contains(from, s) {
			from, touched = append(from, s.next(r.budgets)), append(touched, s)
		}
	}
	return touched
}
