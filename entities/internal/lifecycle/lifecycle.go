// Package lifecycle is the life of one instance, as a function from a state, an
// event and the time to a new state and the actions to take. It does nothing itself.
//
// What always holds: Launch is asked for only when there is no run, and never while it is barred;
// every failure goes through one cooldown; an event about a run that is not the current one is dropped.
package lifecycle

import (
	"slices"
	"time"

	"github.com/rig/rig/configs"
)

// Phase is where an instance stands.
type Phase string

// The phases.
const (
	Waiting     Phase = "waiting"   // for the entities that it starts after, for its lease, or for a hold to end
	Idle        Phase = "idle"      // on demand, and without a job
	Launching   Phase = "launching" // Launch was asked for, and its outcome is the next event
	Running     Phase = "running"
	Stopping    Phase = "stopping"
	Cooling     Phase = "cooling"
	Quarantined Phase = "quarantined"
	Stopped     Phase = "stopped"
)

// Cause is why a run ended.
type Cause string

// The causes.
const (
	Exited        Cause = "exited" // by itself, with any status
	Wedged        Cause = "wedged"
	TimedOut      Cause = "timed_out"
	FailedToStart Cause = "failed_to_start"
	Lost          Cause = "lost" // with its keeper or its machine
	ByStop        Cause = "stopped"
	ByHalt        Cause = "halted"
	ByRestart     Cause = "restarted"
	ByChange      Cause = "reconfigured"
	ByShutdown    Cause = "shutdown"
	ByRemoval     Cause = "removed"
	ByMove        Cause = "moved"      // its host gave up the lease
	ByLease       Cause = "lease_lost" // the lease ran out, or passed to another host
)

// Faulty reports whether Rig ended the run for a fault of its own.
func (c Cause) Faulty() bool { return c == Wedged || c == TimedOut }

// OnPurpose reports whether a person's order ended the run, and so no fault of its own or of its work.
func (c Cause) OnPurpose() bool {
	return slices.Contains([]Cause{ByStop, ByHalt, ByRestart, ByChange, ByShutdown, ByRemoval, ByMove}, c)
}

// State is all that is known of an instance. The tagged fields survive a restart of rigd.
type State struct {
	Phase Phase     `json:"phase"`
	Since time.Time `json:"since"`
	Why   string    `json:"why,omitempty"` // it is in this phase
	Due   time.Time `json:"due,omitzero"`  // the end of the cooldown

	Halted   bool        `json:"halted,omitempty"`   // stopped on purpose
	OnTrial  bool        `json:"on_trial,omitempty"` // quarantined, and not yet recovered
	Failures []time.Time `json:"failures,omitempty"` // within the policy's window
	Restarts int         `json:"restarts,omitempty"`
	Epoch    int64       `json:"epoch,omitempty"` // of the lease under which all this happened

	Run      string `json:"-"`
	Cleared  bool   `json:"-"` // it need not wait for other entities
	Relaunch bool   `json:"-"` // start again as soon as the run has stopped
	Retired  bool   `json:"-"` // rigd is shutting down, or the instance was removed
}

// Kind is what happened.
type Kind int

// The kinds of event.
const (
	Clear        Kind = iota // the entities that it starts after are up
	Start                    // a person's command
	Stop                     // likewise
	Restart                  // likewise
	Change                   // what is to be executed has changed
	Retire                   // this rigd is done with the instance
	Offer                    // there is a job for it
	Launched                 // the outcome of Launch
	LaunchFailed             // likewise
	Condemn                  // the run must end: a wedge verdict, or an earlier rigd's order
	End                      // every process of the run is gone
	Tick                     // time has passed
)

// Event is something that happened to an instance.
type Event struct {
	Kind      Kind
	Run       string
	Cause     Cause
	Why       string
	Blameless bool // for End: the run was ended on purpose, or by a reboot, or its model refused it
	Succeeded bool // for End: the run did its job
}

// Verb is a thing for the supervisor to do.
type Verb int

// The verbs.
const (
	Launch Verb = iota
	Terminate
	ReportCooling
	ReportQuarantine
	ReportRecovery
)

// Action is a verb and, for Terminate, its cause.
type Action struct {
	Verb  Verb
	Cause Cause
}

// Moment is the world at one step.
type Moment struct {
	Now      time.Time
	Policy   configs.Restart
	Random   float64 // in [0, 1)
	Barred   bool    // the instance is held, or needs a lease and has none that is fresh
	OnDemand bool    // it runs only on an Offer
}

