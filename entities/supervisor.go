package entities

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities/internal/lifecycle"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
)

// plan is a spec, with the digest of what it executes.
type plan struct {
	spec   configs.Entity
	digest string
	epoch  int64  // of its lease; zero if it needs none
	hold   string // why it may not run now; empty if it may
}

// view is what other goroutines may know of a supervisor.
type view struct {
	state lifecycle.State
	run   *Run // nil without one
}

type command struct {
	verb   Verb
	origin journal.Origin
	result chan error
}

// supervisor drives one instance. Its loop alone touches the fields after done.
type supervisor struct {
	slot
	host    *Host
	leaving bool // removed from the configuration; guarded by host.mu

	plan       atomic.Pointer[plan]
	retirement atomic.Pointer[lifecycle.Event]
	published  atomic.Pointer[view]
	busySince  atomic.Pointer[time.Time]
	until      atomic.Int64  // see Lease.Until
	look       chan struct{} // the plan, the lease or the retirement has changed
	commands   chan command
	bookings   chan *Booking
	done       chan struct{}

	state   lifecycle.State
	digest  string // of what the current run executes, or the last one did
	run     *Run
	booking *Booking      // on offer, until it is launched
	pending *command      // taken, and not yet done
	entry   journal.Entry // what the current step has to record
}

func newSupervisor(h *Host, at slot, plan *plan, past inheritance) *supervisor {
	s := &supervisor{
		slot: at, host: h, look: make(chan struct{}, 1), commands: make(chan command), bookings: make(chan *Booking), done: make(chan struct{}),
		digest: plan.digest, run: past.run,
	}
	s.plan.Store(plan)
	if past.digest != "" {
		s.digest = past.digest
	}
	if s.run == nil {
		s.state = lifecycle.Resume(past.state, "", time.Time{}, s.moment())
	} else {
		s.run.plan = &s.plan
		s.state = lifecycle.Resume(past.state, s.run.ID(), s.run.StartedAt(), s.moment())
	}
	s.publish()
	return s
}

func (s *supervisor) view() view { return *s.published.Load() }
func (s *supervisor) publish()   { s.published.Store(&view{s.state, s.run}) }

func (s *supervisor) nudge() {
	select {
	case s.look <- struct{}{}:
	default:
	}
}

func (s *supervisor) replan(p *plan) {
	s.plan.Store(p)
	s.nudge()
}

func (s *supervisor) retire(cause lifecycle.Cause, why string) {
	s.retirement.CompareAndSwap(nil, &lifecycle.Event{Kind: lifecycle.Retire, Cause: cause, Why: why})
	s.nudge()
}

// remove retires an instance for good. l is its lease, if the host still holds one. It needs host.mu.
func (s *supervisor) remove(l Lease) *supervisor {
	switch s.leaving = true; {
	case l.Leaving:
		s.retire(lifecycle.ByMove, "this host is giving up its lease")
	case s.plan.Load().epoch != 0:
		s.retire(lifecycle.ByLease, "this host no longer holds its lease")
	default:
		s.retire(lifecycle.ByRemoval, "removed from the configuration")
	}
	return s
}

// command waits for its turn, and then until it is done.
func (s *supervisor) command(ctx context.Context, verb Verb) error {
	c := command{verb, journal.OriginOf(ctx), make(chan error, 1)}
	for commands := s.commands; ; commands = nil {
		select {
		case commands <- c:
		case err := <-c.result:
			return err
		case <-s.done:
			return fault.Unavailable.Errorf("cannot %s %s: it was removed, or rigd is stopping", verb, s.entity)
		case <-ctx.Done():
			return fault.Unavailable.Errorf("cannot see the %s of %s through: %w", verb, s.entity, context.Cause(ctx))
		}
	}
}

