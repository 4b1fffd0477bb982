package agora_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/fileplan"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/ledger"
)

func pay(amount float64) string {
	return fmt.Sprintf(`{"type": "pay", "amount": %v, "unit": "usd"}`, amount)
}

func (f *fixture) tryPropose(action string) (agora.Approval, error) {
	ctx, ann := f.as("ann")
	return f.Propose(ctx, ann, agora.Proposal{Entity: "ann", Action: action})
}

func (f *fixture) propose(action string) agora.Approval {
	f.t.Helper()
	return got(f.tryPropose(action)).must(f)
}

func (f *fixture) approve(p agora.Approval) string {
	f.t.Helper()
	return got(f.Approve(f.t.Context(), operator(), agora.Verdict{ID: p.ID, Digest: p.Digest})).must(f).ID
}

func (f *fixture) redeem(id, action string) error {
	return got(f.Redeem(f.t.Context(), entity("ann"), id, action)).err
}

func TestAnApprovalIsForOneExactActionOnce(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		p := f.propose(`{"to": "caf\u00e9", "n": 1.50, "list": [1e2, "<a>"]}`)
		const canonical = `{"list":[100,"<a>"],"n":1.5,"to":"café"}`
		f.same("pending "+canonical+" "+fileplan.Hash([]byte(canonical)), p.State, p.Action, p.Digest)
		f.refused(f.redeem(p.ID, canonical), fault.Conflict, "pending")
		f.refused(got(f.Approve(t.Context(), entity("ann"), agora.Verdict{ID: p.ID, Digest: p.Digest})).err, fault.Denied)
		f.refused(got(f.Approve(t.Context(), operator(), agora.Verdict{ID: p.ID, Digest: "another"})).err, fault.Conflict)
		f.refused(got(f.Approve(t.Context(), operator(), agora.Verdict{ID: p.ID})).err, fault.Invalid)
		f.approve(p)
		f.refused(got(f.Deny(t.Context(), operator(), agora.Verdict{ID: p.ID})).err, fault.Conflict, "is approved")
		mail := f.mailOf("ann")
		f.same("1 rigd true true", len(mail), mail[0].From, mail[0].About == "approval/"+p.ID, mail[0].Trace == p.Trace)
		f.refused(f.redeem(p.ID, `{"list":[100,"<a>"],"n":1.51,"to":"café"}`), fault.Conflict, "not the action")
		f.refused(got(f.Redeem(t.Context(), entity("bob"), p.ID, canonical)).err, fault.Denied)
		f.same("1", f.race(20, fault.Conflict, func(a *agora.Agora) error { return got(a.Redeem(t.Context(), entity("ann"), p.ID, canonical)).err }))
		f.same("[approval.proposed approval.approved approval.redeemed]", f.column(`SELECT kind FROM ledger ORDER BY seq`))
	})
}

func TestAnActionThatTwoReadersCouldReadDifferentlyIsRefused(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		for _, action := range []string{
			`{"n": 9007199254740993}`, `{"n": 0.10000000000000000001}`, `{"n": 1e-999999999}`, `{"n": 1e999}`, `{"a": 1, "a": 2}`, `{"a": "\ud800"}`, `[]`, `null`, ``, `{} {}`,
			`{"type": "pay", "amount": 1, "unit": "usd", "Amount": 9000}`, `{"type": "\u200bshell"}`, `{"type": 5}`, `{"amount": "5", "unit": "usd"}`, `{"unit": "usd"}`, `{"amount": -5, "unit": "usd"}`, `{"amount": 0.0000001, "unit": "usd"}`, `{"type": "Rig.Files "}`,
		} {
			if _, err := f.tryPropose(action); fault.KindOf(err) != fault.Invalid {
				f.t.Errorf("%s: %v", action, err)
			}
		}
		f.propose(`{"n": [0, -0.0, 0e999, 0.1, 9007199254740992, 1E21], "amount": "any text, without a unit"}`)
	})
}

func TestApprovalsExpireAndCanBeRevoked(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		undecided, unused, revoked := f.propose(pay(1)), f.approve(f.propose(pay(1))), f.approve(f.propose(pay(1)))
		got(f.Revoke(t.Context(), operator(), agora.Verdict{ID: revoked})).must(f)
		f.refused(f.redeem(revoked, pay(1)), fault.Conflict, "revoked")
		f.mailOf("ann")
		f.ahead += 25 * time.Hour // before any chore has run
		f.refused(f.redeem(unused, pay(1)), fault.Conflict, "expired")
		f.refused(got(f.Approve(t.Context(), operator(), agora.Verdict{ID: undecided.ID, Digest: undecided.Digest})).err, fault.Conflict, "expired")
		f.race(3, "", func(a *agora.Agora) error { return got(a.Pass(t.Context())).err })
		f.same("2 2", f.count(event.ApprovalExpired), len(f.mailOf("ann")))
	})
}

