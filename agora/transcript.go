package agora

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// A transcript is the steps of the work on one message or task, and has its id. It only grows, and only the run
// that holds the work adds to it. It is kept apart from a task's own checkpoint, which all who read the queue can see.

const (
	maxSteps           = 5000
	maxTranscriptBytes = 16 << 20
	transcriptAge      = 7 * day // from the success of its work
)

// Step is one step that was taken.
type Step struct {
	Number    int // from 0
	Key, Data string
	Run       string
	At        time.Time
}

// Transcript sums one up.
type Transcript struct {
	ID, Entity         string
	State, Awaits      string // of its work
	Steps              int
	StartedAt, EndedAt time.Time
}

// Record adds a step to the transcript of work that the caller holds.
func (a *Agora) Record(ctx context.Context, caller grant.Holder, work string, c Step) error {
	holder, now := holderOf(ctx, caller), a.now()
	err := a.change(ctx, func() ([]store.Statement, error) {
		return []store.Statement{
			store.Guard("held", `EXISTS (SELECT 1 FROM messages WHERE id = ? AND holder = ? AND recipient = ? AND state = 'open' AND visible_at > ?
				UNION ALL SELECT 1 FROM tasks WHERE id = ? AND holder = ? AND expires_at > ?)`, work, holder, caller.Name, now, work, holder, now),
			store.Guard("next", `(SELECT count(*) = ? AND coalesce(min(entity = ?), 1) FROM checkpoints WHERE work = ?)`, c.Number, caller.Name, work),
			store.SQL(`INSERT INTO checkpoints (work, number, entity, run, at, bytes, key, data) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
				work, c.Number, caller.Name, journal.OriginOf(ctx).Run, now, len(c.Data), c.Key, c.Data),
			store.Guard("short", `(SELECT count(*) <= ? AND sum(bytes) <= ? FROM checkpoints WHERE work = ?)`, maxSteps, maxTranscriptBytes, work),
			journal.New(ctx, event.JobStepped, caller.Name, note{ID: work, Name: c.Key}).Statement(),
		}, cmp.Or(ident.CheckText("a transcript's id", work, maxID), checkGiven("key", c.Key, maxLabel), checkGiven("data", c.Data, maxBody))
	})
	return refusals{
		"held":  fault.Conflict.Errorf("%s does not hold the message or task %.40q, or no longer does; stop working on it", caller.Name, work),
		"next":  fault.Conflict.Errorf("checkpoint %d is not the next of transcript %s, or that is another's; read it again", c.Number, work),
		"short": fault.TooLarge.Errorf("a transcript holds at most %d steps and 16MiB; split the work", maxSteps),
	}.of(err)
}

// mayReadTranscripts admits the entity, and those who may read both its output and its mail.
func mayReadTranscripts(caller grant.Holder, entity string) error {
	if entityOf(caller) == entity {
		return nil
	}
	return cmp.Or(caller.Require(grant.Logs, entity), caller.Require(grant.Inbox, entity))
}

// Steps returns a page of a transcript, and its entity. Work on which nothing was recorded has none.
func (a *Agora) Steps(ctx context.Context, caller grant.Holder, work string, page store.Page) (entity string, list []Step, next string, err error) {
	if err := ident.CheckText("a transcript's id", work, maxID); err != nil {
		return "", nil, "", err
	}
	if entity, err = store.Value[string](ctx, a.store, store.Current, store.SQL(`SELECT entity FROM checkpoints WHERE work = ? AND number = 0`, work)); entity == "" {
		return "", nil, "", cmp.Or(err, fault.NotFound.Errorf("there is no transcript %.40q; one has the id of its message or task, and is kept for 7 days after that succeeded", work))
	} else if err := mayReadTranscripts(caller, entity); err != nil {
		return "", nil, "", err
	}
	list, next, err = store.Listing[Step]{
		Table: "checkpoints", Where: store.SQL(`work = ?`, work), Bytes: "bytes", Columns: `number, key, run, at, data`,
		Scan: func(c *Step) []any { return []any{&c.Number, &c.Key, &c.Run, &c.At, &c.Data} },
	}.Page(store.Patiently(ctx), a.store, page)
	return entity, list, next, err
}

// ofWork is SQL for a column of the message or the task that a row of checkpoints belongs to.
func ofWork(column string) string {
	return `(SELECT ` + column + ` FROM messages WHERE id = checkpoints.work UNION ALL SELECT ` + column + ` FROM tasks WHERE id = checkpoints.work)`
}

// Transcripts returns a page of an entity's.
func (a *Agora) Transcripts(ctx context.Context, caller grant.Holder, entity string, page store.Page) ([]Transcript, string, error) {
	if err := cmp.Or(ident.CheckName(entity), mayReadTranscripts(caller, entity)); err != nil {
		return nil, "", err
	}
	return store.Listing[Transcript]{
		Table: "checkpoints", Where: store.SQL(`entity = ? AND number = 0`, entity),
		Columns: `work, entity, at, ` + ofWork("state") + `, ` + ofWork("awaits") + `, ` + ofWork("closed_at") + `, (SELECT count(*) FROM checkpoints c WHERE c.work = checkpoints.work)`,
		Scan: func(t *Transcript) []any {
			return []any{&t.ID, &t.Entity, &t.StartedAt, &t.State, &t.Awaits, &t.EndedAt, &t.Steps}
		},
	}.Page(store.Patiently(ctx), a.store, page)
}

// pruneTranscripts drops whole ones, and never that of work which could be tried again.
func (a *Agora) pruneTranscripts(ctx context.Context, now time.Time) error {
	over, err := store.Values[string](store.Patiently(ctx), a.store, store.Current, store.SQL(`SELECT work FROM (
		SELECT work, state, closed_at, sum(iif(state IN ('handled', 'done'), bytes, 0)) OVER (ORDER BY closed_at DESC, work) AS newer FROM (
			SELECT work, sum(bytes) AS bytes, `+ofWork("state")+` AS state, `+ofWork("closed_at")+` AS closed_at FROM checkpoints GROUP BY work))
		WHERE state IS NULL OR state IN ('handled', 'done') AND (closed_at < ? OR newer > ?)`, now.Add(-transcriptAge), keptBytes))
	for some := range slices.Chunk(over, atOnce) {
		err = cmp.Or(err, a.store.CommitRepeatable(ctx, store.SQL(`DELETE FROM checkpoints WHERE`).Join(store.Among("work", some))))
	}
	return err
}
