package entities

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/rig/rig/entities/internal/lifecycle"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// Retention of run history.
const (
	historyAge       = 90 * 24 * time.Hour
	historyPerEntity = 1000
)

// Schema returns the tables, which belong in the host store.
func Schema() store.Schema {
	return store.Schema{Name: "entities", Steps: []store.Step{{SQL: []string{
		`CREATE TABLE instances (
			entity TEXT NOT NULL, instance INTEGER NOT NULL, state TEXT NOT NULL, digest TEXT NOT NULL,
			PRIMARY KEY (entity, instance)) STRICT`,
		`CREATE TABLE runs (
			seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, entity TEXT NOT NULL, instance INTEGER NOT NULL, pid INTEGER,
			started_at INTEGER NOT NULL, ended_at INTEGER, cause TEXT NOT NULL, reason TEXT NOT NULL,
			exit_code INTEGER, signal TEXT NOT NULL, dropped_bytes INTEGER NOT NULL) STRICT`,
		`CREATE INDEX runs_by_entity ON runs (entity, started_at, id)`,
		`CREATE INDEX runs_open ON runs (seq) WHERE ended_at IS NULL`,
	}}}}
}

func saveInstance(at slot, state lifecycle.State, digest string) store.Statement {
	return store.SQL(`INSERT OR REPLACE INTO instances VALUES (?, ?, ?, ?)`, at.entity, at.instance, store.JSON(state), digest)
}

func forgetInstance(at slot) journal.Entry {
	return journal.Entry{Statements: []store.Statement{store.SQL(`DELETE FROM instances WHERE entity = ? AND instance = ?`, at.entity, at.instance)}}
}

// Record is a run in the history.
type Record struct {
	ID           string
	Entity       string
	Instance     int
	PID          *int // nil if it never started
	StartedAt    time.Time
	EndedAt      time.Time // zero while it lives; for a lost run, when the loss was noticed
	Cause        string
	Reason       string
	ExitCode     *int // nil if it was killed, or is not known
	Signal       string
	DroppedBytes int64
}

const recordColumns = `id, entity, instance, pid, started_at, ended_at, cause, reason, exit_code, signal, dropped_bytes`

func (r *Record) columns() []any {
	return []any{&r.ID, &r.Entity, &r.Instance, &r.PID, &r.StartedAt, &r.EndedAt, &r.Cause, &r.Reason, &r.ExitCode, &r.Signal, &r.DroppedBytes}
}

func (r Record) save() store.Statement {
	return store.SQL(`INSERT INTO runs (`+recordColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET (ended_at, cause, reason, exit_code, signal, dropped_bytes) =
			(excluded.ended_at, excluded.cause, excluded.reason, excluded.exit_code, excluded.signal, excluded.dropped_bytes)`,
		r.columns()...)
}

func (r Record) end(cause lifecycle.Cause, why string, at time.Time) Record {
	r.Cause, r.Reason, r.EndedAt = string(cause), strings.ToValidUTF8(why, "\uFFFD"), at
	return r
}

func failedStart(at slot, err error) Record {
	now := time.Now()
	return Record{ID: ident.New(), Entity: at.entity, Instance: at.instance, StartedAt: now}.end(lifecycle.FailedToStart, err.Error(), now)
}

// HistoryCursor returns the cursor of the runs that are older than one. It means the same on every host.
func HistoryCursor(started time.Time, id string) string {
	return fmt.Sprintf("%d.%s", started.UnixMilli(), id)
}

// History returns a page of an entity's runs on this host, newest first, and whether there are more.
func (h *Host) History(ctx context.Context, entity string, page store.Page) (records []Record, more bool, err error) {
	before, id := int64(math.MaxInt64>>11), ""
	if _, err := fmt.Sscanf(page.Cursor, "%15d.%s", &before, &id); err != nil && page.Cursor != "" {
		return nil, false, store.BadCursor(page.Cursor)
	}
	h.opts.Recorder.Flush(ctx)
	records, err = store.Select(ctx, h.opts.Store, store.Current, store.SQL(`SELECT `+recordColumns+` FROM runs
		WHERE entity = ? AND (started_at, id) < (?, ?) ORDER BY started_at DESC, id DESC LIMIT ?`, entity, before, id, page.Rows()+1), (*Record).columns)
	return records[:min(len(records), page.Rows())], len(records) > page.Rows(), err
}

// Prune drops the history that is past its retention.
func (h *Host) Prune(ctx context.Context, now time.Time) error {
	return h.opts.Store.Prune(ctx, "runs", `ended_at < ? OR ended_at IS NOT NULL AND seq IN
		(SELECT seq FROM (SELECT seq, row_number() OVER (PARTITION BY entity ORDER BY seq DESC) AS n FROM runs) WHERE n > ?)`,
		now.Add(-historyAge), historyPerEntity)
}
