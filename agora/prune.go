package agora

import (
	"context"
	"errors"
	"time"

	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// Retention of what has served its purpose. What waits, is dead or is unknown is never pruned.
const (
	handledAge    = 7 * day
	taskAge       = 30 * day
	recordAge     = 90 * day // of posts, approvals, effects and reservations
	uploadAge     = day
	selfCheckAge  = time.Minute
	postsPerTopic = 10_000
	keptRows      = 200_000   // of handled mail, and of posts
	keptBytes     = 256 << 20 // likewise, and of finished tasks
	keptTasks     = 50_000
	// Records are counted for each entity, so that no agent can crowd out another's.
	keptRecords     = 20_000
	keptRecordBytes = 64 << 20
)

// beyond is SQL for the rows that are not among the newest, by their number and their size.
func beyond(rows, bytes, order string) string {
	return `seq IN (SELECT seq FROM (SELECT seq, count(*) OVER newer AS n, sum(` + bytes + `) OVER newer AS total FROM ` + rows +
		` WINDOW newer AS (` + order + ` DESC ROWS UNBOUNDED PRECEDING)) WHERE n > ? OR total > ?)`
}

// Prune drops what is past its retention.
func (a *Agora) Prune(ctx context.Context) error {
	now := a.now()
	records := func(table, bytes, closed string) error {
		return a.store.Prune(ctx, table, closed+` AND (closed_at < ? OR `+beyond(table+` WHERE closed_at IS NOT NULL`, bytes, "PARTITION BY entity ORDER BY closed_at")+`)`,
			now.Add(-recordAge), keptRecords, keptRecordBytes)
	}
	return errors.Join(
		a.store.Prune(ctx, "messages", `closed_at < ?`, now.Add(-handledAge)),
		a.store.Prune(ctx, "messages", `recipient GLOB '@*' AND sent_at < ?`, now.Add(-selfCheckAge)),
		a.store.Prune(ctx, "messages", beyond(`messages WHERE closed_at IS NOT NULL`, "bytes", "ORDER BY closed_at"), keptRows, keptBytes),
		a.store.Prune(ctx, "loops", `at < ?`, now.Add(-handledAge)),
		a.store.Prune(ctx, "posts", `at < ? OR topic GLOB '@*' AND at < ?`, now.Add(-recordAge), now.Add(-selfCheckAge)),
		a.store.Prune(ctx, "posts", beyond("posts", "0", "PARTITION BY topic ORDER BY seq"), postsPerTopic, 0),
		a.store.Prune(ctx, "posts", beyond("posts", "bytes", "ORDER BY seq"), keptRows, keptBytes),
		a.pruneTasks(ctx, now),
		a.pruneTranscripts(ctx, now),
		a.pruneVersions(ctx, now),
		records("approvals", "bytes", `id NOT IN (SELECT id FROM plans WHERE due_at IS NOT NULL)`),
		records("effects", "bytes", "true"),
		records("reservations", "0", "true"),
		a.store.Prune(ctx, "purses", `ends_at < ?`, now.Add(-day)),
		a.store.CommitRepeatable(ctx, store.SQL(`DELETE FROM schedules WHERE wake_at IS NULL AND (definition != 'null' OR timing = '') AND saved_at < ?`, now.Add(-handledAge))),
		a.store.CommitRepeatable(ctx, store.SQL(`DELETE FROM challenges WHERE expires_at < ?`, now.Add(-handledAge)),
			store.SQL(`DELETE FROM outcomes WHERE source GLOB 'schedule/*' AND (entity, substr(source, 10)) NOT IN (SELECT entity, name FROM schedules)`)),
		a.pruneAttachments(ctx, now))
}

// pruneTasks drops finished tasks with their events, unless a task that is unfinished may want their results.
func (a *Agora) pruneTasks(ctx context.Context, now time.Time) error {
	const unwanted = `closed_at IS NOT NULL AND NOT EXISTS (SELECT 1 FROM tasks p WHERE p.id = tasks.parent AND p.closed_at IS NULL)
		AND NOT EXISTS (SELECT 1 FROM task_needs n JOIN tasks o ON o.id = n.task WHERE n.needs = tasks.id AND o.closed_at IS NULL)`
	for {
		ids, err := store.Values[string](store.Patiently(ctx), a.store, store.Current, store.SQL(`SELECT id FROM tasks WHERE (closed_at < ? OR `+
			beyond(`tasks WHERE closed_at IS NOT NULL`, "bytes", "ORDER BY closed_at")+`) AND `+unwanted+` LIMIT ?`, now.Add(-taskAge), keptTasks, keptBytes, store.MaxPage))
		if err != nil || len(ids) == 0 {
			return err
		}
		err = a.store.Commit(ctx, store.SQL(`DELETE FROM tasks WHERE `+unwanted+` AND`).Join(store.Among("id", ids)),
			store.Guard("unwanted", `changes() = ?`, len(ids)), journal.DropTasks(ids))
		if err != nil && !store.Tripped(err, "unwanted") { // if it is, one was retried meanwhile
			return err
		}
	}
}

// pruneAttachments drops those that nothing carries, one at a time since each may be large.
func (a *Agora) pruneAttachments(ctx context.Context, now time.Time) error {
	loose := store.SQL(`FROM attachments WHERE at < ? AND NOT EXISTS (SELECT 1 FROM attachment_links l WHERE l.hash = attachments.hash AND carrier != '')`, now.Add(-uploadAge))
	hashes, err := store.Values[string](store.Patiently(ctx), a.store, store.Current, store.SQL(`SELECT hash`).Join(loose))
	for i := 0; i < len(hashes) && err == nil; i++ {
		err = a.store.CommitRepeatable(ctx, store.SQL(`DELETE`).Join(loose).Append(`AND hash = ?`, hashes[i]))
	}
	return err
}