func (s *supervisor) loop(ctx context.Context) {
	s.step(func() { s.resume(ctx) })
	timer := time.NewTimer(0)
	defer timer.Stop()
	for !s.state.Retired || s.run != nil {
		var ended, dropping <-chan struct{}
		var verdicts <-chan string
		if s.run != nil {
			ended, dropping, verdicts = s.run.keeper.Done(), s.run.keeper.DropChanged(), s.run.verdicts
		}
		commands := s.commands
		if s.pending != nil || s.state.Retired {
			commands = nil // one at a time, so that each is really carried out
		}
		timer.Stop()
		if deadline := s.state.Deadline(s.plan.Load().spec.Restart); !deadline.IsZero() {
			timer.Reset(time.Until(deadline))
		} else if s.state.Phase == lifecycle.Waiting && !s.state.Cleared {
			timer.Reset(orderPoll)
		}
		select {
		case <-ctx.Done():
			if s.run != nil {
				s.run.keeper.Detach()
			}
			return
		case <-ended:
			s.step(func() { s.ended(ctx) })
		case why := <-verdicts:
			s.step(func() {
				s.apply(ctx, lifecycle.Event{Kind: lifecycle.Condemn, Run: s.run.ID(), Cause: lifecycle.Wedged, Why: why})
			})
		case c := <-commands:
			s.step(func() { s.obey(ctx, c) })
		case b := <-s.bookings:
			b.taken <- s.accept(ctx, b)
		case <-s.look:
			s.step(func() { s.reconsider(ctx) })
		case <-dropping:
			s.step(func() { s.reportDropping(ctx) })
		case <-timer.C:
			s.step(func() {
				s.reconsider(ctx)
				s.apply(ctx, lifecycle.Event{Kind: lifecycle.Tick})
			})
		}
	}
	if s.retirement.Load().Cause != lifecycle.ByShutdown {
		s.host.opts.Recorder.Record(forgetInstance(s.slot))
	}
}

// step runs one turn of the loop, then records and publishes what it did as one change.
func (s *supervisor) step(turn func()) {
	now, before, digest := time.Now(), s.state, s.digest
	s.busySince.Store(&now)
	defer s.busySince.Store(nil)
	turn()
	if s.state.Since != before.Since || s.digest != digest || len(s.entry.Events) > 0 {
		s.record(saveInstance(s.slot, s.state, s.digest))
	}
	s.entry = journal.Entry{}
	s.publish()
	if s.state.Run != before.Run && s.run != nil {
		s.host.opts.RunStarted()
	}
	if s.plan.Load().spec.Mode == configs.OnDemand && s.state.Since != before.Since {
		s.host.opts.Vacated()
	}
	if c := s.pending; c != nil && s.state.Phase != lifecycle.Stopping {
		switch s.pending = nil; {
		case c.verb == Stop || s.state.Phase == lifecycle.Running || s.state.Phase == lifecycle.Idle:
			c.result <- nil
		case s.plan.Load().hold != "":
			c.result <- fault.Conflict.Errorf(`%s will start after "rigctl resume": %s`, s.entity, s.plan.Load().hold)
		case s.state.Phase == lifecycle.Waiting && s.unleased():
			c.result <- fault.Unavailable.Errorf("%s will start when this host has renewed its lease, which needs the shared store", s.entity)
		default:
			c.result <- fault.Conflict.Errorf("%s", s.state.Why)
		}
	}
}

func (s *supervisor) moment() lifecycle.Moment {
	p := s.plan.Load()
	return lifecycle.Moment{
		Now: time.Now(), Policy: p.spec.Restart, Random: s.host.opts.Random(), Barred: s.unleased() || p.hold != "", OnDemand: p.spec.Mode == configs.OnDemand,
	}
}

// apply feeds the state machine an event, and carries out its actions.
func (s *supervisor) apply(ctx context.Context, e lifecycle.Event) {
	var actions []lifecycle.Action
	s.state, actions = lifecycle.Step(s.state, e, s.moment())
	for _, action := range actions {
		switch action.Verb {
		case lifecycle.Launch:
			s.apply(ctx, s.launch(ctx))
		case lifecycle.Terminate:
			s.run.stop(action.Cause, s.state.Why)
		case lifecycle.ReportCooling:
			s.emit(ctx, event.EntityCooling, "", s.setback())
		case lifecycle.ReportQuarantine:
			s.emit(ctx, event.EntityQuarantined, "", s.setback())
		case lifecycle.ReportRecovery:
			why := "it has run for " + s.moment().Policy.Within.String()
			if e.Succeeded {
				why = "a job has succeeded"
			}
			s.emit(ctx, event.EntityRecovered, s.state.Run, happening{s.instance, why})
		}
	}
}

