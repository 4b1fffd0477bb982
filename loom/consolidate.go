package loom

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
)

// Consolidation keeps no state but the mark on each episode, which is set in the batch that stores
// its summary. So a crash loses only the call that was under way, and the next pass goes on from there.

const (
	// Consolidation starts when an episode has come this far towards a budget or an age, and
	// then takes those that have come nearly as far, so that summaries are not made one episode at a time.
	dueAt, takenAt = 0.9, 0.8
	// lookahead bounds how many episodes ahead of eviction are condensed.
	lookahead = 5000
	// One step loads up to stepEpisodes, and starts no further summary after stepTime.
	stepEpisodes = 500
	stepTime     = 5 * time.Second
	// passTime is how long an entity's turn lasts in one pass, so that a large import starves no other.
	passTime = time.Minute

	turnCounter = "loom/consolidation"
)

// turn is the right to consolidate. A host takes it by moving a counter, which each of its
// batches then checks, so one that still believes the chores are its own stores nothing.
type turn struct {
	busy  chan struct{} // has a value during a step on this host
	epoch int64
}

func (l *Loom) takeTurn(ctx context.Context) (release func(), err error) {
	select {
	case l.turn.busy <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	epoch, err := l.store.Counter(ctx, turnCounter)
	if err == nil && (epoch != l.turn.epoch || epoch == 0) {
		if err = l.store.Commit(ctx, store.Advance(turnCounter, epoch, epoch+1)...); err == nil {
			l.turn.epoch = epoch + 1
		}
	}
	if err != nil {
		<-l.turn.busy
		return nil, lostTurn(err)
	}
	return func() { <-l.turn.busy }, nil
}

func lostTurn(err error) error {
	if store.Tripped(err, "counter") {
		return fault.Unavailable.Errorf("another host has taken consolidation over; retry")
	}
	return err
}

// Consolidated is the work of one step.
type Consolidated struct {
	Episodes, Summaries, Facts int
	More                       bool
	Notice                     string // why the model was not used
}

// Consolidate takes one step now: on the episodes that happened before a time, or if that is zero on those that are due.
func (l *Loom) Consolidate(ctx context.Context, caller grant.Holder, entity string, before time.Time) (Consolidated, error) {
	budgets, err := l.budgets(caller, grant.MemoryWrite, entity)
	if err != nil {
		return Consolidated{}, err
	} else if budgets.Consolidate == nil {
		return Consolidated{}, fault.Conflict.Errorf("the spec of %s has memory.consolidate off; remove that first", entity)
	}
	all, err := l.survey(ctx, "")
	if err != nil {
		return Consolidated{}, err
	}
	o := l.outlook(entity, budgets, all)
	urgent, aged := o.due(takenAt)
	if !before.IsZero() {
		aged = []store.Statement{store.SQL(`SELECT seq FROM memories INDEXED BY memories_to_condense WHERE entity = ? AND `+uncondensed+` AND at <= ?`, entity, before)}
	}
	return l.step(store.Patiently(ctx), entity, append(urgent, aged...), false)
}

// ConsolidateDue condenses the episodes that are due, for as long as that falls to this host.
func (l *Loom) ConsolidateDue(ctx context.Context, mine func() bool) error {
	all, err := l.survey(ctx, "")
	for _, entity := range slices.Sorted(maps.Keys(all)) {
		if budgets, unknown := l.directory.Memory(entity); unknown == nil && budgets.Consolidate != nil && mine() {
			err = errors.Join(err, l.consolidateDue(ctx, l.outlook(entity, budgets, all), mine))
		}
	}
	return err
}

func (l *Loom) consolidateDue(ctx context.Context, o outlook, mine func() bool) error {
	urgentNow, agedNow := o.due(dueAt)
	urgent, aged := o.due(takenAt)
	// What is only old can wait for a model that is down. What a budget is about to drop cannot.
	for _, kind := range []struct {
		trigger, taken []store.Statement
		patient        bool
	}{{urgentNow, urgent, false}, {agedNow, aged, true}} {
		if kind.trigger == nil {
			continue
		}
		more, err := store.Value[bool](ctx, l.store, store.Current, store.SQL(`SELECT EXISTS (`).Join(anyOf(kind.trigger)).Append(`)`))
		for end := time.Now().Add(passTime); more && err == nil && mine() && time.Now().Before(end); {
			var done Consolidated
			done, err = l.step(ctx, o.entity, kind.taken, kind.patient)
			more = done.More
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// outlook is how near an entity's episodes are to being dropped.
type outlook struct {
	entity   string
	budgets  configs.Memory
	now      time.Time
	episodes stock
	backlog  bool
	fill     float64 // of the fullest budget that can evict them
}

func (l *Loom) outlook(entity string, budgets configs.Memory, all map[string]stocks) outlook {
	o := outlook{entity: entity, budgets: budgets, now: l.now()}
	for _, s := range all[entity] {
		if o.backlog = o.backlog || s.Shelf == Backlog; s.Shelf == Shelf(Episodic) {
			o.episodes = s
		}
	}
	fill := func(held int64, budget configs.Bytes) {
		if budget > 0 {
			o.fill = max(o.fill, float64(held)/float64(budget))
		}
	}
	own, _ := all[entity].bytes()
	fill(own, budgets.MaxBytes)
	fill(o.episodes.Bytes, budgets.Episodic.MaxBytes)
	fill(o.episodes.Count, configs.Bytes(budgets.Episodic.MaxCount))
	if budget := l.directory.Loom().MaxBytes; budget > 0 {
		whole, _ := slices.Concat(slices.Collect(maps.Values(all))...).bytes()
		fill(whole, budget)
	}
	return o
}

// due returns the selections of episodes that have come a share of the way: to a budget, and to the age for consolidation.
func (o outlook) due(share float64) (urgent, aged []store.Statement) {
	ago := func(d configs.Duration) time.Time { return o.now.Add(-time.Duration(share * float64(d))) }
	ahead := int(lookahead * (1 - share) / (1 - takenAt))
	if o.backlog {
		urgent = append(urgent, store.SQL(`SELECT seq FROM memories INDEXED BY memories_by_time WHERE entity = ? AND shelf = 'backlog'`, o.entity))
	}
	if o.episodes.uncondensed.IsZero() {
		return urgent, nil
	}
	if o.fill > share {
		urgent = append(urgent, store.SQL(`SELECT seq FROM (SELECT seq, condensed FROM memories INDEXED BY memories_to_evict
			WHERE entity = ? AND shelf = 'episodic' AND NOT held ORDER BY keep, seq LIMIT ?) WHERE NOT condensed`,
			o.entity, min(ahead, int(math.Ceil(float64(o.episodes.Count)*(1-share/o.fill))))))
	}
	if age := o.budgets.Episodic.MaxAge; age > 0 && o.episodes.oldest.Before(ago(age)) {
		urgent = append(urgent, store.SQL(`SELECT seq FROM (SELECT seq, condensed FROM memories INDEXED BY memories_by_time
			WHERE entity = ? AND shelf = 'episodic' AND held = 0 AND at < ? ORDER BY at LIMIT ?) WHERE NOT condensed`, o.entity, ago(age), ahead))
	}
	// This age is no deadline, so it counts in full.
	if after := configs.Duration(float64(o.budgets.Consolidate.After) / dueAt); after > 0 && o.episodes.uncondensed.Before(ago(after)) {
		aged = append(aged, store.SQL(`SELECT seq FROM memories INDEXED BY memories_to_condense WHERE entity = ? AND `+uncondensed+` AND created_at < ?`, o.entity, ago(after)))
	}
	return urgent, aged
}

// anyOf selects up to a step's worth of the seqs that any of the selections has.
func anyOf(selections []store.Statement) store.Statement {
	all := store.SQL(`SELECT NULL WHERE false`)
	for _, s := range selections {
		all = all.Append(`UNION ALL`).Join(s)
	}
	return all.Append(`LIMIT ?`, stepEpisodes)
}

// step condenses some of the selected episodes. Unless it is patient, it does without a model that fails.
func (l *Loom) step(ctx context.Context, entity string, selections []store.Statement, patient bool) (done Consolidated, err error) {
	release, err := l.takeTurn(ctx)
	if err != nil {
		return done, err
	}
	defer release()
	seqs, err := store.Values[int64](ctx, l.store, store.Current, anyOf(selections))
	if err != nil {
		return done, err
	}
	slices.Sort(seqs)
	episodes, _, err := listing(store.SQL(`true`)).Pick(ctx, l.store, slices.Compact(seqs))
	slices.SortFunc(episodes, func(a, b Memory) int {
		return cmp.Or(cmp.Compare(a.Conversation, b.Conversation), cmp.Compare(bit(a.Private), bit(b.Private)), a.At.Compare(b.At), cmp.Compare(a.seq, b.seq))
	})
	c := condenser{Loom: l, entity: entity, patient: patient}
	for end := time.Now().Add(stepTime); len(episodes) > 0 && err == nil && time.Now().Before(end); {
		n := groupOf(episodes)
		err, episodes = c.condense(ctx, episodes[:n]), episodes[n:]
	}
	if c.done.More = len(seqs) > 0; err == nil && len(episodes) == 0 && c.done.More {
		c.done.More, err = store.Value[bool](ctx, l.store, store.Current, store.SQL(`SELECT EXISTS (`).Join(anyOf(selections)).Append(`)`))
	}
	return c.done, lostTurn(err)
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
