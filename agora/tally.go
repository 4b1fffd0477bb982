package agora

import (
	"context"
	"time"

	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

// Outlay is what an entity has reported as spent, in one unit.
type Outlay struct {
	Entity, Unit string
	Amount       unit.Amount
	Horizon      time.Time // its reservations from before then may have been dropped
}

// Outlays sums the reservations that were settled since a time.
func (a *Agora) Outlays(ctx context.Context, since time.Time) ([]Outlay, error) {
	return store.Select(store.Patiently(ctx), a.store, store.Current,
		store.SQL(`SELECT entity, unit, total(amount),
			(SELECT max(?, iif(count(closed_at) >= ?, min(closed_at), 0)) FROM reservations kept WHERE kept.entity = reservations.entity)
			FROM reservations WHERE state = ? AND closed_at >= ? GROUP BY 1, 2`, a.now().Add(-recordAge), keptRecords, settled, since),
		func(o *Outlay) []any { return []any{&o.Entity, &o.Unit, &o.Amount, &o.Horizon} })
}

// Question is a pending approval or an unknown effect: something that waits for a person.
type Question struct {
	ID, Entity string
	About      string // the action's type, or the effect's operation
	Since      time.Time
}

// Questions returns the oldest of each kind that some entities have.
func (a *Agora) Questions(ctx context.Context, entities []string, limit int) (approvals, effects []Question, err error) {
	oldest := func(selection string) ([]Question, error) {
		return store.Select(ctx, a.store, store.Current,
			store.SQL(selection+` AND closed_at IS NULL AND`).Join(store.Among("entity", entities)).Append(`ORDER BY seq LIMIT ?`, limit),
			func(q *Question) []any { return []any{&q.ID, &q.Entity, &q.About, &q.Since} })
	}
	if approvals, err = oldest(`SELECT id, entity, type, created_at FROM approvals WHERE state = 'pending'`); err != nil {
		return nil, nil, err
	}
	effects, err = oldest(`SELECT id, entity, operation, at FROM effects WHERE state = 'unknown'`)
	return approvals, effects, err
}

// TaskHorizon returns the time before which finished tasks, and their events, may have been dropped.
func (a *Agora) TaskHorizon(ctx context.Context) (time.Time, error) {
	const full = keptBytes * 9 / 10 // pruning leaves them short of the limit
	return store.Value[time.Time](store.Patiently(ctx), a.store, store.Current, store.SQL(
		`SELECT max(?, iif(count(*) >= ? OR sum(bytes) >= ?, min(closed_at), 0)) FROM tasks WHERE closed_at IS NOT NULL`, a.now().Add(-taskAge), keptTasks, full))
}
