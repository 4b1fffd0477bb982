package watchdog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// Schema returns the table of proofs. The host store has those of its entities, and the shared one those that may have to follow a move.
func Schema() store.Schema {
	return store.Schema{Name: "watchdog", Steps: []store.Step{{SQL: []string{
		`CREATE TABLE proofs (
			entity TEXT NOT NULL, capability TEXT NOT NULL, proven_at INTEGER, lost INTEGER NOT NULL,
			PRIMARY KEY (entity, capability)) STRICT`,
	}}, {SQL: []string{
		`ALTER TABLE proofs ADD COLUMN evidence TEXT NOT NULL DEFAULT ''`,
		`ALTER TABLE proofs ADD COLUMN failure TEXT NOT NULL DEFAULT ''`,
		`ALTER TABLE proofs ADD COLUMN source TEXT NOT NULL DEFAULT ''`,
	}}}}
}

// Entities is what capabilities need of the supervisors.
type Entities interface {
	Executor
	// Paused reports whether an entity is stopped on purpose.
	Paused(entity string) bool
	// Equipped returns an error if a command or a secret that the capability takes is missing.
	Equipped(*configs.Entity, configs.Capability) error
}

// Capabilities holds the proofs of a host and its entities.
type Capabilities struct {
	recorder *journal.Recorder
	entities Entities
	probers  sync.WaitGroup
	// These wake [Capabilities.Examine] and [Capabilities.Follow].
	examine, follow chan struct{}

	mu     sync.Mutex
	proofs map[key]*proof
	every  time.Duration
}

// OpenCapabilities loads the proofs in the host store.
func OpenCapabilities(ctx context.Context, s *store.Store, recorder *journal.Recorder, entities Entities) (*Capabilities, error) {
	stored, err := store.Select(ctx, s, store.Current, store.SQL(`SELECT `+rowColumns+` FROM proofs`), (*row).columns)
	c := &Capabilities{recorder: recorder, entities: entities, proofs: map[key]*proof{}, examine: make(chan struct{}, 1), follow: make(chan struct{}, 1)}
	for _, r := range stored {
		c.proofs[r.key] = newProof(r.key)
		c.proofs[r.key].restore(r, time.Now())
	}
	return c, err
}

func newProof(k key) *proof { return &proof{key: k, dueSince: time.Now(), arriving: true} }

// Report records an agent's own word on a capability: a proof with its evidence, or else a failure, which ends the last proof at once.
func (c *Capabilities) Report(ctx context.Context, entity, name, evidence, failure string) error {
	c.mu.Lock()
	p, err := c.reportable(entity, name)
	if err == nil && failure != "" {
		c.update(ctx, p, Observation{ProvenAt: p.ProvenAt, Evidence: p.Evidence, Failure: errors.New("the agent says: " + failure), voids: true})
	} else if err == nil {
		c.update(ctx, p, Observation{ProvenAt: time.Now(), Evidence: cmp.Or(evidence, "the agent's word")})
	}
	c.mu.Unlock()
	if err == nil { // it counts even if the disk is full
		_ = c.recorder.Save(ctx, journal.Entry{})
	}
	return err
}

// reportable needs c.mu.
func (c *Capabilities) reportable(entity, name string) (*proof, error) {
	if p := c.proofs[key{entity, name}]; p != nil && p.declared.Source() != "agent" {
		return nil, fault.Conflict.Errorf("%s is proven by its %[2]s, which the agent's word cannot stand in for; remove the %[2]s to report proof", name, p.declared.Source())
	} else if p != nil {
		return p, nil
	}
	var declared []string
	for k := range c.proofs {
		if k.entity == entity {
			declared = append(declared, k.name)
		}
	}
	return nil, fault.NotFound.Errorf("%s declares no capability %.80q; add it to the entity's capabilities%s", entity, name, ident.Suggest(name, declared))
}

// update replaces what is known of a capability, and stores that if it should outlast rigd. It needs c.mu.
func (c *Capabilities) update(ctx context.Context, p *proof, o Observation) {
	before := p.row()
	p.Observation = o
	var entry journal.Entry
	if o.ProvenAt.After(before.provenAt) && !o.voids && p.fresh(time.Now()) && (p.lost || before.provenAt.IsZero() && p.entity != "") {
		p.lost, entry.Events = false, []journal.Event{p.event(ctx, event.CapabilityProven, Proven, "proven")}
	}
	c.save(p, before, entry)
}

// save needs c.mu.
func (c *Capabilities) save(p *proof, before row, entry journal.Entry) {
	after := p.row()
	if entry.Statements = []store.Statement{after.save()}; entry.Events != nil || after != before && p.entity != "" {
		c.recorder.Record(entry)
		p.unshared = true
	}
	if after.failure != before.failure {
		wake(c.follow) // or the proof that this ends could follow a move
	}
}

func (c *Capabilities) paused(p *proof) bool {
	return p.spec != nil && p.spec.Mode != configs.External && c.entities.Paused(p.entity)
}

// ReportChanges leaves an event for each capability that is due and has newly lapsed, and for one that is back without a new proof.
// The gauges do not depend on it.
func (c *Capabilities) ReportChanges(ctx context.Context, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.proofs {
		is, within, what := p.judge(now, c.paused(p)), p.declared.Within.Duration(), event.CapabilityLost
		if !is.Due {
			p.dueSince = now
		}
		// One that has had no proof since it fell due gets one period to produce it.
		excused := !p.voids && now.Sub(p.dueSince) < within && (is.ProvenAt.IsZero() || p.dueSince.Sub(is.ProvenAt) >= within)
		if p.lost && (is.State == Proven || is.State == Idle) {
			what = event.CapabilityProven
		} else if p.lost || !is.Due || is.State == Proven || excused {
			continue
		}
		before := p.row()
		p.lost = !p.lost
		c.save(p, before, journal.Entry{Events: []journal.Event{p.event(ctx, what, is.State, is.Reason)}})
	}
}

// List returns every capability as it is at now, the host's own first.
func (c *Capabilities) List(now time.Time) []Capability {
	c.mu.Lock()
	defer c.mu.Unlock()
	var all []Capability
	for _, p := range c.proofs {
		all = append(all, p.judge(now, c.paused(p)))
	}
	slices.SortFunc(all, func(a, b Capability) int { return cmp.Or(cmp.Compare(a.Entity, b.Entity), cmp.Compare(a.Name, b.Name)) })
	return all
}

func wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
