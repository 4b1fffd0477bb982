package agora

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/fileplan"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/store"
)

const (
	planType = "rig.files"
	// undoAge is how long the files that a plan replaced are kept for a rollback.
	undoAge  = 30 * day
	planWait = time.Minute
)

// The states of a plan.
const (
	planProposed    = "proposed"
	planWaiting     = "waiting" // for its host to begin
	planApplying    = "applying"
	planApplied     = "applied"
	planFailed      = "failed"
	planRollingBack = "rolling_back"
	planRolledBack  = "rolled_back"
	planFinal       = "final" // applied, and too old to roll back
)

// Plan is how far the file plan of an approval has come.
type Plan struct{ Host, State, Reason string }

func (p *Plan) underWay() bool {
	return p != nil && (p.State == planWaiting || p.State == planApplying || p.State == planRollingBack)
}

// planAction is what a person approves: these files, with these contents, on this host.
type planAction struct {
	Type  string          `json:"type"`
	Host  string          `json:"host"`
	Root  string          `json:"root"`
	Steps []fileplan.Step `json:"steps"`
}

func (p Approval) planned() (planned planAction, err error) {
	if p.Plan == nil {
		return planned, fault.Invalid.Errorf("approval %s is not a file plan", p.ID)
	}
	return planned, json.Unmarshal([]byte(p.Action), &planned)
}

// ApplyPlan redeems a plan's approval, and waits for its host to apply it. A plan that is
// still under way when that takes long goes on, even across a crash.
func (a *Agora) ApplyPlan(ctx context.Context, caller grant.Holder, id string) (Approval, error) {
	var r redemption
	err := a.change(ctx, func() ([]store.Statement, error) {
		p, err := a.Approval(ctx, caller, id, 0)
		if err != nil {
			return nil, err
		}
		planned, err := p.planned()
		act, actErr := parseAction(p.Action)
		if err = cmp.Or(err, actErr); err != nil {
			return nil, err
		}
		statements, err := a.redeem(ctx, caller, id, act, &r)
		if spec, _ := a.host.Spec(p.Entity); err == nil {
			_, err = rootOf(&spec, planned.Root)
		}
		return append(statements, setPlan(id, planProposed, planWaiting, "", a.now())...), err
	})
	return a.awaitPlan(ctx, caller, id, planApplied, a.redemptionRefusal(ctx, r, err))
}

// RollBackPlan has a plan's host put the files back as they were, unless one has changed since.
// A plan that its host has not begun is withdrawn.
func (a *Agora) RollBackPlan(ctx context.Context, caller grant.Holder, id string) (Approval, error) {
	if err := caller.Require(grant.Approve, grant.Everything); err != nil {
		return Approval{}, err
	}
	p, err := a.Approval(ctx, caller, id, 0)
	if err != nil {
		return Approval{}, err
	} else if _, err := p.planned(); err != nil {
		return Approval{}, err
	}
	err = a.change(ctx, func() ([]store.Statement, error) {
		recalled := record(within(ctx, p.Trace), event.PlanRecalled, p.Entity, note{ID: id}, p.Digest)
		if p.Plan.State == planWaiting {
			return append(setPlan(id, planWaiting, planRolledBack, "it was withdrawn before it began", time.Time{}), recalled...), nil
		} else if _, err := a.host.Spec(p.Entity); err != nil {
			return nil, fault.Conflict.Errorf("%s is no longer declared, so it is not known as which user to work; declare it again first", p.Entity)
		}
		return append(setPlan(id, planApplied, planRollingBack, "", a.now()), recalled...), nil
	})
	return a.awaitPlan(ctx, caller, id, planRolledBack, refusals{
		"plan": fault.Conflict.Errorf("file plan %s is %s; only one that was applied in the last 30 days can be rolled back", id, p.Plan.State),
	}.of(err))
}

func (a *Agora) awaitPlan(ctx context.Context, caller grant.Holder, id, goal string, refusal error) (Approval, error) {
	if refusal != nil {
		return Approval{}, refusal
	}
	a.announce(Hint{Subjects: []string{duties}})
	p, err := a.Approval(ctx, caller, id, planWait)
	if err == nil && p.Plan.State != goal && !p.Plan.underWay() {
		err = fault.Conflict.Errorf("%s", cmp.Or(p.Plan.Reason, "the file plan is "+p.Plan.State))
	}
	return p, err
}

func setPlan(id, from, to, reason string, due time.Time) []store.Statement {
	return []store.Statement{
		store.SQL(`UPDATE plans SET state = ?, reason = ?, due_at = ?, tries = iif(state = ?, tries + 1, 0) WHERE id = ? AND state = ?`, to, reason, due, to, id, from),
		store.Changed("plan"),
	}
}

