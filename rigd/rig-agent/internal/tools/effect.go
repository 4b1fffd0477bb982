package tools

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/rig-agent/internal/transcript"
)

// approvalStep follows the key of a call in that of the step which asked for its approval.
const approvalStep = "/approval"

// notDone marks the error of a write that is known not to have happened. After any other, nobody knows.
type notDone struct{ error }

func (n notDone) Unwrap() error { return n.error }

// denied marks the error of an approval that was refused.
type denied struct{ error }

// Gate is the name under which a rehearsal sees [Box.Approve].
const Gate = "approve"

// Action is what the policy decides on, and what a person approves.
type Action struct {
	Type      string          `json:"type"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Amount    *float64        `json:"amount,omitempty"`
	Unit      string          `json:"unit,omitempty"`
}

// Action returns that of a call, and false if the policy has no say in it.
func (t Tool) Action(c Call) (Action, bool) {
	if t.Name == filePlan {
		return Action{Type: "rig.files"}, true
	}
	action := Action{Type: "tool." + t.Name, Arguments: c.Arguments}
	if t.cost != nil { // Rig refuses a unit without an amount
		var amount float64
		if text, _ := formula.Encode(configs.Data(c.Arguments).Object()[t.cost.Argument]); string(text) != "null" && json.Unmarshal(text, &amount) == nil {
			action.Amount = &amount
		}
		action.Unit = t.cost.Unit
	}
	return action, t.outside && t.Class == configs.WriteTool
}

// approval proposes something once, and returns its approval when that is approved or was redeemed.
func (b *Box) approval(ctx context.Context, key string, propose func(context.Context) (client.Approval, error)) (client.Approval, error) {
	id, err := transcript.Step(ctx, b.Steps, key+approvalStep, func() (string, error) {
		p, err := ofRig(propose(b.Steps.Once(ctx, key)))
		return p.ID, err
	})
	if err != nil {
		return client.Approval{}, err
	}
	p, err := ofRig(b.rig.Approval(ctx, id, 0))
	switch {
	case err != nil, p.State == "approved", p.State == "redeemed":
		return p, err
	case p.State == "pending":
		return p, transcript.Await("approval", id)
	}
	if err = fmt.Errorf("nothing was done: approval %s is %s (%s)", id, p.State, cmp.Or(p.Reason, "no reason was given")); p.State != "expired" {
		err = denied{err}
	}
	return p, err
}

// Approve is a gate: a step that succeeds once an action is approved, and does nothing else.
func (b *Box) Approve(ctx context.Context, key string, action Action, preview string, within time.Duration) (Result, error) {
	return transcript.Step(ctx, b.Steps, key, func() (Result, error) {
		text, _ := formula.Encode(action) // plain data always marshals
		var p client.Approval
		var err error
		if b.Rehearse != nil {
			_, err = b.Rehearse(Tool{}, Call{Name: Gate, Arguments: action.Arguments})
		} else {
			p, err = b.approval(ctx, key, func(ctx context.Context) (client.Approval, error) {
				return b.rig.Propose(ctx, client.Proposal{Action: text, Preview: preview, ExpiresIn: client.Duration(within), Quiet: true})
			})
		}
		if p.State == "approved" {
			_, err = ofRig(b.rig.Redeem(ctx, p.ID, text))
		}
		return b.result(ctx, map[string]formula.Value{"approval": p.ID, "by": p.Decider}, err, maxArguments)
	})
}

// effect makes a call at most once. A run that finds the approval used up knows that an earlier one has
// recorded the intent, and so waits for the outcome of that.
func (b *Box) effect(ctx context.Context, t Tool, c Call) (formula.Value, error) {
	action, _ := t.Action(c)
	text, _ := formula.Encode(action) // plain data always marshals
	c.Operation = fmt.Sprintf("%s/%s/%.4x", b.Steps.ID, cmp.Or(c.Operation, c.Key), sha256.Sum256(text))
	p, err := b.approval(ctx, c.Key, func(ctx context.Context) (client.Approval, error) {
		return b.rig.Propose(ctx, client.Proposal{Action: text, Preview: "Call " + t.Name + " with " + string(c.Arguments), Quiet: true})
	})
	if err != nil {
		return nil, err
	}
	var refusal error
	if p.State == "approved" {
		within := client.Duration(b.job.Spec.Native.Tools.Timeout.Duration() + time.Minute)
		var e client.Effect
		if e, refusal = ofRig(b.rig.Intend(ctx, client.Intent{Operation: c.Operation, Action: text, Approval: p.ID, Within: within})); refusal == nil {
			return b.perform(context.WithoutCancel(ctx), t, c, e) // a stop leaves it its grace, since one that is cut short is unknown
		} else if client.StatusOf(refusal) == 0 {
			return nil, refusal
		}
		_, _ = b.rig.RevokeApproval(ctx, p.ID, client.Verdict{Reason: "it could not be used"}) // otherwise it expires
	}
	earlier, err := ofRig(b.rig.Effects(ctx, client.RecordQuery{Entity: b.holder.Name}, c.Operation))
	switch {
	case err != nil:
		return nil, err
	case refusal != nil && (len(earlier.Effects) == 0 || earlier.Effects[0].State == "failed"):
		return nil, fmt.Errorf("nothing was done: %w", refusal)
	case len(earlier.Effects) == 0:
		return nil, transcript.GiveUp("approval %s was redeemed, and there is no record of what became of it", p.ID)
	}
	return outcomeOf(earlier.Effects[0])
}

func (b *Box) perform(ctx context.Context, t Tool, c Call, e client.Effect) (formula.Value, error) {
	output, err := b.timed(ctx, t, c)
	outcome := client.EffectOutcome{State: "done"}
	if err == nil {
		outcome.Receipt, _ = formula.Encode(b.fit(output, c.MaxResult)) // it has been JSON
	} else if outcome.State, outcome.Reason = "unknown", formula.Text(b.fit(err.Error(), 1<<10)); errors.As(err, new(notDone)) {
		outcome.State = "failed"
	}
	if _, reportErr := b.rig.Report(ctx, e.ID, outcome); reportErr != nil || outcome.State == "unknown" {
		return nil, transcript.Await("effect", e.ID) // one without a report becomes unknown when the run ends
	}
	return output, err
}

func outcomeOf(e client.Effect) (formula.Value, error) {
	switch e.State {
	case "done":
		if text, printed := formula.Decode(e.Receipt).(string); printed { // as by a reconcile command
			return parsed(text), nil
		}
		return formula.Decode(e.Receipt), nil
	case "failed":
		return nil, fmt.Errorf("it did not happen: %s", e.Reason)
	}
	return nil, transcript.Await("effect", e.ID)
}
