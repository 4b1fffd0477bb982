package loom

import (
	"context"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
)

// Review settles a proposed fact. Only a person can: an agent could otherwise make a fact of anything that it was told.
func (l *Loom) Review(ctx context.Context, caller grant.Holder, id string, accept bool) error {
	m, err := l.find(ctx, caller, grant.MemoryWrite, id)
	if err != nil {
		return err
	} else if caller.Role == grant.Entity {
		return fault.Denied.Errorf("only a person can review a proposal; it takes an operator's or owner's token")
	}
	op, keyed := store.OperationOf(ctx)
	_, err = change(ctx, l, m.Entity, op, keyed, func(room room) (struct{}, []store.Statement, error) {
		_, known, err := l.twin(ctx, caller, m)
		what, guard := event.MemoryRejected, store.Statement{}
		if m.State = Rejected; accept && !known { // a fact that has come to be known meanwhile needs no second entry
			what, guard = event.MemoryAccepted, noTwin(raced, caller, m)
			m.State, m.CurrentFrom, m.UsedAt, m.Confidence = Current, room.now, room.now, new(usualConfidence)
		}
		return struct{}{}, append([]store.Statement{
			guard, store.SQL(`UPDATE memories SET state = ?, current_from = ?, used_at = ?, confidence = ? WHERE id = ? AND state = 'proposed'`,
				m.State, m.CurrentFrom, m.UsedAt, thousandths(m.Confidence), id),
			store.Changed("proposed"), m.event(ctx, what),
		}, room.after(ctx, m)...), err
	})
	if store.Tripped(err, "proposed") {
		return fault.Conflict.Errorf("memory %s is not a proposal that waits for review; it may have been settled already", id)
	}
	return err
}
