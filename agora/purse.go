package agora

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

// A reservation is charged to several purses at once: each of the entity's budgets in its unit, and the
// budget of its task and of every task above that. What a subtask has been given and has not spent is
// promised, and so is not its parent's to spend until the subtask is finished.

// Money is an amount of some unit, as a caller gives it.
type Money struct {
	Amount float64
	Unit   string
}

func (m Money) exact() (unit.Amount, string, error) {
	amount, err := unit.AmountOf(m.Amount)
	if err != nil {
		return 0, "", fault.Invalid.Errorf("amount: %w", err)
	}
	name := strings.ToLower(m.Unit)
	if err := ident.CheckName(name); err != nil {
		return 0, "", fault.Invalid.Errorf("unit: %w", err)
	}
	return amount, name, nil
}

// period returns the span of an allowance that holds now. Both ends are zero for one that never starts afresh.
func period(a configs.Allowance, now time.Time) (from, until time.Time) {
	now = now.UTC()
	switch a.Per {
	case "hour":
		return now.Truncate(time.Hour), now.Truncate(time.Hour).Add(time.Hour)
	case "day":
		return now.Truncate(day), now.Truncate(day).Add(day)
	case "week": // the zero time is a Monday
		return now.Truncate(7 * day), now.Truncate(7 * day).Add(7 * day)
	case "month":
		from = time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.UTC)
		return from, from.AddDate(0, 1, 0)
	}
	return from, until
}

func entityPurse(entity string, a configs.Allowance, now time.Time) string {
	from, _ := period(a, now)
	return fmt.Sprintf("%s/%s/%s/%s", entity, a.Unit, a.Per, from.Format("2006010215"))
}

// taskPurses returns the ids that the purses of some tasks have, if they exist.
func taskPurses(tasks []string, unitName string) []string {
	ids := []string{}
	for _, task := range tasks {
		ids = append(ids, task+"/"+unitName)
	}
	return ids
}

func taskBudget(asked []Money) (budget []TaskBudget, err error) {
	for _, m := range asked {
		amount, name, err := m.exact()
		if err != nil {
			return nil, err
		} else if slices.ContainsFunc(budget, func(b TaskBudget) bool { return b.Unit == name }) {
			return nil, fault.Invalid.Errorf("the budget has %s twice; give each unit once", name)
		}
		budget = append(budget, TaskBudget{Unit: name, Limit: amount})
	}
	return budget, nil
}

// fund returns the statements that give a new task its purses, each out of the nearest above it. Where there
// is none, that of a workflow is held in escrow: it is part of each of its entity's budgets in that unit.
func fund(t Task) (statements []store.Statement) {
	for _, b := range t.Budget {
		var escrow string
		if t.Workflow != "" {
			escrow = t.Queue + "/" + b.Unit
		}
		line := taskPurses(t.lineage, b.Unit)
		statements = append(statements, store.SQL(`INSERT INTO purses (id, unit, task, cap, source) VALUES (?, ?, ?, ?,
			coalesce((SELECT p.id FROM json_each(?) above JOIN purses p ON p.id = above.value ORDER BY above.key DESC LIMIT 1), ?))`,
			line[len(line)-1], b.Unit, t.ID, b.Limit, store.JSON(line), orNull(escrow)))
	}
	if statements == nil {
		return nil
	}
	return append(statements, sourcesHold(t.ID))
}

// escrowHolds returns the statements which guard that a workflow's entity can back all that is in escrow.
func (a *Agora) escrowHolds(t Task) (statements []store.Statement) {
	if t.Workflow == "" {
		return nil
	}
	spec, _ := a.host.Spec(t.Queue) // one that is gone has no budgets
	for _, b := range spec.Budgets {
		if now := a.now(); slices.ContainsFunc(t.Budget, func(own TaskBudget) bool { return own.Unit == b.Unit }) {
			statements = append(statements, openPurse(spec.Name, b, now), withinBudget(store.SQL(`?`, entityPurse(spec.Name, b, now))))
		}
	}
	return statements
}

func openPurse(entity string, b configs.Allowance, now time.Time) store.Statement {
	_, until := period(b, now)
	return store.SQL(`INSERT INTO purses (id, unit, ends_at, cap) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET cap = excluded.cap`, entityPurse(entity, b, now), b.Unit, until, b.Limit.Exact())
}

// sourcesHold guards that the purses out of which a task's come are not overdrawn.
func sourcesHold(task string) store.Statement {
	return withinBudget(store.SQL(`SELECT source FROM purses WHERE task = ?`, task))
}

// promised is SQL for what some unfinished tasks have been given and have not spent. sources is SQL for a list.
func promised(sources string) string {
	return `(SELECT coalesce(sum(max(0, c.cap - c.used)), 0) FROM purses c JOIN tasks t ON t.id = c.task WHERE c.source IN (` + sources + `) AND t.closed_at IS NULL)`
}

// left is SQL for what the purse p has neither spent nor promised. An entity's also backs what is in escrow.
func left() string {
	return `p.cap - p.used - ` + promised(`p.id, iif(p.task IS NULL, substr(p.id, 1, instr(p.id, '/')) || p.unit, NULL)`)
}

// Budgeted returns the units in which an entity has a budget, or a task that it works on, or one above that.
func (a *Agora) Budgeted(ctx context.Context, spec *configs.Entity, t *Task) (units []string, err error) {
	if t != nil {
		units, err = store.Values[string](ctx, a.store, store.Current, store.SQL(`SELECT unit FROM purses WHERE`).Join(store.Among("task", t.lineage)))
	}
	for _, b := range spec.Budgets {
		units = append(units, b.Unit)
	}
	return units, err
}

// withinBudget guards that none of some purses is overdrawn.
func withinBudget(ids store.Statement) store.Statement {
	return store.GuardThat("budget", store.SQL(`NOT EXISTS (SELECT 1 FROM purses p WHERE `+left()+` < 0 AND p.id IN (`).Join(ids).Append(`))`))
}
