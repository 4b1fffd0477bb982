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

const (
	onLastTry = `state = 'open' AND attempt >= max_attempts`
	expiring  = `state = 'open' AND expires_at IS NOT NULL`
	// expiry lets a reader finish what it was given in time.
	expiry = `max(expires_at, visible_at)`
)

// bury turns mail into dead letters when its last attempt has run out.
func (a *Agora) bury(ctx context.Context, now time.Time) error {
	doomed := first("messages", onLastTry, "visible_at", now)
	senders, err := store.Values[string](ctx, a.store, store.Current, store.SQL(`SELECT DISTINCT sender FROM messages WHERE`).Join(doomed))
	defer a.announce(Hint{Inboxes: senders}) // who may be waiting for a reply
	return cmp.Or(err, a.store.CommitRepeatable(ctx, aboutEach(ctx, event.MessageDead, doomed),
		store.SQL(`UPDATE messages SET state = 'dead', holder = NULL WHERE`).Join(doomed)))
}

func (a *Agora) expireMail(ctx context.Context, now time.Time) error {
	late := first("messages", expiring, expiry, now)
	return a.store.CommitRepeatable(ctx, aboutEach(ctx, event.MessageExpired, late),
		store.SQL(`UPDATE messages SET state = 'expired', holder = NULL, closed_at = ? WHERE`, now).Join(late))
}

// Mail that comes into the open again is numbered afresh, so that it follows all that a stream has passed.
const nextNumber = `UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'messages'`

func reopen(now time.Time) store.Statement {
	return store.SQL(`UPDATE messages SET state = 'open', visible_at = 0, awaits = NULL, opened_at = ?, seq = (SELECT seq FROM sqlite_sequence WHERE name = 'messages')`, now)
}

// endDelays queues the mail whose time has come.
func (a *Agora) endDelays(ctx context.Context, now time.Time) error {
	due, err := store.Select(ctx, a.store, store.Current,
		store.SQL(`SELECT id, recipient FROM messages WHERE`).Join(first("messages", `state = 'delayed'`, "visible_at", now)).Append(`ORDER BY visible_at, seq`),
		func(m *Message) []any { return []any{&m.ID, &m.To} })
	if err != nil {
		return err
	}
	var statements []store.Statement
	var news Hint
	for _, m := range due {
		news.Inboxes = append(news.Inboxes, m.To)
		statements = append(statements, store.SQL(nextNumber), reopen(now).Append(`WHERE id = ? AND state = 'delayed'`, m.ID))
	}
	defer a.announce(news)
	return a.store.CommitRepeatable(ctx, statements...)
}

// Requeue gives a dead letter a fresh set of attempts, and no expiry.
func (a *Agora) Requeue(ctx context.Context, caller grant.Holder, id string) error {
	return a.changeDead(ctx, caller, id, event.MessageRequeued, reopen(a.now()).Append(`, attempt = 0, delivery = NULL, expires_at = NULL WHERE state = 'dead'`))
}

// Discard removes a dead letter, or mail whose delay has not ended.
func (a *Agora) Discard(ctx context.Context, caller grant.Holder, id string) error {
	return a.changeDead(ctx, caller, id, event.MessageDiscarded, store.SQL(`DELETE FROM messages WHERE state IN ('dead', 'delayed')`))
}

func (a *Agora) changeDead(ctx context.Context, caller grant.Holder, id string, what event.Type, change store.Statement) error {
	m, err := a.Message(ctx, caller, id)
	if err == nil && m.State != Delayed { // its sender may take that back
		err = caller.Require(grant.Inbox, m.To)
	}
	if err != nil {
		return err
	}
	defer a.announce(Hint{Inboxes: []string{m.To}})
	return refusals{
		"dead": fault.Conflict.Errorf("message %s is %s; only a dead letter can be requeued, and only that or delayed mail discarded", id, m.State),
	}.of(a.change(ctx, func() ([]store.Statement, error) {
		return []store.Statement{
			store.SQL(nextNumber), change.Append(`AND id = ?`, id), store.Changed("dead"),
			journal.New(within(ctx, m.Trace), what, m.To, about{[]string{id}}).Statement(),
		}, nil
	}))
}

// change is [store.Once] for a change that has no result.
func (a *Agora) change(ctx context.Context, plan func() ([]store.Statement, error)) error {
	_, err := store.Once(ctx, a.store, func() (struct{}, []store.Statement, error) {
		statements, err := plan()
		return struct{}{}, statements, err
	})
	return err
}
