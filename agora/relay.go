package agora

import (
	"cmp"
	"context"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// PassOn waits for the caller's next mail, gives it to pass, and marks it as handled if that succeeds. It is for a relay to a person.
// It takes nothing, so however long they cannot be reached, no attempt is used up and nothing becomes a dead letter.
func (a *Agora) PassOn(ctx context.Context, caller grant.Holder, wait time.Duration, pass func(Message) error) error {
	p := Pickup{Inbox: caller.Name}
	if err := caller.Require(grant.Inbox, p.Inbox); err != nil {
		return err
	}
	if arrived, err := a.await(ctx, p, time.Now().Add(wait)); !arrived {
		return err
	}
	m, found, err := store.First(ctx, a.store, store.Current,
		store.SQL(`SELECT `+messageColumns).Join(p.deliverable(a.now())).Append(`AND visible_at <= ? ORDER BY priority DESC, seq LIMIT 1`, a.now()), (*Message).columns)
	if !found {
		return err
	}
	if err := pass(m); err != nil {
		return err
	}
	return a.markHandled(context.WithoutCancel(ctx), m) // or a relay that is stopped now would send it again
}

// MarkHandled closes mail that waits, without taking it or any other.
func (a *Agora) MarkHandled(ctx context.Context, caller grant.Holder, id string) error {
	m, err := a.Message(ctx, caller, id)
	if err = cmp.Or(err, caller.Require(grant.Inbox, m.To)); err != nil || m.State == "handled" {
		return err
	} else if m.State != "queued" {
		return fault.Conflict.Errorf("message %s is %s, and only mail that is queued can be marked as handled", id, m.State)
	}
	return a.markHandled(ctx, m)
}

// markHandled closes mail for which nobody holds a receipt.
func (a *Agora) markHandled(ctx context.Context, m Message) error {
	return a.store.CommitRepeatable(ctx,
		store.SQL(`UPDATE messages SET state = 'handled', holder = NULL, closed_at = ? WHERE id = ? AND state = 'open'`, a.now(), m.ID),
		ifChanged(journal.New(within(ctx, m.Trace), event.MessageAcknowledged, m.To, about{[]string{m.ID}})))
}

// Undecided returns the ids of each entity's first pending approvals, oldest first. It reads no closed one, and so can be asked often.
func (a *Agora) Undecided(ctx context.Context, each int) ([]string, error) {
	return store.Values[string](ctx, a.store, store.Current, store.SQL(`SELECT id FROM (
		SELECT id, seq, row_number() OVER (PARTITION BY entity ORDER BY seq) AS n FROM approvals INDEXED BY approvals_expiring
		WHERE closed_at IS NULL AND expires_at > ? AND state = 'pending') WHERE n <= ? ORDER BY seq`, a.now(), each))
}
