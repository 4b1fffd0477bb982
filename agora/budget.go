package agora

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

// maxUnsettled bounds one entity's open reservations, and likewise its open approvals and effects.
const maxUnsettled = 1000

// The states of a reservation.
const (
	reserved = "reserved"
	settled  = "settled"
	refunded = "refunded"
)

// Reservation is an amount that is set aside, or was spent.
type Reservation struct {
	ID, Entity, Unit string
	Amount           unit.Amount
	State            string // reserved, settled or refunded
	Task, Note       string
	Trace            string
	At               time.Time

	purses []string
}

const reservationColumns = `id, entity, unit, amount, state, task, trace, at, purses, note`

func (r *Reservation) columns() []any {
	return []any{&r.ID, &r.Entity, &r.Unit, &r.Amount, &r.State, &r.Task, &r.Trace, &r.At, store.JSON(&r.purses), &r.Note}
}

// Spending asks for a reservation.
type Spending struct {
	Entity string
	Money
	Task string // whose budget is charged too; empty: the task that the caller claimed last
	Note string
}

// Reserve sets an amount aside, in every budget that applies or in none.
func (a *Agora) Reserve(ctx context.Context, caller grant.Holder, s Spending) (Reservation, error) {
	var r Reservation
	id, err := store.Once(ctx, a.store, func() (_ string, statements []store.Statement, err error) {
		spec, err := a.acting(caller, s.Entity)
		if err = cmp.Or(err, ident.CheckText("note", s.Note, maxLabel), a.checkHalt(s.Entity)); err != nil {
			return "", nil, err
		}
		if s.Task != "" && !slices.ContainsFunc(visitOf(ctx).held, func(w work) bool { return w.id == s.Task }) {
			return "", nil, fault.Conflict.Errorf("%s holds no claim on task %.40q, and so cannot spend its budget", caller.Name, s.Task)
		}
		r = Reservation{State: reserved, Task: cmp.Or(s.Task, visitOf(ctx).task()), Note: s.Note}
		statements, err = a.charge(ctx, &spec, s.Money, &r)
		return r.ID, append(append(mayAct(&spec), statements...), store.GuardThat("unit", store.SQL(`EXISTS (SELECT 1 FROM purses WHERE`).Join(store.Among("id", r.purses)).Append(`)`))), err
	})
	if err != nil {
		return Reservation{}, a.spendingRefusal(ctx, r, refusals{
			"unit": fault.Denied.Errorf("%s has no budget in %q, nor has its task; add one to its budgets", s.Entity, r.Unit),
		}.of(actingRefusals(s.Entity).of(err)))
	}
	return a.reservation(ctx, id)
}