func (s *supervisor) obey(ctx context.Context, c command) {
	s.pending = &c
	e := lifecycle.Event{Kind: lifecycle.Start, Why: "started by " + c.origin.Actor}
	switch c.verb {
	case Stop:
		e = lifecycle.Event{Kind: lifecycle.Stop, Why: "stopped by " + c.origin.Actor}
	case Restart:
		e = lifecycle.Event{Kind: lifecycle.Restart, Why: "restarted by " + c.origin.Actor}
	case Start:
	}
	s.emit(ctx, event.EntityCommanded, "", struct {
		happening
		Command Verb `json:"command"`
	}{happening{s.instance, e.Why}, c.verb})
	s.apply(ctx, e)
}

// reconsider catches up with what may have changed outside the loop.
func (s *supervisor) reconsider(ctx context.Context) {
	s.renew()
	if e := s.retirement.Load(); e != nil {
		if !s.state.Retired {
			s.apply(ctx, *e)
		}
		return
	}
	plan := s.plan.Load()
	if plan.hold != "" && s.state.Phase == lifecycle.Running {
		s.apply(ctx, lifecycle.Event{Kind: lifecycle.Condemn, Run: s.state.Run, Cause: lifecycle.ByHalt, Why: plan.hold})
	}
	finishing := s.run != nil && s.run.label.Job && s.run.Epoch() == plan.epoch // a job that is paid for is not thrown away
	if plan.digest != s.digest && !finishing {
		s.digest = plan.digest
		s.apply(ctx, lifecycle.Event{Kind: lifecycle.Change, Why: "its configuration changed"})
	}
	if s.state.Phase == lifecycle.Idle && plan.spec.Mode == configs.OnDemand {
		s.host.opts.Vacated() // a hold may have ended, or a lease been renewed
	}
	if (!s.state.Cleared || s.state.Phase == lifecycle.Waiting) && s.host.waitingFor(plan.spec) == "" {
		s.apply(ctx, lifecycle.Event{Kind: lifecycle.Clear})
	}
}

func (s *supervisor) launch(ctx context.Context) lifecycle.Event {
	plan, booking := s.plan.Load(), s.booking
	s.digest, s.booking = plan.digest, nil
	l := label{Entity: s.entity, Instance: s.instance, Digest: plan.digest, Epoch: plan.epoch, Job: booking != nil, Restarts: s.state.Restarts}
	run, err := s.host.launch(l, plan, &s.plan, time.Duration(s.until.Load()), booking)
	if err != nil {
		record := failedStart(s.slot, err)
		if booking != nil {
			record.ID = booking.Run()
			s.host.announceEnd(l, record)
		}
		s.closeRun(ctx, record)
		return lifecycle.Event{Kind: lifecycle.LaunchFailed, Why: err.Error()}
	}
	s.run = run
	s.openRun(ctx, event.EntityStarted)
	return lifecycle.Event{Kind: lifecycle.Launched, Run: run.ID()}
}

func (s *supervisor) ended(ctx context.Context) {
	run := s.run
	s.host.dropToken(run)
	record, blameless := run.outcome()
	end := lifecycle.Event{Kind: lifecycle.End, Run: run.ID(), Why: record.Reason, Blameless: blameless}
	if end.Succeeded = run.label.Job && record.Succeeded(); run.label.Job && !end.Succeeded && !blameless {
		ending, err := s.host.collect(record)
		end.Blameless = err == nil && s.host.opts.Excused(ending)
	}
	s.run = nil
	s.closeRun(ctx, record)
	s.entry.Saved = func() { s.host.site.Forget(run.ID()) }
	s.apply(ctx, end)
	if s.host.announceEnd(run.label, record); run.label.Job {
		s.reconsider(ctx) // a change of its spec may have waited for this
	}
}
