package agora

import (
	"cmp"
	"context"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// Review counts what a restore leaves for a person to look at.
type Review struct {
	Approvals, Effects, Plans, Schedules int // that were open or due, and were stopped
	Messages, Tasks                      int // that will be offered, and may have been dealt with
}

// Restore voids all that was held or open in a store that comes from a backup, and that no daemon uses yet.
// Any of it may have been carried out after the backup was made, so none of it may go on by itself.
func Restore(ctx context.Context, s *store.Store, now time.Time) (r Review, err error) {
	r, _, err = store.First(ctx, s, store.Current, store.SQL(`SELECT
		(SELECT count(*) FROM approvals WHERE closed_at IS NULL), (SELECT count(*) FROM effects WHERE closed_at IS NULL),
		(SELECT count(*) FROM plans WHERE `+unfinishedPlan+`), (SELECT count(*) FROM schedules WHERE next_at <= ?),
		(SELECT count(*) FROM messages WHERE state IN ('open', 'delayed') AND recipient NOT GLOB '@*'),
		(SELECT count(*) FROM tasks WHERE closed_at IS NULL)`, now),
		func(r *Review) []any {
			return []any{&r.Approvals, &r.Effects, &r.Plans, &r.Schedules, &r.Messages, &r.Tasks}
		})
	a := New(s, noHost{}, func() time.Time { return now })
	return r, cmp.Or(err, a.voidHolds(ctx), a.voidApprovals(ctx), a.voidEffects(ctx), a.voidPlans(ctx), a.voidSlots(ctx))
}

// noHost stands in for the machine during a restore, which asks it only for specs and the limits of inboxes.
type noHost struct{ Host }

func (noHost) Inbox(string) (configs.Inbox, error) { return configs.DefaultEntity().Inbox, nil }
func (noHost) Spec(string) (configs.Entity, error) { return configs.DefaultEntity(), nil }

const (
	unfinishedPlan = `plans.state IN ('waiting', 'applying', 'rolling_back')`
	wasRestored    = "the store was restored from a backup"
)

// voidHolds ends deliveries, claims and locks, without using up an attempt.
func (a *Agora) voidHolds(ctx context.Context) error {
	reason := store.SQL(`?`, wasRestored)
	return a.store.Commit(ctx, move{
		verb: release, where: store.SQL(`true`), reason: reason,
		then: append(dropLocks(ctx, store.SQL(`true`), reason),
			store.SQL(`UPDATE messages SET max_attempts = max_attempts + 1, visible_at = 0, delivery = NULL, holder = NULL, lease = NULL
				WHERE state = 'open' AND delivery IS NOT NULL`)),
	}.statements(ctx, ident.New(), a.now(), false)...)
}

func (a *Agora) voidApprovals(ctx context.Context) error {
	open := store.SQL(`closed_at IS NULL`)
	all, err := store.Select(ctx, a.store, store.Current, store.SQL(`SELECT id, entity, digest, trace, quiet FROM approvals WHERE`).Join(open),
		func(p *Approval) []any { return []any{&p.ID, &p.Entity, &p.Digest, &p.Trace, &p.quiet} })
	for _, p := range all {
		err = cmp.Or(err, a.store.Commit(ctx, a.moveApproval(ctx, p, open, revoked, journal.Daemon,
			wasRestored+", and the action may have been carried out since; find out before proposing it anew")...))
	}
	return err
}

// voidEffects leaves each open effect to a person: it is unknown, and never falls due for its reconcile command.
func (a *Agora) voidEffects(ctx context.Context) error {
	all, err := store.Select(ctx, a.store, store.Current, store.SQL(`SELECT id, entity, operation, digest, trace FROM effects WHERE closed_at IS NULL`),
		func(e *Effect) []any { return []any{&e.ID, &e.Entity, &e.Operation, &e.Digest, &e.Trace} })
	o := Outcome{State: EffectUnknown, Reason: wasRestored + ", so only a person can settle it", settleTime: 100 * 365 * day}
	for _, e := range all {
		err = cmp.Or(err, a.store.Commit(ctx, a.concluding(ctx, e, o, store.SQL(`true`), false)...))
	}
	return err
}

func (a *Agora) voidPlans(ctx context.Context) error {
	all, err := store.Select(ctx, a.store, store.Current, store.SQL(`SELECT id, entity, digest, plans.state FROM plans JOIN approvals USING (id) WHERE `+unfinishedPlan),
		func(p *Approval) []any { return []any{&p.ID, &p.Entity, &p.Digest, &p.State} })
	for _, p := range all {
		reason := wasRestored + " in which the plan was " + p.State + "; look at its files, and propose it anew if it is still wanted"
		err = cmp.Or(err, a.store.Commit(ctx, append(setPlan(p.ID, p.State, planFailed, reason, time.Time{}),
			record(ctx, event.PlanFailed, p.Entity, note{ID: p.ID, Reason: reason}, p.Digest)...)...))
	}
	return err
}

// voidSlots drops the slots that have passed since the backup. A row without timing starts afresh
// when its host adopts it, and last_at keeps a one-off time from being used again.
func (a *Agora) voidSlots(ctx context.Context) error {
	return a.store.Commit(ctx,
		journal.New(ctx, event.ScheduleSkipped, "", nil).Each(store.SQL(`SELECT entity, json_object('name', name, 'reason', name || ?) AS data
			FROM schedules WHERE next_at <= ?`, ": "+wasRestored+", and its slots since may have been worked", a.now())),
		store.SQL(`UPDATE schedules SET timing = '', last_at = next_at, next_at = NULL WHERE next_at <= ?`, a.now()))
}