// charge completes a reservation that has its state, task and note, and returns the statements that make it.
func (a *Agora) charge(ctx context.Context, spec *configs.Entity, m Money, r *Reservation) (statements []store.Statement, err error) {
	r.ID, r.Entity, r.Trace, r.At = ident.New(), spec.Name, journal.OriginOf(ctx).Trace, a.now()
	if r.Amount, r.Unit, err = m.exact(); err != nil {
		return nil, err
	}
	var lineage []string
	if r.Task != "" {
		if _, _, err := store.First(ctx, a.store, store.Current, store.SQL(`SELECT lineage FROM tasks WHERE id = ?`, r.Task),
			func(*struct{}) []any { return []any{store.JSON(&lineage)} }); err != nil {
			return nil, err
		}
	}
	r.purses = taskPurses(lineage, r.Unit)
	for _, b := range spec.Budgets {
		if b.Unit == r.Unit {
			r.purses, statements = append(r.purses, entityPurse(spec.Name, b, r.At)), append(statements, openPurse(spec.Name, b, r.At))
		}
	}
	var closed time.Time
	if r.State == settled {
		closed = r.At
	}
	return append(statements,
		store.SQL(`INSERT INTO reservations (`+reservationColumns+`, closed_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			r.ID, r.Entity, r.Unit, r.Amount, r.State, r.Task, r.Trace, r.At, store.JSON(r.purses), r.Note, closed),
		store.Guard("unsettled", `(SELECT count(*) FROM reservations WHERE entity = ? AND state = 'reserved') <= ?`, r.Entity, maxUnsettled),
		store.SQL(`UPDATE purses SET used = used + ? WHERE`, r.Amount).Join(store.Among("id", r.purses)),
		withinBudget(store.SQL(`SELECT value FROM json_each(?)`, store.JSON(r.purses))),
		spent(ctx, r.ID)), nil
}

// spent writes the event of a reservation's present state.
func spent(ctx context.Context, id string) store.Statement {
	return journal.New(ctx, event.BudgetReserved, "", nil).EachOf(store.SQL(`SELECT 'budget.' || state AS type, entity, trace, '' AS task,
		json_object('id', id, 'amount', amount / 1e6, 'unit', unit) AS data FROM reservations WHERE id = ?`, id))
}

// spendingRefusal says which budget had no room for a reservation.
func (a *Agora) spendingRefusal(ctx context.Context, r Reservation, err error) error {
	if !store.Tripped(err, "budget") {
		return refusals{"unsettled": fault.Busy.Errorf("%s has %d open reservations, which is the limit; settle or refund some", r.Entity, maxUnsettled)}.of(err)
	}
	var short []string
	budgets, _ := a.Budgets(ctx, grant.Holder{Grants: grant.Owner.Grants()}, r.Entity) // they only add to the explanation
	for _, b := range budgets {
		if b.Unit == r.Unit && b.Limit-b.Used < r.Amount {
			short = append(short, strings.TrimSuffix("it has "+max(0, b.Limit-b.Used).String()+" left of "+b.Limit.String()+" per "+b.Per, " per "))
		}
	}
	if short == nil && r.Task != "" {
		short = []string{"task " + r.Task + ", or one above it, has less than that left"}
	}
	return fault.OverBudget.Errorf("%s cannot spend %s %s: %s", r.Entity, r.Amount, r.Unit, cmp.Or(strings.Join(short, ", and "), "its budget had less than that left"))
}

func (a *Agora) reservation(ctx context.Context, id string) (Reservation, error) {
	r, found, err := store.First(ctx, a.store, store.Current, store.SQL(`SELECT `+reservationColumns+` FROM reservations WHERE id = ?`, id), (*Reservation).columns)
	if err == nil && !found {
		err = fault.NotFound.Errorf("there is no reservation %.40q", id)
	}
	return r, err
}

// Budget is one of an entity's budgets in its present period.
type Budget struct {
	Entity, Unit, Per string
	Limit, Used       unit.Amount // reserved, spent or in escrow
	ResetsAt          time.Time
}

// Budgets returns those of one entity, or of all that the caller may see.
func (a *Agora) Budgets(ctx context.Context, caller grant.Holder, entity string) (budgets []Budget, err error) {
	if entity != "" {
		if _, err := a.acting(caller, entity); err != nil {
			return nil, err
		}
	}
	var purses [][2]string // each with the source of what it has in escrow
	now := a.now()
	for _, spec := range a.host.Entities() {
		for _, b := range spec.Budgets {
			if _, until := period(b, now); cmp.Or(entity, spec.Name) == spec.Name && caller.Has(grant.Actions, spec.Name) {
				budgets, purses = append(budgets, Budget{spec.Name, b.Unit, b.Per, b.Limit.Exact(), 0, until}), append(purses, [2]string{entityPurse(spec.Name, b, now), spec.Name + "/" + b.Unit})
			}
		}
	}
	if budgets == nil {
		return nil, nil
	}
	used, err := store.Values[unit.Amount](ctx, a.store, store.Current,
		store.SQL(`SELECT coalesce(used, 0) + `+promised(`wanted.value ->> 1`)+`
			FROM json_each(?) wanted LEFT JOIN purses p ON p.id = wanted.value ->> 0 ORDER BY wanted.key`, store.JSON(purses)))
	if err != nil {
		return nil, err
	}
	for i, amount := range used {
		budgets[i].Used = amount
	}
	return budgets, nil
}

// Filter selects an entity's approvals, effects or reservations. A field that is empty selects all.
type Filter struct{ Entity, State, Trace string }

func (f Filter) where(caller grant.Holder) (store.Statement, error) {
	where, err := scope(caller, grant.Actions, "entity", f.Entity)
	return where.Join(equal("state", f.State)).Join(equal("trace", f.Trace)), err
}

// Reservations returns a page of those that the caller may see.
func (a *Agora) Reservations(ctx context.Context, caller grant.Holder, f Filter, page store.Page) ([]Reservation, string, error) {
	where, err := f.where(caller)
	if err != nil {
		return nil, "", err
	}
	return store.Listing[Reservation]{Table: "reservations", Where: where, Columns: reservationColumns, Scan: (*Reservation).columns}.Page(store.Patiently(ctx), a.store, page)
}

// Cost is what was spent of one unit, and what is still reserved.
type Cost struct {
	Unit            string
	Spent, Reserved float64
}

// Costs sums the reservations of a trace that the caller may see.
func (a *Agora) Costs(ctx context.Context, caller grant.Holder, trace string) ([]Cost, error) {
	return store.Select(store.Patiently(ctx), a.store, store.Current, store.SQL(`SELECT unit, total(amount * (state = 'settled')) / 1e6, total(amount * (state = 'reserved')) / 1e6
		FROM reservations WHERE trace = ? AND`, trace).Join(permitted(caller, grant.Actions, "entity")).Append(`GROUP BY unit ORDER BY unit`),
		func(c *Cost) []any { return []any{&c.Unit, &c.Spent, &c.Reserved} })
}
