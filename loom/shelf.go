package loom

import (
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
)

// Shelf is what a budget bounds: the current memories of one tier, or one of these.
type Shelf string

// The shelves that are not tiers.
const (
	History   Shelf = "history"  // superseded and rejected
	Proposals Shelf = "proposed" // waiting for a person
	Backlog   Shelf = "backlog"  // evicted, and waiting to be condensed
)

// shelves are in an order in which each evicts only into a later one.
func shelves() []Shelf {
	return []Shelf{Shelf(Working), Shelf(Episodic), Shelf(Semantic), Shelf(Summary), History, Proposals, Backlog}
}

func (s Shelf) budget(m configs.Memory) configs.Budget {
	switch s {
	case Shelf(Working):
		return m.Working
	case Shelf(Episodic):
		return m.Episodic
	case Shelf(Semantic):
		return m.Semantic
	case Shelf(Summary):
		return m.Summary
	case History:
		return m.History
	case Proposals:
		return configs.Budget{MaxBytes: 2 << 20, MaxCount: 1000}
	default:
		return configs.Budget{MaxBytes: 8 << 20, MaxCount: 20_000}
	}
}

// next returns the shelf that takes what this one evicts, or "".
func (s Shelf) next(m configs.Memory) Shelf {
	switch {
	case s == Shelf(Working):
		return Shelf(Episodic)
	case s == Shelf(Episodic) && m.Consolidate != nil:
		return Backlog
	}
	return ""
}

func (m Memory) shelf() Shelf {
	switch m.State {
	case Current:
		return Shelf(m.Tier)
	case Proposed:
		return Proposals
	case Evicted:
		return Backlog
	default:
		return History
	}
}

// oldest returns the time before which an entry is past its age budget.
func oldest(b configs.Budget, now time.Time) time.Time {
	if b.MaxAge == 0 {
		return time.Date(-1, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return now.Add(-b.MaxAge.Duration())
}

func (m Memory) expired(budgets configs.Memory, now time.Time) bool {
	return (!m.Pinned || m.State != Current) && m.At.Before(oldest(m.shelf().budget(budgets), now))
}

// checkFits refuses a memory that would not fit even on an empty shelf.
func (m Memory) checkFits(budgets configs.Memory, now time.Time) error {
	switch b := m.shelf().budget(budgets); {
	case m.bytes() > int64(b.MaxBytes):
		return fault.OverBudget.Errorf("cannot store %d bytes in the %s memory of %s: its whole budget is %d bytes; "+
			"shorten the memory, or raise memory.%[2]s.max_bytes", m.bytes(), m.shelf(), m.Entity, b.MaxBytes)
	case m.expired(budgets, now):
		return fault.OverBudget.Errorf("cannot store this in the %s memory of %s: it is already older than the budget of %s; "+
			"pin it, or raise memory.%[1]s.max_age", m.shelf(), m.Entity, b.MaxAge)
	}
	return nil
}
