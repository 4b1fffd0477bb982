package watchdog

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

// Schema returns the tables, which belong in the host store.
func Schema() store.Schema {
	return store.Schema{Name: "watchdog", Steps: []store.Step{{SQL: []string{
		`CREATE TABLE proofs (
			entity TEXT NOT NULL, capability TEXT NOT NULL, proven_at INTEGER, lost INTEGER NOT NULL,
			PRIMARY KEY (entity, capability)) STRICT`,
	}}}}
}

// Capability is the truth about one capability at one moment.
type Capability struct {
	Entity   string // empty for the host's own
	Name     string
	Within   time.Duration
	Probed   bool      // Rig proves it; otherwise the agent reports proof
	ProvenAt time.Time // zero: never
	Up       bool
	Due      bool
	Reason   string
}

type key struct{ entity, name string }

// proof is what is remembered of a capability.
type proof struct {
	key
	within   time.Duration
	provenAt time.Time
	lost     bool      // and that has been reported
	dueSince time.Time // since it was declared, its entity last stopped, or rigd started
	failure  string    // of the last probe

	look      func() Observation
	outage    func() error
	probe     *configs.Probe
	spec      *configs.Entity
	stopProbe context.CancelFunc // nil unless Rig proves it
}

// age takes the larger of two clocks: the monotonic one stands still while the
// machine sleeps, and the wall clock can be set back.
func (p *proof) age(now time.Time) time.Duration {
	return max(now.Sub(p.provenAt), now.Round(0).Sub(p.provenAt))
}

func (p *proof) up(now time.Time) bool { return !p.provenAt.IsZero() && p.age(now) < p.within }

func (p *proof) reason(now time.Time) string {
	reason := "never proven"
	switch {
	case p.up(now):
		reason = "proven " + unit.Duration(p.age(now)) + " ago"
	case !p.provenAt.IsZero():
		reason = "last proven " + unit.Duration(p.age(now)) + " ago, and a proof lasts " + unit.Duration(p.within)
	}
	if p.failure != "" {
		reason += "; the last check failed: " + p.failure
	}
	return reason
}

func (p *proof) save() store.Statement {
	if p.entity == "" {
		return store.Statement{} // a new rigd proves the host afresh
	}
	return store.SQL(`INSERT OR REPLACE INTO proofs VALUES (?, ?, ?, ?)`, p.entity, p.name, p.provenAt, p.lost)
}

// Capabilities holds the proofs of a host and its entities.
type Capabilities struct {
	recorder *journal.Recorder
	executor Executor
	paused   func(*configs.Entity) bool
	probers  sync.WaitGroup

	mu     sync.Mutex
	proofs map[key]*proof
}

// OpenCapabilities loads the stored proofs, with the ages that they really have.
// paused reports whether an entity is stopped on purpose.
func OpenCapabilities(ctx context.Context, s *store.Store, recorder *journal.Recorder, executor Executor, paused func(*configs.Entity) bool) (*Capabilities, error) {
	stored, err := store.Select(ctx, s, store.Current, store.SQL(`SELECT entity, capability, proven_at, lost FROM proofs`),
		func(p *proof) []any { return []any{&p.entity, &p.name, &p.provenAt, &p.lost} })
	c := &Capabilities{recorder: recorder, executor: executor, paused: paused, proofs: map[key]*proof{}}
	now := time.Now()
	for _, p := range stored {
		if p.provenAt.After(now) {
			p.provenAt = time.Time{} // the clock was set back, so its age is unknown
		} else if !p.provenAt.IsZero() {
			p.provenAt = now.Add(p.provenAt.Sub(now)) // gives it a monotonic reading
		}
		p.dueSince = now
		c.proofs[p.key] = &p
	}
	return c, err
}

// Prove records an agent's own proof of a capability.
func (c *Capabilities) Prove(ctx context.Context, entity, name string) error {
	c.mu.Lock()
	p := c.proofs[key{entity, name}]
	if p == nil {
		defer c.mu.Unlock()
		var declared []string
		for k := range c.proofs {
			if k.entity == entity {
				declared = append(declared, k.name)
			}
		}
		return fault.NotFound.Errorf("%s declares no capability %.80q; add it to the entity's capabilities%s", entity, name, ident.Suggest(name, declared))
	}
	if p.stopProbe != nil {
		c.mu.Unlock()
		return fault.Conflict.Errorf("%s is proven by its probe, which the agent's word cannot stand in for; remove the probe to report proof", name)
	}
	c.proven(ctx, p, time.Now())
	c.mu.Unlock()
	// The proof counts even if the disk is full. Losing it to a crash could only make the gauge fall early.
	_ = c.recorder.Save(ctx, journal.Entry{})
	return nil
}

// proven needs c.mu.
func (c *Capabilities) proven(ctx context.Context, p *proof, at time.Time) {
	var entry journal.Entry
	if p.lost || p.provenAt.IsZero() && p.entity != "" {
		entry.Events = []journal.Event{p.event(ctx, event.CapabilityProven, "proven")}
	}
	p.provenAt, p.lost, p.failure = at, false, ""
	if entry.Statements = []store.Statement{p.save()}; p.entity != "" || entry.Events != nil {
		c.recorder.Record(entry)
	}
}

func (p *proof) event(ctx context.Context, what event.Type, reason string) journal.Event {
	return journal.New(ctx, what, p.entity, struct {
		Capability string `json:"capability"`
		Reason     string `json:"reason"`
	}{p.name, p.name + ": " + reason})
}

func (c *Capabilities) due(p *proof) bool { return p.spec == nil || !c.paused(p.spec) }

// ReportLosses leaves an event for each capability that is due and has newly lapsed.
// The gauges do not depend on it.
func (c *Capabilities) ReportLosses(ctx context.Context, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.proofs {
		if !c.due(p) {
			p.dueSince = now
		}
		// One that has had no proof since it fell due gets one period to produce it.
		if p.lost || p.up(now) || !p.up(p.dueSince) && now.Sub(p.dueSince) < p.within {
			continue
		}
		p.lost = true
		c.recorder.Record(journal.Entry{Statements: []store.Statement{p.save()}, Events: []journal.Event{p.event(ctx, event.CapabilityLost, p.reason(now))}})
	}
}

// List returns every capability as it is at now, the host's own first.
func (c *Capabilities) List(now time.Time) []Capability {
	c.mu.Lock()
	defer c.mu.Unlock()
	var all []Capability
	for _, p := range c.proofs {
		if p.look != nil {
			p.provenAt = p.look().ProvenAt
		}
		k := Capability{p.entity, p.name, p.within, p.stopProbe != nil, p.provenAt, p.up(now), c.due(p), p.reason(now)}
		if p.outage != nil {
			if err := p.outage(); err != nil {
				k.Up, k.Reason = false, err.Error()
			}
		}
		all = append(all, k)
	}
	slices.SortFunc(all, func(a, b Capability) int { return cmp.Or(cmp.Compare(a.Entity, b.Entity), cmp.Compare(a.Name, b.Name)) })
	return all
}
