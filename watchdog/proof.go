package watchdog

import (
	"context"
	"errors"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

// State is where a capability stands.
type State string

// The states.
const (
	Unproven State = "unproven" // there has been no proof, and no failure
	Proven   State = "proven"
	Failing  State = "failing" // there is evidence that it does not work
	Stale    State = "stale"   // the proof is too old, and nothing says why
	Idle     State = "idle"    // there has been nothing to prove it by
	Paused   State = "paused"  // its entity is stopped on purpose
)

// States returns them all.
func States() []State { return []State{Unproven, Proven, Failing, Stale, Idle, Paused} }

// Capability is the truth about one capability at one moment.
type Capability struct {
	configs.Capability
	Entity   string // empty for the host's own
	State    State
	Due      bool
	ProvenAt time.Time // zero: never
	Evidence string    // what that proof was
	Reason   string
	// Configured is nil until it has been looked into. It is a fact of its own, and has no say in the state.
	Configured *bool
}

// Observation is what is known of a capability from work that was done anyway.
type Observation struct {
	ProvenAt time.Time // zero: never
	Evidence string    // what the proof was
	Failure  error     // of the last try, if none has succeeded since
	Idle     string    // why no proof is due, if none is

	// voids says that the failure ends the proof before its time. One failed try does not.
	voids bool
}

type key struct{ entity, name string }

// proof is what is remembered of a capability.
type proof struct {
	key
	Observation
	declared configs.Capability
	spec     *configs.Entity // nil for the host's own
	source   string          // under which it was made; no other takes it over

	lost     bool      // and that has been reported
	dueSince time.Time // since it was declared, it was last not due, or rigd started
	examined bool
	lacks    error // what keeps it from being configured

	look      func() Observation
	outage    func() error
	probe     *configs.Probe
	revision  string             // of a check of the host
	stopProbe context.CancelFunc // nil unless a prover runs

	readAt   time.Time // when its outcome was last read from the shared store
	arriving bool      // its entity can move, and the proof that another host left has yet to be read
	unshared bool      // likewise, and its own has yet to be left
}

// age takes the larger of two clocks: the monotonic one stands still while the
// machine sleeps, and the wall clock can be set back.
func age(of, now time.Time) time.Duration { return max(now.Sub(of), now.Round(0).Sub(of)) }

// dated gives a stored time a monotonic reading. One that lies ahead by more than clocks differ has no known age, and becomes zero.
func dated(t, now time.Time) time.Time {
	const skew = 5 * time.Second
	if t.IsZero() || t.Sub(now) > skew {
		return time.Time{}
	}
	return now.Add(min(t.Sub(now), 0))
}

func (p *proof) fresh(now time.Time) bool {
	return !p.ProvenAt.IsZero() && age(p.ProvenAt, now) < p.declared.Within.Duration()
}

// observe returns what is known at now. Knowing that there is no work goes stale like any proof.
func (p *proof) observe(now time.Time) Observation {
	o := p.Observation
	if p.look != nil {
		o = p.look()
		o.ProvenAt = dated(o.ProvenAt, now)
	} else if age(p.readAt, now) >= p.declared.Within.Duration() {
		o.Idle = ""
	}
	if p.outage != nil {
		if err := p.outage(); err != nil {
			o.Failure, o.voids = err, true
		}
	}
	return o
}

// judge works the state out from the age of the proof, so that nothing has to stay alive for it to fall.
func (p *proof) judge(now time.Time, paused bool) Capability {
	seen := proof{Observation: p.observe(now), declared: p.declared}
	c := Capability{Capability: p.declared, Entity: p.entity, ProvenAt: seen.ProvenAt, Evidence: seen.Evidence, Due: !paused && seen.Idle == ""}
	ago := unit.Duration(age(seen.ProvenAt, now)) + " ago"
	switch {
	case paused:
		c.State, c.Reason = Paused, "its entity is stopped on purpose"
	case seen.fresh(now) && !seen.voids:
		if c.State, c.Reason = Proven, "proven "+ago; seen.Failure != nil {
			c.Reason += "; the last check failed: " + seen.Failure.Error()
		}
	case seen.Idle != "":
		c.State, c.Reason = Idle, seen.Idle
	case seen.Failure != nil:
		if c.State, c.Reason = Failing, seen.Failure.Error(); !seen.ProvenAt.IsZero() {
			c.Reason += "; last proven " + ago
		}
	case !seen.ProvenAt.IsZero():
		c.State, c.Reason = Stale, "last proven "+ago+", and a proof lasts "+p.declared.Within.String()
	default:
		c.State, c.Reason = Unproven, "never proven"
	}
	if p.examined || p.spec == nil {
		if c.Configured = new(p.lacks == nil); p.lacks != nil {
			c.Reason += "; not configured: " + p.lacks.Error()
		}
	}
	return c
}

// row is a proof as either store has it.
type row struct {
	key
	provenAt          time.Time
	lost              bool
	evidence, failure string
	source            string
}

const rowColumns = `entity, capability, proven_at, lost, evidence, failure, source`

func (r *row) columns() []any {
	return []any{&r.entity, &r.name, &r.provenAt, &r.lost, &r.evidence, &r.failure, &r.source}
}

func (p *proof) row() row {
	r := row{p.key, p.ProvenAt, p.lost, p.Evidence, "", p.source}
	if p.voids {
		r.failure = p.Failure.Error()
	}
	return r
}

func (r row) save() store.Statement {
	if r.entity == "" {
		return store.Statement{} // a new rigd proves the host afresh
	}
	return store.SQL(`INSERT OR REPLACE INTO proofs (`+rowColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?)`, r.columns()...)
}

// restore takes a stored proof up, with the age that it really has.
func (p *proof) restore(r row, now time.Time) {
	p.source = r.source
	if p.Observation, p.lost = (Observation{ProvenAt: dated(r.provenAt, now), Evidence: r.evidence}), r.lost; r.failure != "" {
		p.Failure, p.voids = errors.New(r.failure), true
	}
}

func (p *proof) event(ctx context.Context, what event.Type, state State, reason string) journal.Event {
	return journal.New(ctx, what, p.entity, struct {
		Capability string `json:"capability"`
		State      State  `json:"state"`
		Reason     string `json:"reason"`
	}{p.name, state, p.name + ": " + reason})
}
