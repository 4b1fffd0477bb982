package agora

import (
	"cmp"
	"context"
	"slices"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
)

// redemption is one attempt to use an approval.
type redemption struct {
	Approval
	charge Reservation // zero unless the action has a cost
}

// Redeem uses an approval up, for that exact action, and charges its amount. The caller may then act, once.
func (a *Agora) Redeem(ctx context.Context, caller grant.Holder, id, text string) (Approval, error) {
	r := redemption{charge: Reservation{State: settled}}
	by, err := store.Once(ctx, a.store, func() (string, []store.Statement, error) {
		act, err := parseAction(text)
		if err != nil {
			return "", nil, err
		} else if act.kind == planType {
			return "", nil, fault.Invalid.Errorf("Rig itself carries out a file plan; apply it at POST /v1/plans/{id}/apply")
		}
		statements, err := a.redeem(ctx, caller, id, act, &r)
		return holderOf(ctx, caller), statements, err
	})
	if err != nil {
		return Approval{}, a.redemptionRefusal(ctx, r, err)
	}
	p, err := a.approval(ctx, id)
	if err == nil && by != holderOf(ctx, caller) { // to a later run with the same key, success would mean "go ahead"
		return Approval{}, notApproved(p)
	}
	return p, err
}

// redeem returns the statements that use an approval up, having checked the policy as it is now.
func (a *Agora) redeem(ctx context.Context, caller grant.Holder, id string, act action, r *redemption) (statements []store.Statement, err error) {
	if r.Approval, err = a.Approval(ctx, caller, id, 0); err != nil {
		return nil, err
	}
	spec, err := a.host.Spec(r.Entity)
	if err != nil {
		return nil, fault.Denied.Errorf("%s is no longer declared, and so may do nothing", r.Entity)
	}
	switch decision, why := decide(spec.Policy, act); {
	case act.digest != r.Digest:
		err = fault.Conflict.Errorf("this is not the action of approval %s: its digest is %s, not %s; propose it anew", id, act.digest, r.Digest)
	case r.State != approved:
		err = notApproved(r.Approval)
	case decision == configs.Deny:
		err = fault.Denied.Errorf("%s may no longer do this: %s", r.Entity, why)
	case decision == configs.Ask && r.Decider == "":
		err = fault.Conflict.Errorf("the policy that approved this now asks a person (%s); propose it anew", why)
	}
	if err = cmp.Or(a.checkHalt(r.Entity), err); err != nil {
		return nil, err
	}
	ctx = within(ctx, r.Trace)
	if r.charge.Task, r.charge.Note = cmp.Or(r.Task, visitOf(ctx).task()), "approval/"+id; act.cost != nil {
		statements, err = a.charge(ctx, &spec, *act.cost, &r.charge)
	}
	return slices.Concat(mayAct(&spec), []store.Statement{
		store.SQL(`UPDATE approvals SET state = 'redeemed', closed_at = ? WHERE id = ? AND state = 'approved' AND expires_at > ?`, a.now(), id, a.now()),
		store.Changed("approved"),
		store.Guard("wanted", `NOT EXISTS (SELECT 1 FROM tasks WHERE id = ? AND state IN ('cancelled', 'failed'))`, r.Task),
	}, statements, record(ctx, event.ApprovalRedeemed, r.Entity, note{ID: id}, r.Digest)), err
}

func notApproved(p Approval) error {
	remedy := "propose the action anew"
	switch p.State {
	case pending:
		remedy = "wait for the decision, which comes as mail"
	case redeemed:
		remedy = "it is good for one use, so another attempt needs a new one"
	}
	return fault.Conflict.Errorf("approval %s is %s; %s", p.ID, p.State, remedy)
}

func (a *Agora) redemptionRefusal(ctx context.Context, r redemption, err error) error {
	if store.Tripped(err, "approved") {
		p, err := a.approval(ctx, r.ID)
		return cmp.Or(err, notApproved(p))
	}
	if store.Tripped(err, "wanted") {
		return fault.Conflict.Errorf("approval %s was for task %s, which has failed or was cancelled; propose the action anew if it is still wanted", r.ID, r.Task)
	}
	return a.spendingRefusal(ctx, r.charge, actingRefusals(r.Entity).of(err))
}
