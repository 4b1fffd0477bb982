package agora

import (
	"context"
	"strings"
	"time"

	"github.com/rig/rig/internal/store"
)

// Work that has to wait is parked, and has no run meanwhile: mail is delayed, and a task is blocked.
// Triggers make it due in the transaction that settles what it awaits, and the chores then open it.

const (
	awaitsTime  = "time"
	parkedTasks = `awaits IS NOT NULL AND state = 'blocked'`
)

// Wait is what parked work awaits: "approval/ID", "effect/ID" or "task/ID", or else a time.
type Wait struct {
	Subject string
	Until   time.Time
}

// unsettled are the rows that can be awaited, by the word that names them, while they have no outcome.
func unsettled() map[string]string {
	return map[string]string{"approval": `state = 'pending'`, "effect": `closed_at IS NULL`, "task": `closed_at IS NULL`}
}

// set is SQL that parks a row, whose time is in a column. If its subject was settled first, it is due at once.
func (w Wait) set(column string, now time.Time) store.Statement {
	kind, id, _ := strings.Cut(w.Subject, "/")
	if unsettled()[kind] == "" {
		return store.SQL(`awaits = ?, `+column+` = ?`, awaitsTime, max(w.Until.UnixMilli(), now.UnixMilli()))
	}
	return store.SQL(`awaits = ?, `+column+` = iif(EXISTS (SELECT 1 FROM `+kind+`s s WHERE s.id = ? AND s.`+unsettled()[kind]+`), ?, 0)`, w.Subject, id, now.Add(untilSettled))
}

func parkingTables() []string {
	statements := []string{
		`ALTER TABLE messages ADD COLUMN awaits TEXT`,
		`ALTER TABLE tasks ADD COLUMN awaits TEXT`,
		`CREATE INDEX messages_parked ON messages (awaits) WHERE awaits IS NOT NULL`,
		`CREATE INDEX tasks_parked ON tasks (awaits) WHERE ` + parkedTasks,
	}
	for _, kind := range []string{"approval", "effect", "task"} {
		subject := `awaits = '` + kind + `/' || new.id`
		statements = append(statements, `CREATE TRIGGER `+kind+`_settled AFTER UPDATE OF state ON `+kind+`s WHEN NOT (new.`+unsettled()[kind]+`) BEGIN
			UPDATE messages SET visible_at = 0 WHERE `+subject+` AND +state = 'delayed'; UPDATE tasks SET ready_at = 0 WHERE `+subject+` AND `+parkedTasks+`; END`)
	}
	return statements
}

func (a *Agora) unparkTasks(ctx context.Context, now time.Time) error {
	return a.sweep(ctx, now, move{verb: unpark, where: first("tasks", parkedTasks, "ready_at", now), reason: store.SQL(`NULL`), set: store.SQL(`awaits = NULL`)})
}
