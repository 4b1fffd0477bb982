package agora_test

import (
	"testing"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/unit"
)

func usd(amount float64) agora.Money { return agora.Money{Amount: amount, Unit: "usd"} }

func (f *fixture) reserve(who string, amount float64) (agora.Reservation, error) {
	ctx, caller := f.as(who)
	return f.Reserve(ctx, caller, agora.Spending{Entity: caller.Name, Money: usd(amount)})
}

// used returns what is used of each of ann's budgets.
func (f *fixture) used() (amounts []unit.Amount) {
	f.t.Helper()
	for _, b := range got(f.Budgets(f.t.Context(), entity("ann"), "")).must(f) {
		amounts = append(amounts, b.Used)
	}
	return amounts
}

func TestRacingReservationsNeverOverspend(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.ann.Budgets = []configs.Allowance{{Unit: "usd", Limit: 0.7}}
		won := f.race(30, fault.OverBudget, func(a *agora.Agora) error {
			return got(a.Reserve(t.Context(), entity("ann"), agora.Spending{Entity: "ann", Money: usd(0.1)})).err
		})
		f.same("7 [0.7]", won, f.used())
	})
}

func TestAReservationIsSettledOrRefundedOnceInItsOwnPeriod(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ctx, ann := f.as("ann")
		f.ann.Budgets = []configs.Allowance{{Unit: "usd", Limit: 10, Per: "day"}, {Unit: "usd", Limit: 15, Per: "week"}, {Unit: "sats", Limit: 1}}
		f.at("2030-01-05 23:00:00") // a Saturday
		f.refused(got(f.reserve("bob", 1)).err, fault.Denied, "no budget")
		a, b := got(f.reserve("ann", 4)).must(f), got(f.reserve("ann", 4)).must(f)
		f.refused(got(f.Settle(ctx, ann, a.ID, new(6.01))).err, fault.OverBudget)
		f.ann.Budgets[0].Limit = 9
		f.refused(got(f.Settle(ctx, ann, a.ID, new(5.5))).err, fault.OverBudget)
		f.ann.Budgets[0].Limit = 10
		f.same("1", f.race(6, fault.Conflict, func(h *agora.Agora) error { return got(h.Settle(ctx, ann, a.ID, new(5.5))).err }))
		f.refused(got(f.Refund(ctx, ann, a.ID)).err, fault.Denied)
		f.refused(got(f.Refund(ctx, entity("bob"), b.ID)).err, fault.Denied)
		f.same("[9.5 9.5 0]", f.used())

		f.ahead += 2 * time.Hour
		f.refused(got(f.reserve("ann", 6)).err, fault.OverBudget, "5.5 left of 15 per week")
		f.refused(got(f.Settle(ctx, ann, b.ID, new(4.1))).err, fault.Conflict, "earlier period")
		got(f.Refund(ctx, ann, b.ID)).must(f)
		got(f.reserve("ann", 6)).must(f)
		got(f.Refund(t.Context(), operator(), a.ID)).must(f)
		f.same("[6 6 0]", f.used())
		f.ahead += 24 * time.Hour
		f.same("[0 0 0]", f.used())
	})
}

func TestASubtaskGetsPartOfItsParentsBudgetAndReturnsTheRest(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		share := func(parent string, amount float64) (string, error) {
			return f.tryAdd("bob", agora.NewTask{Parent: parent, Budget: []agora.Money{usd(amount)}})
		}
		top := f.add("ann", agora.NewTask{Budget: []agora.Money{usd(10)}})
		f.claim("bob", top)
		child, middle := got(share(top, 6)).must(f), f.add("bob", agora.NewTask{Parent: top})
		f.refused(got(share(middle, 4.01)).err, fault.OverBudget)
		f.refused(got(f.reserve("bob", 4.01)).err, fault.OverBudget, top)
		got(f.reserve("bob", 4)).must(f)

		p := f.claim("cy", child)
		f.refused(got(f.reserve("cy", 6.01)).err, fault.OverBudget)
		spent := got(f.reserve("cy", 2)).must(f)
		f.must(f.complete("cy", p))
		f.claim("cy", middle)
		got(f.reserve("cy", 4)).must(f)
		f.refused(got(f.reserve("cy", 0.01)).err, fault.OverBudget)
		got(f.Settle(t.Context(), entity("cy"), spent.ID, new(1.0))).must(f)
		f.same("[{usd 10 9}] [{usd 1 8}]", f.task(top).Budget, got(f.Costs(t.Context(), operator(), f.task(top).Trace)).must(f))
	})
}
