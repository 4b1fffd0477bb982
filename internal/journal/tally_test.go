package journal_test

import (
	"testing"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/store/storetest"
)

func TestAFullJournalReachesBackOnlyToItsOldestEvent(t *testing.T) {
	s, now := storetest.Embedded(t, journal.Schema()), time.Now().Truncate(time.Millisecond)
	oldest := now.Add(-time.Hour)
	for _, step := range []struct {
		events  int
		horizon time.Time
	}{{10, now.Add(-journal.MaxAge)}, {journal.MaxEvents, oldest}} {
		err := s.Commit(store.Patiently(t.Context()), store.SQL(`WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT ?)
			INSERT INTO events (id, at, type, entity, host, actor, run, trace, source, data) SELECT i, ? + i, ?, 'scout', '', '', '', '', '', '{}' FROM n`,
			step.events, oldest, event.EntityStarted))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := journal.Horizon(t.Context(), s, now); err != nil || !got.Equal(step.horizon) {
			t.Errorf("after %d events the horizon is %s (%v), want %s", step.events, got, err, step.horizon)
		}
	}
}
