package work

import (
	"context"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// Restore closes the open jobs of a store that comes from a backup.
func Restore(ctx context.Context, s *store.Store) error {
	return s.Commit(ctx, lose(ctx, store.SQL(`outcome IS NULL`), "the store was restored from a backup in which it was under way")...)
}

// lose returns the statements that close some open jobs as lost.
func lose(ctx context.Context, open store.Statement, why string) []store.Statement {
	return []store.Statement{
		journal.New(ctx, "", "", nil).EachOf(store.SQL(`SELECT ? AS type, entity, trace, '' AS task,
			json_object('run', run, 'outcome', ?, 'reason', ?, 'cost_usd', NULL) AS data FROM jobs WHERE`, event.JobSettled, lost, why).Join(open)),
		count(open, "+"),
		store.SQL(`UPDATE jobs SET outcome = ?, reason = ?, ended_at = ? WHERE`, lost, why, time.Now()).Join(open),
	}
}