// Step returns the state after an event, and what to do about it.
func Step(s State, e Event, m Moment) (State, []Action) {
	if (e.Kind == Condemn || e.Kind == End) && (e.Run != s.Run || s.Run == "") {
		return s, nil
	}
	switch e.Kind {
	case Clear:
		if s.Cleared = true; s.Phase == Waiting {
			return s.begin(m)
		}
	case Start, Restart:
		return s.commanded(e, m)
	case Change:
		return s.replace(ByChange, e.Why, m)
	case Stop:
		s.Halted = true
		return s.forgive().halt(ByStop, e.Why, m)
	case Retire:
		s.Retired = true
		if s.Run != "" {
			return s.halt(e.Cause, e.Why, m)
		}
	case Offer:
		if s.Phase == Idle && !s.Retired && !m.Barred {
			return s.enter(Launching, "", m), []Action{{Verb: Launch}}
		}
	case Launched:
		if s.Phase == Launching {
			s.Run = e.Run
			return s.enter(Running, s.Why, m), nil
		}
	case LaunchFailed:
		if s.Phase == Launching {
			return s.fail(e.Why, m)
		}
	case Condemn:
		if s.Phase == Running {
			return s.enter(Stopping, e.Why, m), []Action{{Terminate, e.Cause}}
		}
	case End:
		return s.ended(e, m)
	case Tick:
		return s.tick(m)
	}
	return s, nil
}

// Deadline returns when the state next needs a Tick, or the zero time.
func (s State) Deadline(policy configs.Restart) time.Time {
	switch {
	case s.Retired:
	case s.Phase == Cooling || s.Phase == Quarantined:
		// A reload may have shortened the longest wait since this one was chosen.
		return slices.MinFunc([]time.Time{s.Due, s.Since.Add(policy.MaxCooldown.Duration())}, time.Time.Compare)
	case s.Phase == Running && s.OnTrial:
		return s.Since.Add(policy.Within.Duration())
	}
	return time.Time{}
}

func (s State) enter(phase Phase, why string, m Moment) State {
	s.Phase, s.Since, s.Why, s.Due = phase, m.Now, why, time.Time{}
	return s
}

func (s State) forgive() State {
	s.Failures, s.OnTrial = nil, false
	return s
}

// begin starts a run, if one is wanted and allowed.
func (s State) begin(m Moment) (State, []Action) {
	switch {
	case s.Halted:
		return s.enter(Stopped, s.Why, m), nil
	case s.Retired || !s.Cleared || m.Barred:
		return s.enter(Waiting, s.Why, m), nil
	case m.OnDemand:
		return s.enter(Idle, s.Why, m), nil
	}
	return s.enter(Launching, s.Why, m), []Action{{Verb: Launch}}
}

// commanded handles start and restart. A person's word outranks the cooldown and the start order.
func (s State) commanded(e Event, m Moment) (State, []Action) {
	if s.Halted, s.Cleared = false, true; e.Kind == Start && s.Phase == Running {
		return s, nil
	}
	return s.replace(ByRestart, e.Why, m)
}

// replace starts afresh, with past failures forgotten.
func (s State) replace(cause Cause, why string, m Moment) (State, []Action) {
	switch s = s.forgive(); {
	case s.Halted || s.Retired || s.Phase == Launching:
		return s, nil
	case s.Run == "":
		s.Why = why
		return s.begin(m)
	}
	s, actions := s.halt(cause, why, m)
	s.Relaunch = true
	return s, actions
}

func (s State) halt(cause Cause, why string, m Moment) (State, []Action) {
	switch s.Relaunch = false; s.Phase {
	case Running:
		return s.enter(Stopping, why, m), []Action{{Terminate, cause}}
	case Stopping:
		s.Why = why
	case Waiting, Idle, Cooling, Quarantined:
		s = s.enter(Stopped, why, m)
	case Launching, Stopped:
	}
	return s, nil
}

func (s State) ended(e Event, m Moment) (State, []Action) {
	relaunch := s.Relaunch
	switch s.Run, s.Relaunch = "", false; {
	case s.Halted || s.Retired:
	case relaunch:
		s.Restarts++
	case e.Succeeded && s.OnTrial:
		s, actions := s.forgive().begin(m)
		return s, append(actions, Action{Verb: ReportRecovery})
	case e.Succeeded:
		s = s.forgive()
	case e.Blameless:
		s.Why = e.Why
	default:
		return s.fail(e.Why, m)
	}
	return s.begin(m)
}

func (s State) tick(m Moment) (State, []Action) {
	switch deadline := s.Deadline(m.Policy); {
	case deadline.IsZero() || m.Now.Before(deadline):
		return s, nil
	case s.Phase == Running:
		return s.forgive(), []Action{{Verb: ReportRecovery}}
	}
	s.Restarts++
	return s.begin(m)
}