// carryOut does on this host's disk what a plan's state calls for, and records how that went.
func (a *Agora) carryOut(ctx context.Context, id string) error {
	tries, due, err := store.First(ctx, a.store, store.Current, store.SQL(`SELECT tries FROM plans WHERE id = ? AND due_at <= ?`, id, a.now()),
		func(n *int) []any { return []any{n} })
	if !due {
		return err
	}
	p, err := a.approval(ctx, id)
	if err != nil {
		return err
	}
	if p.Plan.State == planWaiting {
		return a.begin(ctx, p)
	}
	failure := a.workOn(ctx, p)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	from, reason, now := p.Plan.State, "", a.now()
	if failure != nil {
		reason = clip(failure.Error())
	}
	to, next, what := from, time.Time{}, event.Type("")
	switch refused := fault.KindOf(failure) == fault.Conflict || fault.KindOf(failure) == fault.Invalid; {
	case from == planApplied: // what cannot be discarded now is not worth trying for ever
		to = planFinal
	case failure != nil && !refused: // it may be half done, so it is never given up
		if next = now.Add(backoff(retryPause, tries+1)); tries == 0 {
			what = event.PlanStuck
		}
	case from == planApplying && refused:
		to, what, reason = planFailed, event.PlanFailed, reason+"; its approval is used up, so propose it anew"
	case from == planApplying:
		to, next, what = planApplied, now.Add(undoAge), event.PlanApplied
	case refused:
		to, next, what = planApplied, now.Add(undoAge), event.PlanFailed
	default:
		to, what = planRolledBack, event.PlanRolledBack
	}
	statements := setPlan(id, from, to, reason, next)
	if what != "" {
		statements = append(statements, record(within(ctx, p.Trace), what, p.Entity, note{ID: id, Reason: reason}, p.Digest)...)
	}
	defer a.announce(Hint{Subjects: []string{id}})
	return a.store.Commit(ctx, statements...)
}

// begin marks a plan as under way, from when it is never given up. Until then a halt holds it, and a change of the spec can still refuse it.
func (a *Agora) begin(ctx context.Context, p Approval) error {
	defer a.announce(Hint{Subjects: []string{p.ID}})
	planned, _ := p.planned() // it was read when it was redeemed
	spec, refusal := a.host.Spec(p.Entity)
	if decision, why := decide(spec.Policy, action{kind: planType}); refusal == nil && decision == configs.Deny {
		refusal = fault.Denied.Errorf("%s may no longer do this: %s", p.Entity, why)
	} else if refusal == nil {
		_, refusal = rootOf(&spec, planned.Root)
	}
	statements := append(setPlan(p.ID, planWaiting, planApplying, "", a.now()), mayAct(&spec)...)
	if refusal != nil {
		statements = append(setPlan(p.ID, planWaiting, planFailed, clip(refusal.Error()), time.Time{}),
			record(within(ctx, p.Trace), event.PlanFailed, p.Entity, note{ID: p.ID, Reason: clip(refusal.Error())}, p.Digest)...)
	}
	err := a.checkHalt(p.Entity)
	if err == nil {
		err = actingRefusals(p.Entity).of(a.store.Commit(ctx, statements...))
	}
	if fault.KindOf(err) == fault.Conflict {
		err = a.store.Commit(ctx, setPlan(p.ID, planWaiting, planWaiting, err.Error(), a.now().Add(stalledPause))...)
	}
	if store.Tripped(err, "plan") { // it has just been withdrawn
		return nil
	}
	return err
}

func (a *Agora) workOn(ctx context.Context, p Approval) error {
	planned, err := p.planned()
	spec, specErr := a.host.Spec(p.Entity)
	if err = cmp.Or(err, specErr); err != nil {
		return err
	}
	request := fileplan.Request{
		Verb: map[string]fileplan.Verb{planApplying: fileplan.VerbApply, planRollingBack: fileplan.VerbRollback, planApplied: fileplan.VerbDiscard}[p.Plan.State],
		Plan: fileplan.Plan{ID: p.ID, Root: planned.Root, Steps: planned.Steps},
	}
	if request.Verb == fileplan.VerbApply {
		if err := a.gather(ctx, grant.Holder{Grants: []grant.Grant{{Verb: grant.Actions, Target: p.Entity}}}, &request.Plan); err != nil {
			return fmt.Errorf("cannot read the contents of the file plan: %w", err)
		}
	}
	_, err = a.host.Files(ctx, &spec, request)
	return err
}
