package loom

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const (
	// evictStep bounds the entries that one statement evicts, so that a lowered budget does not hold up the store.
	evictStep = 200
	unlimited = -1
	// raced is the guard by which a batch says that what it was planned on has changed.
	raced    = "raced"
	maxRaces = 16
	fits     = "fits " // leads the name of each guard of a budget
)

// room makes room within an entity's budgets, and the store's.
type room struct {
	entity   string
	budgets  configs.Memory
	storeMax configs.Bytes
	now      time.Time
	step     int
	behind   bool   // a lowered budget is still being applied, so only what is pinned has to fit
	hopeful  bool   // there is probably nothing to evict; see roomy.go
	spare    string // the id of the entry that is being written
}

func (l *Loom) room(entity string) (room, error) {
	budgets, err := l.directory.Memory(entity)
	r := room{entity: entity, budgets: budgets, now: l.now(), step: evictStep}
	if !ident.IsSelfCheck(entity) {
		r.storeMax = l.directory.Loom().MaxBytes
	}
	return r, err
}

// change commits what plan returns, as [store.OnceAs] does. It plans again after a race. If one step
// of eviction is not enough, it first sweeps up what was over budget already, and then lifts that limit.
func change[T any](ctx context.Context, l *Loom, entity string, op store.Operation, lookFirst bool, plan func(room) (T, []store.Statement, error)) (result T, err error) {
	r, err := l.room(entity)
	r.hopeful = !l.crowded.has(entity)
	for races := 0; err == nil; {
		used := l.uses.waiting(entity)
		result, err = store.OnceAs(ctx, l.store, op, lookFirst, func() (T, []store.Statement, error) {
			result, statements, err := plan(r)
			return result, slices.Insert(statements, 0, saveUses(used)), err
		})
		switch {
		case err == nil:
			l.uses.saved(entity, used)
			return result, nil
		case store.Tripped(err, roomy):
			l.crowded.note(entity)
			r.hopeful, err = false, nil
		case store.Tripped(err, raced) && races < maxRaces:
			races, err = races+1, nil
		case store.Tripped(err, raced):
			err = fault.Busy.Errorf("other writers keep changing the same memory of %s; retry", entity)
		case r.refusal(err) != nil && r.step != unlimited && !r.behind:
			if err = l.sweep(ctx, entity, sweepWait); errors.Is(err, errBehind) {
				r.behind, err = true, nil
			} else {
				r.step = unlimited
			}
		case r.refusal(err) != nil:
			err = r.refusal(err)
		}
	}
	return result, err
}

// refusal puts the failure of a budget's guard in words, and is nil for any other error.
func (r room) refusal(err error) error {
	guard, _ := errors.AsType[store.GuardError](err)
	switch what, ours := strings.CutPrefix(guard.Name, fits); {
	case !ours:
		return nil
	case what == "store":
		return fault.OverBudget.Errorf("cannot store this: pinned entries leave it no share of the store's budget of %d bytes; "+
			"forget some, or raise loom.max_bytes", r.storeMax)
	case what == "entity":
		return fault.OverBudget.Errorf("cannot store this in the memory of %s: it and the pinned entries exceed the budget of %d bytes; "+
			"forget some, or raise memory.max_bytes", r.entity, r.budgets.MaxBytes)
	default:
		b := Shelf(what).budget(r.budgets)
		return fault.OverBudget.Errorf("cannot store this in the %s memory of %s: pinned entries leave no room in its "+
			"budget of %d bytes and %d entries; forget some, or raise memory.%[1]s", what, r.entity, b.MaxBytes, b.MaxCount)
	}
}

// after returns the statements that bring all within budget once memories have been added, or else fail the batch.
func (r room) after(ctx context.Context, added ...Memory) []store.Statement {
	var grown, touched []Shelf
	for _, m := range added {
		if grown, r.spare = append(grown, m.shelf()), m.ID; m.Supersedes != "" || m.Key != "" && m.Tier.keyed() {
			touched = append(touched, History)
		}
	}
	if touched = append(touched, grown...); r.hopeful {
		return []store.Statement{r.nothingToEvict(touched)}
	}
	statements, touched := r.evict(ctx, touched)
	bytes, count := "bytes", "count"
	if r.behind {
		bytes, count = "pinned_bytes", "pinned_count"
	}
	for _, s := range touched {
		// Pinned entries alone may exceed a budget that was lowered. That refuses only a write to their own shelf.
		b := s.budget(r.budgets)
		statements = append(statements, store.Guard(fits+string(s), `NOT EXISTS (SELECT 1 FROM memory_usage
			WHERE entity = ? AND shelf = ? AND (`+bytes+` > ? OR `+count+` > ?) AND (? OR count > pinned_count))`, r.entity, s, b.MaxBytes, b.MaxCount, slices.Contains(grown, s)))
	}
	for _, t := range r.totals() {
		statements = append(statements, store.GuardThat(fits+t.name, t.excess(bytes).Append(`<= 0`)))
	}
	return statements
}

// evict returns the statements that take a step towards the budgets of some shelves, of the
// shelves that those evict into, and of the totals. It also returns all those shelves.
func (r room) evict(ctx context.Context, from []Shelf) (statements []store.Statement, touched []Shelf) {
	touched = r.reach(from)
	for _, s := range touched {
		b := s.budget(r.budgets)
		if b.MaxAge > 0 {
			statements = append(statements, take(r.fate(s), r.expired(s, b)))
		}
		statements = append(statements, take(r.fate(s), r.walk(r.owed(s, b), time.Time{})))
	}
	for _, t := range r.totals() {
		statements = append(statements, take(store.SQL(`NULL`), r.walk(t.owed(r.spare), time.Time{})))
	}
	return append(statements,
		journal.New(ctx, event.MemoryEvicted, "", nil).Each(store.SQL(`SELECT entity, json_object('tier', shelf, 'into', fate, 'count', count(*), 'bytes', sum(bytes)) AS data
			FROM memory_evicting GROUP BY entity, shelf, fate ORDER BY min(rowid)`)),
		store.SQL(`DELETE FROM memory_evicting WHERE true`)), touched
}

