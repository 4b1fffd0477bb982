package agora

import (
	"context"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// ReleaseRun gives back the mail that a run held when it ended, so that its
// replacement need not wait for the timeout.
func (a *Agora) ReleaseRun(ctx context.Context, run string) error {
	held := store.SQL(`holder = ? AND state = 'open'`, run)
	inboxes, err := store.Values[string](ctx, a.store, store.Current, store.SQL(`SELECT DISTINCT recipient FROM messages WHERE`).Join(held))
	if err != nil || len(inboxes) == 0 {
		return err
	}
	defer a.lastTries.wake("")
	defer a.announce(Hint{Inboxes: inboxes})
	var statements []store.Statement
	for _, inbox := range inboxes {
		statements = append(statements, released(ctx, inbox, held))
	}
	return a.store.Commit(ctx, append(statements, giveBack(held))...)
}

// ReleaseLease returns the statements that give back the mail which was taken under a lease
// of this entity. They belong in the batch that passes the lease on, since the host that
// ran it may be dead, and would never give the mail back itself.
func ReleaseLease(ctx context.Context, entity, lease string) []store.Statement {
	held := store.SQL(`holder > '' AND lease = ? AND state = 'open'`, lease)
	return []store.Statement{released(ctx, entity, held), giveBack(held)}
}

func released(ctx context.Context, inbox string, held store.Statement) store.Statement {
	return journal.New(ctx, event.MessageReleased, inbox, nil).From(
		store.SQL(`json_object('ids', json_group_array(id)) FROM messages WHERE`).Join(held).Append(`AND recipient = ? HAVING count(*) > 0`, inbox))
}

func giveBack(held store.Statement) store.Statement {
	return store.SQL(`UPDATE messages SET visible_at = 0, holder = NULL WHERE`).Join(held)
}