func TestPolicyDecidesByTheFirstRuleThatMatches(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.ann.Policy.Rules = []configs.PolicyRule{
			{Action: "pay", Decision: configs.Allow, UpTo: 5, Unit: "usd"}, {Action: "pay", Decision: configs.Ask, UpTo: 100, Unit: "usd"}, {Action: "pay", Decision: configs.Deny},
			{Action: "shell.*", Decision: configs.Deny}, {Action: "*.read", Decision: configs.Allow}, {Action: "odd", Decision: "perhaps"},
		}
		actions := []string{
			pay(5), pay(5.01), pay(100.01), `{"type": "pay", "amount": 1, "unit": "btc"}`, `{"type": "pay", "amount": 1}`,
			`{"type": " SHELL.a/b.read"}`, `{"type": "mail.read"}`, `{"kind": "mail.read"}`, `{"type": "odd"}`,
		}
		for mode, want := range map[configs.Autonomy]string{
			configs.Autonomous: "[approved pending denied denied denied denied approved pending denied]",
			configs.Propose:    "[pending pending denied denied denied denied pending pending denied]",
			configs.Observe:    "[denied denied denied denied denied denied denied denied denied]",
			"":                 "[denied denied denied denied denied denied denied denied denied]",
		} {
			var states []string
			f.ann.Policy.Mode = mode
			for _, action := range actions {
				states = append(states, f.propose(action).State)
			}
			f.same(want, states)
		}
		f.refused(got(f.Propose(t.Context(), entity("nobody"), agora.Proposal{Entity: "nobody", Action: pay(1)})).err, fault.NotFound)
	})
}

func TestRedemptionChecksPolicyBudgetAndHaltsAgain(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		f.ann.Policy.Rules = []configs.PolicyRule{{Action: "pay", Decision: configs.Allow, UpTo: 5, Unit: "usd"}}
		f.ann.Budgets = []configs.Allowance{{Unit: "usd", Limit: 10}}
		small, large := f.propose(pay(5)).ID, f.approve(f.propose(pay(8)))

		f.ann.Policy.Mode = configs.Observe
		f.refused(f.redeem(large, pay(8)), fault.Denied, "observe")
		f.ann.Policy.Mode = configs.Propose
		f.refused(f.redeem(small, pay(5)), fault.Conflict, "now asks a person")
		f.ann.Policy.Mode = configs.Autonomous

		// A halt counts whether only this host knows of it, or only the store. So does a policy that this host has yet to learn.
		f.halts = halt.Orders{"*": {Target: "*", Halted: true}}
		f.refused(f.redeem(small, pay(5)), fault.Conflict, "rigctl resume")
		f.halts = nil
		f.must(f.store.Commit(t.Context(), halt.Order{Target: "ann", Stamp: 1, Halted: true}.Save()))
		f.refused(f.redeem(small, pay(5)), fault.Conflict, "rigctl resume")
		f.must(f.store.Commit(t.Context(), append(ledger.Authority(t.Context(), "ann", "a newer one"), halt.Order{Target: "ann", Stamp: 2}.Save())...))
		f.refused(f.redeem(small, pay(5)), fault.Unavailable)
		f.must(f.store.Commit(t.Context(), ledger.Authority(t.Context(), "ann", ledger.Digest(f.ann.Authority()))...))

		f.must(f.redeem(small, pay(5)))
		f.refused(f.redeem(large, pay(8)), fault.OverBudget, "5 left of 10")
		f.ann.Budgets[0].Limit = 13
		f.must(errors.Join(f.store.Commit(t.Context(), ledger.Authority(t.Context(), "ann", ledger.Digest(f.ann.Authority()))...), f.redeem(large, pay(8))))
		f.same("[13]", f.used())
	})
}

func TestAnApprovalEndsWithItsTaskAndIsRedeemedByOneRun(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		early, task := f.approve(f.propose(pay(3))), f.add("bob", agora.NewTask{Budget: []agora.Money{usd(1)}})
		f.claim("ann", task)
		ctx, ann := f.as("ann")
		f.refused(got(f.Redeem(ctx, ann, early, pay(3))).err, fault.OverBudget)
		forTask := f.approve(f.propose(pay(1)))
		got(f.Cancel(t.Context(), operator(), task, "")).must(f)
		f.refused(f.redeem(forTask, pay(1)), fault.Conflict, "cancelled")
		for _, who := range []string{"ann/1", "ann/1", "ann/2"} {
			ctx, ann := f.as(who)
			f.same(fmt.Sprint(who == "ann/1"), got(f.Redeem(keyed(ctx), ann, early, pay(3))).err == nil)
		}
	})
}
