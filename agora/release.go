package agora

import (
	"context"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

// ReleaseRun lets go of all that a run held when it ended, so that its replacement need not wait for any timeout.
// If it was ended on purpose, as by a halt or a restart, that uses up no attempt of its mail or its tasks.
func (a *Agora) ReleaseRun(ctx context.Context, run string, onPurpose bool) error {
	a.desks.forget(run)
	held, err := store.Values[string](ctx, a.store, store.Current, store.SQL(`SELECT recipient FROM messages WHERE holder = ?
		UNION SELECT '' FROM tasks WHERE holder = ? UNION SELECT '' FROM locks WHERE holder = ? UNION SELECT '' FROM effects WHERE holder = ?`, run, run, run, run))
	if err != nil || len(held) == 0 {
		return err
	}
	defer a.announce(Hint{Inboxes: held})
	its, stamp := store.SQL(`holder = ?`, run), ident.New()
	if !onPurpose {
		return a.store.CommitRepeatable(ctx, letGo(ctx, its)...)
	}
	defer a.announceMove(ctx, stamp)
	return a.store.Commit(ctx, move{
		verb: release, where: its, reason: store.SQL(`'its run was stopped'`),
		then: append([]store.Statement{store.SQL(`UPDATE messages SET max_attempts = max_attempts + 1 WHERE`).Join(its)}, letGo(ctx, its)...),
	}.statements(ctx, stamp, a.now(), false)...)
}

// ReleaseLease returns the statements that let go of all that was taken under a lease. They belong in the
// batch that passes the lease on, since the host that ran it may be dead, and would never do so itself.
func ReleaseLease(ctx context.Context, lease string) []store.Statement {
	return letGo(ctx, store.SQL(`holder > '' AND lease = ?`, lease))
}

// letGo gives mail back. Claims, locks and intents are made to run out, which voids them at once and leaves the rest to the chores.
func letGo(ctx context.Context, held store.Statement) []store.Statement {
	return []store.Statement{
		aboutEach(ctx, event.MessageReleased, held),
		store.SQL(`UPDATE messages SET visible_at = 0, holder = NULL WHERE`).Join(held),
		store.SQL(`UPDATE tasks SET expires_at = 0 WHERE`).Join(held),
		store.SQL(`UPDATE locks SET expires_at = 0 WHERE`).Join(held),
		store.SQL(`UPDATE effects SET due_at = 0 WHERE`).Join(held),
	}
}

// whyLapsed is SQL for the reason that something ran out, by the column that holds its end.
func whyLapsed(column, timedOut string) string {
	return `iif(` + column + ` = 0, 'its run ended', '` + timedOut + `')`
}
