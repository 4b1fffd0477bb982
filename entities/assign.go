package entities

import (
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities/internal/lifecycle"
	"github.com/rig/rig/entities/internal/wire"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/ident"
)

// Assignment is what a host is to run.
type Assignment struct {
	Specs  []configs.Entity // every instance of a pinned one runs, and those of a movable one that are leased
	Leases []Lease
	Halts  halt.Orders
	// Private is hidden from sandboxes.
	Private configs.Private
	// Replica is the host's own rqlited, or nil. It is restarted when ReplicaRevision changes,
	// and for no other change of its spec.
	Replica         *configs.Entity
	ReplicaRevision string
}

// Apply brings the supervisors in line with an assignment. An instance is restarted only
// if what it executes has changed; every other setting takes effect in place.
func (h *Host) Apply(a Assignment) { h.apply(a, nil) }

func (h *Host) apply(a Assignment, inherited map[slot]inheritance) {
	defer h.Renew(a.Leases)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closing {
		return
	}
	h.sandboxes.private.Store(&a.Private)
	leases, wanted := map[slot]Lease{}, map[slot]bool{}
	for _, l := range a.Leases {
		leases[slot{l.Entity, l.Instance}] = l
	}
	for _, p := range h.plans(a) {
		// An entity that was stopped stays stopped when it is given more instances.
		name := p.spec.Name
		halted := ident.IsSelfCheck(name) || wasHalted(inherited, name) || len(h.supervisors[name]) > 0 && h.allHalted(name)
		for i := range p.spec.Instances {
			at := slot{name, i}
			past, known := inherited[at]
			if l, leased := leases[at]; !p.spec.Movable() {
				past.state.Halted, past.state.Epoch = past.state.Halted || halted && !known, 0
				wanted[at] = true
				h.want(at, p, past)
			} else if leased && !l.Leaving {
				if past.state.Epoch != l.Epoch {
					past.state = l.resume(lifecycle.Moment{Now: time.Now(), Policy: p.spec.Restart})
				}
				wanted[at] = true
				h.want(at, p.under(l), past)
			}
		}
	}
	for at, past := range inherited {
		if !wanted[at] {
			h.add(newSupervisor(h, at, past.lastPlan(at), past).remove(leases[at]))
		}
	}
	for _, s := range h.all() {
		if !wanted[s.slot] && !s.leaving {
			s.remove(leases[s.slot])
		}
	}
}

// want gives a slot its plan, under a new supervisor if it has none for that epoch. It needs h.mu.
func (h *Host) want(at slot, p *plan, past inheritance) {
	s := h.find(at)
	if s != nil && !s.leaving && s.plan.Load().epoch == p.epoch {
		s.replan(p)
		return
	}
	if s != nil && !s.leaving {
		s.remove(Lease{})
	}
	h.add(newSupervisor(h, at, p, past))
}

func (h *Host) plans(a Assignment) (plans []*plan) {
	for _, spec := range append(slices.Clone(a.Specs), h.canary()) {
		p := &plan{spec: spec, digest: h.digest(spec) + h.sandboxes.digestOf(spec.Process)}
		if order, halted := a.Halts.Of(spec.Name); halted && !ident.IsSelfCheck(spec.Name) {
			p.hold = order.String()
		}
		plans = append(plans, p)
	}
	if h.replica = nil; a.Replica != nil {
		h.replica = &plan{spec: *a.Replica, digest: a.ReplicaRevision}
		plans = append(plans, h.replicaPlan())
	}
	return plans
}

// canary is the entity by which the host proves that it can supervise.
func (h *Host) canary() configs.Entity {
	spec := configs.DefaultEntity()
	spec.Name, spec.Process = ident.SelfCheck(h.opts.Host), configs.Process{Command: []string{h.opts.Keeper, wire.Canary}, Dir: "/"}
	spec.StopGrace, spec.Logs.MaxBytes, spec.Wedge = 0, 16<<10, configs.Wedge{}
	return spec
}
