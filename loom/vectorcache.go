package loom

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom/internal/vectors"
)

const (
	// maxCached bounds the bytes of vectors that a host holds. The entities that searched longest ago give way.
	maxCached = 256 << 20
	cacheIdle = 30 * time.Minute
	loadStep  = 2000
)

// meanings is what a host holds for searches by meaning.
type meanings struct {
	mu       sync.Mutex
	cached   map[string]*cachedVectors // by entity
	failed   error                     // the endpoint's last failure
	failedAt time.Time
}

// cachedVectors are an entity's, by seq. They only grow, so a search may read them without the lock. Those of
// memories that have gone are dropped when there are many; until then a search finds that they lead nowhere.
type cachedVectors struct {
	generation int64
	loading    chan struct{} // has a value while somebody loads
	entries    []vectors.Entry
	reached    int64 // every vector up to this seq has been loaded
	cut        bool  // the oldest had no room
	bytes      int   // like used, it is guarded by meanings.mu
	used       time.Time
}

func (m *meanings) fail(err error, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failed, m.failedAt = err, now
}

// failure returns what the endpoint has just failed with, or nil.
func (m *meanings) failure(now time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now.Sub(m.failedAt) >= embedRest {
		return nil
	}
	return m.failed
}

func (m *meanings) of(entity string, generation int64, now time.Time) *cachedVectors {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cached == nil {
		m.cached = map[string]*cachedVectors{}
	}
	if c := m.cached[entity]; c == nil || c.generation != generation {
		m.cached[entity] = &cachedVectors{generation: generation, loading: make(chan struct{}, 1)}
	}
	m.cached[entity].used = now
	return m.cached[entity]
}

// trim drops the entities that are idle, and then others until the rest fit.
func (m *meanings) trim(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	bytes := 0
	for _, entity := range slices.SortedFunc(maps.Keys(m.cached), func(a, b string) int { return m.cached[b].used.Compare(m.cached[a].used) }) {
		if bytes += m.cached[entity].bytes; bytes > maxCached || now.Sub(m.cached[entity].used) > cacheIdle {
			delete(m.cached, entity)
		}
	}
}

func (m *meanings) drop(entity string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.cached, entity)
}

// vectorsOf returns an entity's vectors, and whether the oldest are missing. If they take
// too long to load it returns an error, and the next search goes on from there.
func (l *Loom) vectorsOf(ctx context.Context, entity string, e embedder) ([]vectors.Entry, bool, error) {
	c := l.meanings.of(entity, e.generation, l.now())
	patience, cancel := context.WithTimeout(ctx, loadWait)
	defer cancel()
	loading := errors.New("this host is still loading the vectors of " + entity)
	select {
	case c.loading <- struct{}{}:
		defer func() { <-c.loading }()
	case <-patience.Done():
		return nil, false, loading
	}
	for c.reached < e.reached {
		if err := l.loadVectors(ctx, c, entity, e); err != nil {
			return nil, false, err
		} else if c.reached < e.reached && patience.Err() != nil {
			return nil, false, loading
		}
	}
	return c.entries, c.cut, nil
}

func (l *Loom) loadVectors(ctx context.Context, c *cachedVectors, entity string, e embedder) error {
	type row struct {
		seq, held int64
		vector    string
	}
	rows, err := store.Select(ctx, l.store, store.Current, store.SQL(`SELECT seq, (SELECT sum(count) FROM memory_usage WHERE entity = ?), vector
		FROM memory_vectors WHERE entity = ? AND generation = ? AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?`, entity, entity, e.generation, c.reached, e.reached, loadStep),
		func(r *row) []any { return []any{&r.seq, &r.held, &r.vector} })
	switch {
	case err != nil:
		return err
	case len(rows) > 0 && int64(len(c.entries)) > rows[0].held*5/4+blended:
		c.entries, c.reached, c.cut = nil, 0, false
		return nil
	}
	for _, r := range rows {
		c.entries, c.reached = append(c.entries, vectors.Entry{Seq: r.seq, Vector: vectors.Parse(r.vector)}), r.seq
	}
	if len(rows) < loadStep {
		c.reached = e.reached
	}
	if vectors.Bytes(c.entries) > maxCached {
		c.entries, c.cut = slices.Clone(c.entries[len(c.entries)/4:]), true
	}
	l.meanings.mu.Lock()
	c.bytes = vectors.Bytes(c.entries)
	l.meanings.mu.Unlock()
	l.meanings.trim(l.now())
	return nil
}
