package entities

import (
	"strconv"
	"time"

	"github.com/rig/rig/entities/internal/lifecycle"
	"github.com/rig/rig/internal/proc"
)

// launchMargin is the least that must be left of a lease for a run to start under it.
const launchMargin = 500 * time.Millisecond

// Lease is this host's right to run one instance of a movable entity.
type Lease struct {
	Entity   string
	Instance int
	Epoch    int64 // new each time that the lease changes hands
	// Until is when, on the boot clock, the keeper kills the run unless the lease is renewed.
	// It is zero while this rigd has yet to renew it.
	Until    time.Duration
	Leaving  bool     // it is being given up: its run is stopped, and renewed until it has ended
	Standing Standing // as the last holder left it
}

// Standing is the part of an instance's state that travels with its lease.
type Standing struct {
	Stopped     bool   `json:"stopped,omitempty"`
	Quarantined bool   `json:"quarantined,omitempty"`
	Reason      string `json:"reason,omitempty"`
}

// resume returns the state in which an instance is taken up under a lease that is new to this host.
func (l Lease) resume(m lifecycle.Moment) lifecycle.State {
	s := lifecycle.State{Epoch: l.Epoch, Halted: l.Standing.Stopped, Why: l.Standing.Reason}
	if l.Standing.Quarantined && !s.Halted {
		s.Phase, s.OnTrial, s.Since, s.Due = lifecycle.Quarantined, true, m.Now, m.Now.Add(m.Policy.MaxCooldown.Duration())
	}
	return s
}

// under returns the plan for a lease. A run of another epoch is then a run of another plan, and is replaced.
func (p plan) under(l Lease) *plan {
	p.digest, p.epoch = p.digest+"/"+strconv.FormatInt(l.Epoch, 10), l.Epoch
	return &p
}

// Renew moves the deadlines of the leases' runs, and lets those start that waited for it.
func (h *Host) Renew(leases []Lease) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, l := range leases {
		for _, s := range h.supervisors[l.Entity] {
			if s.instance == l.Instance && s.plan.Load().epoch == l.Epoch && l.Until > 0 && s.until.Swap(int64(l.Until)) != int64(l.Until) {
				s.nudge()
			}
		}
	}
}

// renew passes the supervisor's deadline on to its keeper.
func (s *supervisor) renew() {
	if until := time.Duration(s.until.Load()); s.run != nil && until != s.run.until && s.run.Epoch() == s.plan.Load().epoch {
		s.run.until = until
		s.run.keeper.Renew(until)
	}
}

// unleased reports whether the instance needs a lease, and has too little of one left to start.
func (s *supervisor) unleased() bool {
	return s.plan.Load().epoch != 0 && time.Duration(s.until.Load())-proc.Uptime() < launchMargin
}

// Epoch returns that of the lease under which the run started, or zero for a pinned entity's.
func (r *Run) Epoch() int64 { return r.label.Epoch }

// Tenancy is how an instance stands on this host.
type Tenancy struct {
	Standing Standing
	Running  bool // it has a run, which may be stopping
}

// Tenancy reports on an instance, if it has a supervisor under this epoch. Without one it has no process here.
func (h *Host) Tenancy(entity string, instance int, epoch int64) (Tenancy, bool) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, s := range h.supervisors[entity] {
		if v := s.view(); s.instance == instance && s.plan.Load().epoch == epoch {
			t := Tenancy{Standing{Stopped: v.state.Halted, Quarantined: v.state.OnTrial}, v.run != nil}
			if v.state.Halted || v.state.OnTrial {
				t.Standing.Reason = v.state.Why
			}
			return t, true
		}
	}
	for _, job := range h.jobs { // one that is not settled would be fenced with the lease, and done again
		if job.slot == (slot{entity, instance}) && job.epoch == epoch {
			return Tenancy{Running: true}, true
		}
	}
	return Tenancy{}, false
}

// Pins reports whether the entity has a supervisor here that needs no lease, even one that is on its way out.
func (h *Host) Pins(entity string) bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, s := range h.supervisors[entity] {
		if s.plan.Load().epoch == 0 {
			return true
		}
	}
	return false
}
