package agora

import (
	"cmp"
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const (
	onLastTry  = `state = 'open' AND attempt >= max_attempts`
	buryAtOnce = 200
	// buryEvery is the longest that the loop sleeps, in case a wake-up was missed.
	buryEvery  = time.Minute
	retryPause = time.Second
)

// Run turns mail into dead letters as its last attempt runs out, until ctx ends.
func (a *Agora) Run(ctx context.Context, log zerolog.Logger) {
	woken, stop := a.lastTries.watch("")
	defer stop()
	for failing := false; ; {
		pause, err := a.Bury(ctx)
		if err != nil && !failing && ctx.Err() == nil && a.store.Outage() == nil {
			log.Warn().Err(err).Msg("cannot set dead letters aside; retrying")
		}
		if failing = err != nil; failing {
			pause = retryPause
		}
		if sleep(ctx, pause, woken) != nil {
			return
		}
	}
}

// Bury makes one pass of [Agora.Run], and returns the time until the next is due.
func (a *Agora) Bury(ctx context.Context) (time.Duration, error) {
	now := a.now()
	doomed, err := store.Select(ctx, a.store, store.Current,
		store.SQL(`SELECT id, recipient, visible_at FROM messages WHERE `+onLastTry+` ORDER BY visible_at LIMIT ?`, buryAtOnce),
		func(m *Message) []any { return []any{&m.ID, &m.To, &m.visibleAt} })
	next := buryEvery
	if len(doomed) == buryAtOnce {
		next = 0
	}
	var statements []store.Statement
	for _, m := range doomed {
		if m.visibleAt.After(now) {
			next = min(buryEvery, m.visibleAt.Sub(now))
			break
		}
		statements = append(statements,
			store.SQL(`UPDATE messages SET state = 'dead', holder = NULL, closed_at = ? WHERE id = ? AND visible_at <= ? AND `+onLastTry, now, m.ID, now),
			journal.New(ctx, event.MessageDead, m.To, nil).From(store.SQL(`? WHERE changes() > 0`, store.JSON(about{[]string{m.ID}}))))
	}
	return next, cmp.Or(err, a.store.Commit(ctx, statements...))
}

// Requeue gives a dead letter a fresh set of attempts.
func (a *Agora) Requeue(ctx context.Context, caller grant.Holder, id string) error {
	return a.changeDead(ctx, caller, id, event.MessageRequeued,
		`UPDATE messages SET state = 'open', attempt = 0, visible_at = 0, delivery = NULL, closed_at = NULL`)
}

// Discard removes a dead letter.
func (a *Agora) Discard(ctx context.Context, caller grant.Holder, id string) error {
	return a.changeDead(ctx, caller, id, event.MessageDiscarded, `DELETE FROM messages`)
}

func (a *Agora) changeDead(ctx context.Context, caller grant.Holder, id string, what event.Type, change string) error {
	m, err := a.Message(ctx, caller, id)
	if err != nil {
		return err
	}
	if err := caller.Require(grant.Inbox, m.To); err != nil {
		return err
	}
	defer a.announce(Hint{Inboxes: []string{m.To}})
	_, err = store.Once(ctx, a.store, func() (struct{}, []store.Statement, error) {
		return struct{}{}, []store.Statement{
			store.SQL(change+` WHERE id = ? AND state = 'dead'`, id), store.Changed("dead"),
			journal.New(ctx, what, m.To, about{[]string{id}}).Statement(),
		}, nil
	})
	if store.Tripped(err, "dead") {
		return fault.Conflict.Errorf("message %s is %s; only a dead letter can be requeued or discarded", id, m.State)
	}
	return err
}
