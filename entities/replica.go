package entities

import (
	"slices"

	"github.com/rig/rig/entities/internal/lifecycle"
	"github.com/rig/rig/internal/ident"
)

// RunsReplica reports whether the host's rqlited is up, and was started under this revision.
func (h *Host) RunsReplica(revision string) bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return slices.ContainsFunc(h.supervisors[ident.Replica], func(s *supervisor) bool {
		v := s.view()
		return v.state.Phase == lifecycle.Running && v.run.label.Digest == revision
	})
}

// HoldReplica kills the host's rqlited, with no time to save anything, and keeps it down until it is called with no reason.
func (h *Host) HoldReplica(why string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.replicaHold = why
	if s := h.find(slot{ident.Replica, 0}); s != nil && !s.leaving && h.replica != nil {
		s.replan(h.replicaPlan())
	}
}

// ReplicaIsHeld reports whether [Host.HoldReplica] has taken effect, so that no rqlited is left.
func (h *Host) ReplicaIsHeld() bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	nodes := h.supervisors[ident.Replica]
	return h.replicaHold != "" && len(nodes) == 1 && nodes[0].view().state.Phase == lifecycle.Waiting
}

// replicaPlan needs h.mu, and a replica.
func (h *Host) replicaPlan() *plan {
	p := *h.replica
	if p.hold = h.replicaHold; p.hold != "" {
		p.spec.StopGrace = 0
	}
	return &p
}
