package agora

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
)

const (
	atOnce = 200 // rows that one batch of a chore changes
	// choresPause lets a burst of commits share one pass.
	choresPause = 25 * time.Millisecond
	// lookEvery bounds how late a host finds what fell due by another's writes, or by a clock that jumped.
	lookEvery  = 15 * time.Second
	retryPause = time.Second
)

// chore is a change that falls due with time. Any host may do it, or several at once.
type chore struct {
	due string // SQL for the time at which there is next something to do, or NULL
	do  func(ctx context.Context, now time.Time) error
}

func (a *Agora) chores() []chore {
	return []chore{
		{`SELECT min(visible_at) FROM messages WHERE state = 'delayed'`, a.endDelays},
		{`SELECT min(visible_at) FROM messages WHERE ` + onLastTry, a.bury},
		{`SELECT min(` + expiry + `) FROM messages WHERE ` + expiring, a.expireMail},
		{`SELECT min(due_at) FROM subscriptions WHERE due_at IS NOT NULL`, a.mailPosts},
		{`SELECT min(expires_at) FROM tasks WHERE expires_at IS NOT NULL`, a.lapseClaims},
		{`SELECT min(ready_at) FROM tasks WHERE ` + parkedTasks, a.unparkTasks},
		{`SELECT min(deadline) FROM tasks WHERE ` + underDeadline, a.failOverdue},
		{`SELECT min(expires_at) FROM locks`, a.lapseLocks},
		{`SELECT min(expires_at) FROM approvals WHERE closed_at IS NULL`, a.expireApprovals},
		{`SELECT min(due_at) FROM effects WHERE ` + intended, a.lapseIntents},
		{`SELECT 0 WHERE ` + ledger.Unsealed, func(ctx context.Context, _ time.Time) error { return ledger.Seal(ctx, a.store) }},
	}
}

// first is SQL for the rows of a table whose time has come, as many as one batch takes.
func first(table, where, at string, now time.Time) store.Statement {
	return store.SQL(table+`.rowid IN (SELECT rowid FROM `+table+` WHERE `+where+` AND `+at+` <= ? ORDER BY `+at+` LIMIT ?)`, now, atOnce)
}

// Run makes a pass after each commit and whenever something falls due, until ctx ends.
func (a *Agora) Run(ctx context.Context, log zerolog.Logger) {
	for failing := false; ctx.Err() == nil; {
		committed := a.store.Committed()
		pause, err := a.Pass(ctx)
		if err != nil && !failing && ctx.Err() == nil && a.store.Outage() == nil {
			log.Warn().Err(err).Msg("cannot end delays, claims and approvals on time; retrying")
		}
		if failing = err != nil; failing {
			pause, committed = retryPause, nil
		}
		_ = sleep(ctx, pause, committed)
		_ = sleep(ctx, choresPause, nil)
	}
}

// Pass does the chores that are due, and returns the time until the next is. It costs one read if none is.
func (a *Agora) Pass(ctx context.Context) (time.Duration, error) {
	chores, now, pause := a.chores(), a.now(), lookEvery
	queries, due, columns := make([]string, len(chores)), make([]*time.Time, len(chores)), make([]any, len(chores))
	for i, c := range chores {
		queries[i], columns[i] = "("+c.due+")", &due[i]
	}
	_, _, err := store.First(ctx, a.store, store.Current, store.SQL(`SELECT `+strings.Join(queries, ", ")), func(*struct{}) []any { return columns })
	for i, c := range chores {
		if due[i] == nil {
			continue
		}
		if pause = min(pause, due[i].Sub(now)); !due[i].After(now) {
			err = errors.Join(err, c.do(ctx, now))
		}
	}
	return max(pause, 0), err
}
