package entities

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities/internal/keeper"
	"github.com/rig/rig/entities/internal/lifecycle"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const lostToReboot = "the machine went down while it ran"

// inheritance is what an earlier rigd left of an instance.
type inheritance struct {
	state  lifecycle.State
	digest string
	run    *Run // its last run, alive or ended since; nil if that end is already stored
}

// lastPlan returns a plan under which an instance that is no longer wanted can be stopped.
func (past inheritance) lastPlan(at slot) *plan {
	p := &plan{spec: configs.DefaultEntity()}
	if p.spec.Name = at.entity; past.run != nil {
		p.epoch = past.run.Epoch()
	}
	return p
}

// wasHalted reports whether an earlier rigd left every instance of the entity stopped.
func wasHalted(inherited map[slot]inheritance, entity string) bool {
	for i := 0; ; i++ {
		if past, known := inherited[slot{entity, i}]; !known || !past.state.Halted {
			return !known && i > 0
		}
	}
}

// inherit puts together the host store and the run directory. The directory is
// the authority on what is alive, since the store is written after the fact.
func (h *Host) inherit(ctx context.Context) (map[slot]inheritance, error) {
	type row struct {
		slot
		inheritance
	}
	rows, err := store.Select(ctx, h.opts.Store, store.Current, store.SQL(`SELECT entity, instance, state, digest FROM instances`),
		func(r *row) []any { return []any{&r.entity, &r.instance, store.JSON(&r.state), &r.digest} })
	if err != nil {
		return nil, err
	}
	inherited := map[slot]inheritance{}
	for _, r := range rows {
		inherited[r.slot] = r.inheritance
	}
	runs, err := h.findRuns(ctx)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		at := slot{run.Entity(), run.Instance()}
		past := inherited[at]
		if past.run != nil {
			h.bury(ctx, past.run) // it was replaced so shortly before rigd died that its end was not stored
		}
		past.run, past.digest, past.state.Restarts = run, run.label.Digest, max(past.state.Restarts, run.label.Restarts)
		inherited[at] = past
		h.addToken(run)
	}
	return inherited, nil
}

// findRuns returns the runs whose end is not in the store, oldest first, and records as lost those that left no trace.
func (h *Host) findRuns(ctx context.Context) ([]*Run, error) {
	open, err := store.Select(ctx, h.opts.Store, store.Current, store.SQL(`SELECT `+recordColumns+` FROM runs WHERE ended_at IS NULL`), (*Record).columns)
	if err != nil {
		return nil, err
	}
	keepers, err := h.site.Find(ctx)
	if err != nil {
		return nil, err
	}
	var runs []*Run
	for _, k := range keepers {
		var l label
		unlabelled := json.Unmarshal([]byte(k.Status().Label), &l) != nil
		// If this read fails, the end is only stored a second time.
		stored, _ := store.Value[bool](ctx, h.opts.Store, store.Current, store.SQL(`SELECT ended_at IS NOT NULL FROM runs WHERE id = ?`, k.Run))
		if unlabelled || stored || ident.IsSelfCheck(l.Entity) {
			h.discard(k, nil)
			continue
		}
		run := h.newRun(k, l)
		run.adopted, runs = true, append(runs, run)
		open = slices.DeleteFunc(open, func(r Record) bool { return r.ID == k.Run })
	}
	for _, r := range open {
		h.recordEnd(ctx, r.end(lifecycle.Lost, lostToReboot+", or its record was removed", time.Now()), nil)
		h.opts.RunEnded(r.ID, false)
	}
	// One that lives comes last, whatever the wall clock did between their starts.
	order := func(r *Run) int64 {
		if r.keeper.IsDone() {
			return r.keeper.Status().StartedAt
		}
		return math.MaxInt64
	}
	slices.SortFunc(runs, func(a, b *Run) int { return cmp.Compare(order(a), order(b)) })
	return runs, nil
}

// discard ends a keeper that no supervisor will own, then calls ended or removes its files.
func (h *Host) discard(k *keeper.Keeper, ended func()) {
	k.Stop(string(lifecycle.ByRemoval)+": no instance claims it", 0)
	h.running.Go(func() {
		select {
		case <-h.life.Done():
			k.Detach()
		case <-k.Done():
			if ended == nil {
				h.site.Forget(k.Run)
			} else {
				ended()
			}
		}
	})
}

func (h *Host) bury(ctx context.Context, run *Run) {
	h.dropToken(run)
	h.discard(run.keeper, func() {
		record, _ := run.outcome()
		h.recordEnd(ctx, record, func() { h.site.Forget(run.ID()) })
		h.announceEnd(run.label, record)
	})
}

func (h *Host) recordEnd(ctx context.Context, r Record, saved func()) {
	e := journal.New(ctx, event.EntityExited, r.Entity, r.exit())
	e.Run = r.ID
	h.opts.Recorder.Record(journal.Entry{Statements: []store.Statement{r.save()}, Events: []journal.Event{e}, Saved: saved})
}

// announceEnd tells whoever has to let go of what a run held.
func (h *Host) announceEnd(l label, r Record) {
	switch {
	case l.Job:
		h.track(r.ID, trackedJob{slot{l.Entity, l.Instance}, l.Epoch, &r})
		h.opts.Vacated()
	case !ident.IsSelfCheck(l.Entity): // the canary makes no calls
		h.opts.RunEnded(r.ID, lifecycle.Cause(r.Cause).OnPurpose())
	}
}

// resume is a supervisor's first step. It carries on with whatever an earlier rigd was doing.
func (s *supervisor) resume(ctx context.Context) {
	if s.run != nil && s.run.keeper.IsDone() {
		s.ended(ctx)
	} else if s.run != nil {
		s.apply(ctx, lifecycle.Event{Kind: lifecycle.Clear}) // it had its turn under the earlier rigd
		s.openRun(ctx, event.EntityAdopted)
		s.reportDropping(ctx)
		if order := s.run.keeper.Status().Cause; order != "" {
			cause, why := parseOrder(order)
			s.apply(ctx, lifecycle.Event{Kind: lifecycle.Condemn, Run: s.run.ID(), Cause: cause, Why: why})
		} else if s.state.Halted {
			s.apply(ctx, lifecycle.Event{Kind: lifecycle.Stop, Why: s.state.Why})
		}
	}
	s.reconsider(ctx)
}
