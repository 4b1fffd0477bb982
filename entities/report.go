package entities

import (
	"context"
	"fmt"
	"time"

	"github.com/rig/rig/entities/internal/lifecycle"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

// happening is the data that every event of an instance has.
type happening struct {
	Instance int    `json:"instance"`
	Reason   string `json:"reason"`
}

type setback struct {
	happening
	Failures int       `json:"failures"`
	Cooldown float64   `json:"cooldown_seconds"`
	Until    time.Time `json:"until"`
}

func (s *supervisor) setback() setback {
	wait := s.state.Due.Sub(s.state.Since)
	reason := fmt.Sprintf("%s; %s; next start in %s", s.state.Why, failures(s.state, s.plan.Load().spec.Restart), unit.Duration(wait))
	return setback{happening{s.instance, reason}, len(s.state.Failures), wait.Seconds(), s.state.Due.UTC()}
}

// emit adds an event to the current step. While a command is under way, its giver is the actor.
func (s *supervisor) emit(ctx context.Context, what event.Type, run string, data any) {
	origin := journal.OriginOf(ctx)
	if s.pending != nil {
		origin = s.pending.origin
	}
	origin.Run = run
	s.entry.Events = append(s.entry.Events, journal.New(journal.WithOrigin(ctx, origin), what, s.entity, data))
}

// record hands the current step to the recorder. The canary's steps are not
// history, and storing them would keep an idle host's disk awake.
func (s *supervisor) record(instance store.Statement) {
	if ident.IsSelfCheck(s.entity) {
		if s.entry.Saved != nil {
			s.entry.Saved()
		}
		return
	}
	s.entry.Statements = append(s.entry.Statements, instance)
	s.host.opts.Recorder.Record(s.entry)
}

func (s *supervisor) openRun(ctx context.Context, what event.Type) {
	record := s.run.record()
	s.entry.Statements = append(s.entry.Statements, record.save())
	s.emit(ctx, what, record.ID, struct {
		happening
		PID int `json:"pid"`
	}{happening{s.instance, fmt.Sprint("pid ", s.run.PID())}, s.run.PID()})
}

func (s *supervisor) closeRun(ctx context.Context, r Record) {
	s.entry.Statements = append(s.entry.Statements, r.save())
	s.emit(ctx, event.EntityExited, r.ID, r.exit())
}

// exit is the data of the event of a run's end.
type exit struct {
	happening
	Cause    lifecycle.Cause `json:"cause"`
	ExitCode *int            `json:"exit_code"`
	Signal   string          `json:"signal,omitempty"`
	Dropped  int64           `json:"dropped_bytes,omitempty"`
}

func (r Record) exit() exit {
	return exit{happening{r.Instance, r.Reason}, lifecycle.Cause(r.Cause), r.ExitCode, r.Signal, r.DroppedBytes}
}

// reportDropping says once for each run that its output is being lost.
func (s *supervisor) reportDropping(ctx context.Context) {
	if cause := s.run.keeper.Status().DropCause; cause != "" && !s.run.dropReported {
		s.run.dropReported = true
		s.emit(ctx, event.EntityOutputDropped, s.run.ID(), happening{s.instance, "cannot write its log: " + cause})
	}
}
