package agora_test

import (
	"testing"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
)

func (f *fixture) intend(who string, in agora.Intent, key ...string) (agora.Effect, error) {
	ctx, ann := f.as(who)
	if in.Entity, in.Operation = "ann", "order-1"; key != nil {
		ctx = keyed(ctx, key...)
	}
	return f.Intend(ctx, ann, in)
}

func (f *fixture) report(who, id, state string) error {
	ctx, ann := f.as(who)
	return got(f.Report(ctx, ann, id, agora.Outcome{State: state})).err
}

func (f *fixture) effectState(id string) string {
	f.t.Helper()
	return got(f.Effect(f.t.Context(), operator(), id)).must(f).State
}

func TestAnOperationIsAttemptedAgainOnlyAfterItIsKnownToHaveFailed(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.same("1", f.race(10, fault.Conflict, func(a *agora.Agora) error {
			return got(a.Intend(t.Context(), entity("ann"), agora.Intent{Entity: "ann", Operation: "raced", Within: 24 * time.Hour})).err
		}))
		first := got(f.intend("ann/1", agora.Intent{}, "key")).must(f)
		f.same(first.ID, got(f.intend("ann/1", agora.Intent{}, "key")).must(f).ID)
		f.refused(got(f.intend("ann/2", agora.Intent{}, "key")).err, fault.Conflict, "under way")
		f.refused(f.report("ann/2", first.ID, "failed"), fault.Conflict)
		f.must(f.report("ann/1", first.ID, "failed"))

		second := got(f.intend("ann/1", agora.Intent{})).must(f)
		f.refused(f.report("ann/1", first.ID, "done"), fault.NotFound)
		f.endRun("ann/1")
		f.after(0)
		f.refused(got(f.intend("ann/2", agora.Intent{})).err, fault.Conflict, "may or may not")
		f.refused(f.report("ann/2", second.ID, "failed"), fault.Conflict)
		f.refused(got(f.SettleEffect(t.Context(), entity("ann"), second.ID, agora.Outcome{State: "failed"})).err, fault.Denied)
		got(f.SettleEffect(t.Context(), operator(), second.ID, agora.Outcome{State: "failed"})).must(f)
		f.same("effect/"+second.ID, f.mailOf("ann")[0].About)

		third := got(f.intend("ann", agora.Intent{})).must(f) // no run, so only time tells
		f.after(11 * time.Minute)
		f.same("unknown 2", f.effectState(third.ID), f.count(event.EffectUnknown))
		f.must(f.report("ann", third.ID, "done"))
		f.refused(got(f.intend("ann", agora.Intent{})).err, fault.Conflict, "is done")
	})
}

func TestTheReconcileCommandSettlesAnEffectAndItsMoney(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.ann.Reconcile, f.ann.Budgets = configs.Command{"ask"}, []configs.Allowance{{Unit: "usd", Limit: 10}}
		for _, answer := range []struct {
			status      error
			state, used string
		}{{exit(3), "failed", "[0]"}, {nil, "done", "[7]"}} {
			e := got(f.intend("ann/1", agora.Intent{Action: pay(7), Approval: f.approve(f.propose(pay(7)))})).must(f)
			f.must(f.report("ann/1", e.ID, "unknown"))
			f.exec = func(*configs.Entity) error { return exit(1) } // as a script that crashes
			f.after(time.Minute)
			f.refused(got(f.Refund(t.Context(), entity("ann"), e.Reservation)).err, fault.Conflict, "belongs to an effect")
			f.same("unknown [7]", f.effectState(e.ID), f.used())
			f.exec = func(spec *configs.Entity) error {
				f.same("order-1 "+e.Action, spec.Process.Env["RIG_OPERATION"], spec.Process.Env["RIG_ACTION"])
				return answer.status
			}
			f.after(time.Minute)
			f.same(answer.state+" "+answer.used, f.effectState(e.ID), f.used())
		}
		f.ann.Policy.Mode = configs.Observe
		f.refused(got(f.Intend(t.Context(), entity("ann"), agora.Intent{Entity: "ann", Operation: "another"})).err, fault.Denied)
	})
}

func TestAnIntentIsNoWayRoundThePolicyOrTheBudget(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.ann.Budgets = []configs.Allowance{{Unit: "usd", Limit: 10}}
		f.ann.Policy.Rules = []configs.PolicyRule{{Action: "pay", Decision: configs.Allow, UpTo: 20, Unit: "usd"}}
		f.refused(got(f.intend("ann/1", agora.Intent{Action: pay(21)})).err, fault.Denied, "approval")
		f.refused(got(f.intend("ann/1", agora.Intent{Action: pay(11)})).err, fault.OverBudget)
		f.refused(got(f.intend("ann/1", agora.Intent{Action: pay(6), Reservation: got(f.reserve("ann", 0)).must(f).ID})).err, fault.Conflict, "covers")

		// What was taken as failed and turns out to have happened is charged again, and is not repeated.
		e := got(f.intend("ann/1", agora.Intent{Action: pay(6)})).must(f)
		f.after(11 * time.Minute)
		got(f.SettleEffect(t.Context(), operator(), e.ID, agora.Outcome{State: "failed"})).must(f)
		f.same("[0]", f.used())
		f.must(f.report("ann/1", e.ID, "done"))
		f.same("done [6]", f.effectState(e.ID), f.used())
	})
}
