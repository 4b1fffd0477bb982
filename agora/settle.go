package agora

import (
	"cmp"
	"context"
	"slices"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/unit"
)

// Settle records what was really spent, by default all that was reserved. More than that has to fit the budgets.
func (a *Agora) Settle(ctx context.Context, caller grant.Holder, id string, amount *float64) (Reservation, error) {
	return a.closeReservation(ctx, caller, id, settled, amount)
}

// Refund gives a reservation back. Only a person can refund one that was settled, since an agent could then spend without end.
func (a *Agora) Refund(ctx context.Context, caller grant.Holder, id string) (Reservation, error) {
	return a.closeReservation(ctx, caller, id, refunded, new(0.0))
}

func (a *Agora) closeReservation(ctx context.Context, caller grant.Holder, id, state string, amount *float64) (Reservation, error) {
	var more Reservation
	err := a.change(ctx, func() ([]store.Statement, error) {
		r, err := a.reservation(ctx, id)
		if err != nil {
			return nil, err
		}
		final, _, err := Money{*cmp.Or(amount, new(r.Amount.Float())), r.Unit}.exact()
		more, more.Amount = r, final-r.Amount
		byPerson := r.State == settled && state == refunded
		switch err = cmp.Or(caller.Require(grant.Actions, r.Entity), err); {
		case err != nil:
		case byPerson:
			err = caller.Require(grant.Approve, r.Entity)
		case r.State != reserved:
			err = fault.Conflict.Errorf("reservation %s is already %s", id, r.State)
		}
		statements := slices.Concat([]store.Statement{
			store.Guard("open", `(SELECT state FROM reservations WHERE id = ?) = ?`, id, r.State),
			store.Guard("free", `NOT EXISTS (SELECT 1 FROM effects WHERE entity = ? AND closed_at IS NULL AND reservation = ?)`, r.Entity, id),
		}, a.closing(ctx, id, state, &final))
		if final > r.Amount {
			limits, limitsErr := a.presentLimits(r)
			statements, err = slices.Concat(limits, statements, []store.Statement{withinBudget(store.SQL(`SELECT value FROM json_each(?)`, store.JSON(r.purses)))}), cmp.Or(err, limitsErr)
		} else if byPerson {
			statements = append(statements, ledger.Add(ctx, string(event.BudgetRefunded), r.Entity, id, ledger.Digest(r)))
		}
		return statements, err
	})
	if err != nil {
		return Reservation{}, a.spendingRefusal(ctx, more, refusals{
			"open": fault.Conflict.Errorf("reservation %s has just been settled or refunded", id),
			"free": fault.Conflict.Errorf("reservation %s belongs to an effect whose outcome is not known; it is settled or refunded with that", id),
		}.of(actingRefusals(more.Entity).of(err)))
	}
	return a.reservation(ctx, id)
}

// presentLimits returns the statements that hold a reservation which is to grow to the budgets as they are now.
func (a *Agora) presentLimits(r Reservation) ([]store.Statement, error) {
	spec, err := a.host.Spec(r.Entity)
	statements := []store.Statement{ledger.Expect("authority", spec.Name, ledger.Digest(spec.Authority()))}
	for _, b := range spec.Budgets {
		switch purse := entityPurse(spec.Name, b, a.now()); {
		case b.Unit != r.Unit:
		case !slices.Contains(r.purses, purse):
			return nil, fault.Conflict.Errorf("reservation %s is from an earlier period, or from before a budget; settle it as it is, and reserve the rest anew", r.ID)
		default:
			statements = append(statements, store.SQL(`UPDATE purses SET cap = ? WHERE id = ?`, b.Limit.Exact(), purse))
		}
	}
	return statements, err
}

// closing returns the statements that give one reservation its last state, and its last amount unless that is nil.
func (a *Agora) closing(ctx context.Context, id, state string, amount *unit.Amount) []store.Statement {
	return []store.Statement{
		store.SQL(`UPDATE purses SET used = used + (SELECT coalesce(?, amount) - amount FROM reservations WHERE id = ?)
			WHERE id IN (SELECT value FROM json_each((SELECT purses FROM reservations WHERE id = ?)))`, amount, id, id),
		store.SQL(`UPDATE reservations SET state = ?, amount = coalesce(?, amount), closed_at = ? WHERE id = ?`, state, amount, a.now(), id),
		spent(ctx, id),
	}
}