// take evicts the memories whose seqs are selected.
func take(fate, seqs store.Statement) store.Statement {
	return store.SQL(`INSERT INTO memory_evicting SELECT seq, entity, shelf, bytes,`).Join(fate).
		Append(`FROM (`).Join(seqs).Append(`) CROSS JOIN memories USING (seq)`)
}

// fate is SQL for the shelf that takes a memory which s evicts, or NULL.
func (r room) fate(s Shelf) store.Statement {
	switch s.next(r.budgets) {
	case Shelf(Episodic): // what could never fit there goes at once, or it would push out all the rest first
		return store.SQL(`iif(bytes <= ? - coalesce((SELECT pinned_bytes FROM memory_usage WHERE entity = ? AND shelf = 'episodic'), 0), 'episodic', NULL)`,
			r.budgets.Episodic.MaxBytes, r.entity)
	case Backlog:
		return store.SQL(`iif(condensed, NULL, 'backlog')`)
	default:
		return store.SQL(`NULL`)
	}
}

// expired selects the seqs of a shelf's entries that are past its age budget.
// Here as elsewhere, a bare "LIMIT ?" would have SQLite compile the statement again at each use.
func (r room) expired(s Shelf, b configs.Budget) store.Statement {
	return store.SQL(`SELECT seq FROM memories INDEXED BY memories_by_time WHERE entity = ? AND shelf = ? AND held = 0 AND at < ? AND id != ? ORDER BY at LIMIT ? + 0`,
		r.entity, s, oldest(b, r.now), r.spare, r.step)
}

// owed selects by how many bytes and entries a shelf is over its budget.
func (r room) owed(s Shelf, b configs.Budget) store.Statement {
	return store.SQL(`SELECT entity, shelf, bytes - ? AS bytes, count - ? AS count FROM memory_usage WHERE entity = ? AND shelf = ?`, b.MaxBytes, b.MaxCount, r.entity, s)
}

// walk selects the seqs that pay what shelves owe. It follows each shelf in the order of eviction and stops
// as soon as that is enough, so its cost is that of the entries evicted. It passes over those before since.
func (r room) walk(owed store.Statement, since time.Time) store.Statement {
	return store.SQL(`WITH RECURSIVE walk (seq, keep, entity, shelf, bytes, count) AS (
		SELECT NULL, -9e18, entity, shelf, bytes, count FROM (`).Join(owed).Append(`) WHERE bytes > 0 OR count > 0
		UNION ALL SELECT m.seq, m.keep, m.entity, m.shelf, w.bytes - m.bytes, w.count - 1 FROM walk w CROSS JOIN memories m ON m.seq = (
			SELECT seq FROM memories INDEXED BY memories_to_evict WHERE entity = w.entity AND shelf = w.shelf AND NOT held
				AND (keep, seq) > (w.keep, coalesce(w.seq, 0)) AND id != ? AND at >= coalesce(?, at) ORDER BY keep, seq LIMIT 1)
		WHERE w.bytes > 0 OR w.count > 0)
		SELECT seq FROM walk WHERE seq IS NOT NULL LIMIT ? + 0`, r.spare, since, r.step)
}

// total is a budget of bytes over several shelves.
type total struct {
	name   string
	scope  store.Statement // a condition on memory_usage
	budget configs.Bytes
}

func entityTotal(entity string, budget configs.Bytes) total {
	return total{"entity", store.SQL(`entity = ?`, entity), budget}
}

func storeTotal(budget configs.Bytes) total {
	return total{"store", store.SQL(`entity NOT GLOB '@*'`), budget}
}

func (r room) totals() []total {
	return slices.DeleteFunc([]total{entityTotal(r.entity, r.budgets.MaxBytes), storeTotal(r.storeMax)}, func(t total) bool { return t.budget == 0 })
}

func (t total) excess(column string) store.Statement {
	return store.SQL(`(SELECT coalesce(sum(`+column+`), 0) - ? FROM memory_usage WHERE`, t.budget).Join(t.scope).Append(`)`)
}

// owed shares the excess out by cutting the largest shelves down to one level, so that a
// busy entity cannot push out the memory of a quiet one. With the k largest cut, that level
// is their sum less the excess, over k; and the true k is the one that gives the highest.
// To a pinned write, the store counts its shelf with the pins, so that pinning is no way to push others out.
func (t total) owed(spare string) store.Statement {
	return store.SQL(`WITH excess (bytes) AS MATERIALIZED (SELECT`).Join(t.excess("bytes")).Append(`),
		loose AS MATERIALIZED (SELECT entity, shelf, u.bytes - pinned_bytes -
				coalesce((SELECT iif(held, -pinned_bytes * ?, bytes) FROM memories WHERE id = ? AND +entity = u.entity AND shelf = u.shelf), 0) AS bytes
			FROM excess CROSS JOIN memory_usage u WHERE excess.bytes > 0 AND`, t.name == "store", spare).Join(t.scope).Append(`),
		levels AS (SELECT (sum(bytes) OVER larger - (SELECT bytes FROM excess)) / count(*) OVER larger AS level FROM loose
			WINDOW larger AS (ORDER BY bytes DESC ROWS UNBOUNDED PRECEDING))
		SELECT entity, shelf, bytes - (SELECT max(level) FROM levels) AS bytes, 0 AS count FROM loose WHERE (SELECT max(level) FROM levels) >= 0 OR ? = ''`, spare)
}
