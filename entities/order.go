package entities

import (
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities/internal/lifecycle"
)

const (
	// settleTime is how long a run without a probe must last to count as up.
	settleTime = 300 * time.Millisecond
	// orderPoll is how often a waiting instance looks at the entities that it starts after.
	orderPoll = 100 * time.Millisecond
)

// waitingFor returns the first entity in the spec's "after" that is not up, or "".
func (h *Host) waitingFor(spec configs.Entity) string {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, name := range spec.After {
		if !slices.ContainsFunc(h.supervisors[name], (*supervisor).isUp) {
			return name
		}
	}
	return ""
}

func (s *supervisor) isUp() bool {
	v := s.view()
	if v.state.Phase == lifecycle.Idle {
		return true
	} else if v.state.Phase != lifecycle.Running || v.run.keeper.IsDone() {
		return false
	}
	if v.run.Spec().Wedge.Probe != nil {
		return v.run.passedProbe.Load()
	}
	return time.Since(v.state.Since) >= settleTime
}

// PassedProbe notes that the run's wedge probe succeeded, which is what those that start after it wait for.
func (r *Run) PassedProbe() { r.passedProbe.Store(true) }
