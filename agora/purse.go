package agora

import (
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

// fund returns the statements that give a new task its purses, each out of the nearest above it.
func fund(t Task) (statements []store.Statement) {
	for _, b := range t.Budget {
		line := taskPurses(t.lineage, b.Unit)
		statements = append(statements, store.SQL(`INSERT INTO purses (id, unit, task, cap, source) VALUES (?, ?, ?, ?,
			(SELECT p.id FROM json_each(?) above JOIN purses p ON p.id = above.value ORDER BY above.key DESC LIMIT 1))`, line[len(line)-1], b.Unit, t.ID, b.Limit, store.JSON(line)))
	}
	if statements == nil {
		return nil
	}
	return append(statements, withinBudget(store.SQL(`SELECT source FROM purses WHERE task = ?`, t.ID)))
}

// left is SQL for what the purse p has neither spent nor promised.
const left = `p.cap - p.used - (SELECT coalesce(sum(max(0, c.cap - c.used)), 0) FROM purses c JOIN tasks t ON t.id = c.task WHERE c.source = p.id AND t.closed_at IS NULL)`

// withinBudget guards that none of some purses is overdrawn.
func withinBudget(ids store.Statement) store.Statement {
	return store.GuardThat("budget", store.SQL(`NOT EXISTS (SELECT 1 FROM purses p WHERE `+left+` < 0 AND p.id IN (`).Join(ids).Append(`))`))
}
