package entities

import (
	"fmt"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities/internal/lifecycle"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/unit"
)

// Status is where an instance stands, why, and what happens next.
type Status struct {
	Entity   string
	Instance int
	Mode     configs.Mode
	State    string // starting, running, idle, cooling, quarantined, held, stopping or stopped
	Since    time.Time
	Reason   string
	Next     string
	NextAt   time.Time // zero unless the next thing has a time
	Restarts int
	Ready    bool // it runs, and has passed its probe if it has one

	Run          string // empty without one, as the rest is zero
	PID          int
	DroppedBytes int64
}

// Status returns the instances of the entities that shown selects, by entity and number.
func (h *Host) Status(shown func(entity string) bool) (all []Status) {
	now := time.Now()
	for _, s := range h.snapshot() {
		if shown(s.entity) {
			all = append(all, s.status(now))
		}
	}
	return all
}

func (s *supervisor) status(now time.Time) Status {
	v, spec := s.view(), &s.plan.Load().spec
	out := Status{
		Entity: s.entity, Instance: s.instance, Mode: spec.Mode, State: string(v.state.Phase), Since: v.state.Since, Reason: v.state.Why,
		NextAt: v.state.Deadline(spec.Restart), Restarts: v.state.Restarts,
	}
	if v.run != nil {
		kept := v.run.keeper.Status()
		out.Run, out.PID, out.DroppedBytes = v.run.ID(), kept.AgentPID, kept.Dropped
	}
	left := unit.Duration(out.NextAt.Sub(now))
	switch v.state.Phase {
	case lifecycle.Waiting, lifecycle.Launching:
		out.State, out.Reason, out.Next = "starting", "about to start", "runs at once"
		if name := s.host.waitingFor(*spec); name != "" {
			out.Reason, out.Next = "waiting for "+name, fmt.Sprintf(`starts when %s is up, or on "rigctl start %s"`, name, s.entity)
		} else if s.unleased() {
			out.Reason, out.Next = "waiting for its lease to be renewed", "starts when this host reaches the shared store, unless it has moved"
		}
	case lifecycle.Idle:
		out.Ready, out.Reason, out.Next = true, "it has no work", "runs when work arrives"
		if wait, waits := (*s.host.waits.Load())[s.entity]; waits {
			if out.Reason, out.Next, out.NextAt = wait.Reason, wait.Next, wait.Until; wait.Held {
				out.State = "held"
			}
		}
	case lifecycle.Running:
		out.Ready = s.isUp()
		out.Reason, out.Next = "up for "+unit.Duration(now.Sub(v.state.Since)), "restarts if it exits or wedges"
		if !slices.ContainsFunc(spec.Wedge.Rules(), spec.Wedge.Restarts) {
			out.Next = "restarts if it exits"
		}
		if v.run.label.Job {
			out.Reason, out.Next = "at work for "+unit.Duration(now.Sub(v.state.Since)), "is idle when it has finished"
		}
		if v.state.Why != "" {
			out.Reason += " (before: " + v.state.Why + ")"
		}
		if v.state.OnTrial {
			out.Next = "leaves quarantine if it runs for another " + left
		}
		if cause := v.run.keeper.Status().DropCause; cause != "" {
			out.Reason += "; its output is being dropped: " + cause
		}
	case lifecycle.Stopping:
		out.NextAt = v.state.Since.Add(spec.StopGrace.Duration())
		out.Next = "is killed in " + unit.Duration(out.NextAt.Sub(now)) + " unless it exits"
	case lifecycle.Cooling:
		out.Reason, out.Next = out.Reason+"; "+failures(v.state, spec.Restart), "starts in "+left
	case lifecycle.Quarantined:
		out.Reason, out.Next = out.Reason+"; "+failures(v.state, spec.Restart), "is tried again in "+left
	case lifecycle.Stopped:
		if out.Next = fmt.Sprintf(`stays stopped until "rigctl start %s"`, s.entity); out.Reason == "" {
			out.Reason = "its entity is stopped"
		}
	}
	if hold := s.plan.Load().hold; hold != "" && v.run == nil && v.state.Phase != lifecycle.Stopped {
		out.State, out.Reason, out.Next, out.NextAt = "held", hold, `starts after "rigctl resume", with its name if it was halted by that`, time.Time{}
		if s.entity == ident.Replica {
			out.Next = "starts when the disk has room"
		}
	}
	return out
}

func failures(s lifecycle.State, policy configs.Restart) string {
	if s.OnTrial {
		return fmt.Sprintf("over the limit of %d failures within %s", policy.Limit, policy.Within)
	}
	return fmt.Sprintf("failure %d of %d allowed within %s", len(s.Failures), policy.Limit, policy.Within)
}
