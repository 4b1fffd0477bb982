package agora

import (
	"context"
	"time"

	"github.com/rig/rig/internal/store"
)

// Depth is what waits in a name's inbox, and what of its waits for a person.
type Depth struct {
	Name       string
	Open, Dead int64 // mail
	Pending    int64 // approvals
	Unknown    int64 // effects

	// Since when the oldest of each has waited, or zero. Mail waits from the end of its delay until it is acknowledged.
	MailSince, PendingSince time.Time
}

// waitingSince is SQL for when the oldest open mail of a recipient began to wait. The lowest number is the oldest; see [nextNumber].
func waitingSince(recipient string) string {
	return `(SELECT coalesce(opened_at, sent_at) FROM messages WHERE seq =
		(SELECT min(seq) FROM messages INDEXED BY messages_by_inbox WHERE recipient = ` + recipient + ` AND state = 'open'))`
}

// Depths returns the depth of every name that has had mail, or has something waiting.
func (a *Agora) Depths(ctx context.Context) ([]Depth, error) {
	return store.Select(ctx, a.store, store.Current, store.SQL(`SELECT name, sum(open), sum(dead), sum(pending), sum(unknown), min(mailed), min(proposed) FROM (
		SELECT name, open, dead, 0 AS pending, 0 AS unknown, `+waitingSince("name")+` AS mailed, NULL AS proposed FROM inboxes WHERE name NOT GLOB '@*'
		UNION ALL SELECT entity, 0, 0, state = 'pending', 0, NULL, iif(state = 'pending', created_at, NULL) FROM approvals INDEXED BY approvals_expiring WHERE closed_at IS NULL
		UNION ALL SELECT entity, 0, 0, 0, 1, NULL, NULL FROM effects WHERE state = 'unknown' AND closed_at IS NULL) GROUP BY name`),
		func(d *Depth) []any {
			return []any{&d.Name, &d.Open, &d.Dead, &d.Pending, &d.Unknown, &d.MailSince, &d.PendingSince}
		})
}

// Backlog is a queue that has open tasks.
type Backlog struct {
	Queue string
	Since time.Time // when the oldest could first have been claimed; it may lie ahead
}

// Backlogs returns one for each such queue. It reads only the tasks that were added first, so that a long queue costs no more.
func (a *Agora) Backlogs(ctx context.Context) ([]Backlog, error) {
	return store.Select(ctx, a.store, store.Current, store.SQL(`SELECT name, (SELECT min(max(coalesce(moved_at, created_at), ready_at)) FROM tasks WHERE seq IN
		(SELECT seq FROM tasks t INDEXED BY tasks_by_queue WHERE queue = name AND t.state = 'open' ORDER BY seq LIMIT ?)) FROM queues WHERE state = 'open'`, store.DefaultPage),
		func(b *Backlog) []any { return []any{&b.Queue, &b.Since} })
}

// AttachedBytes returns what attachments count against their limit.
func (a *Agora) AttachedBytes(ctx context.Context) (int64, error) {
	return store.Value[int64](ctx, a.store, store.Current, store.SQL(`SELECT sum(max(bytes, ?)) FROM attachments`, leastCharge))
}
