package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/formula"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/agentcli"
	"github.com/rig/rig/rigd/rig-agent/internal/transcript"
)

// approvalStep follows the key of a call in that of the step which asked for its approval.
const approvalStep = "/approval"

// notDone marks the error of a write that is known not to have happened. After any other, nobody knows.
type notDone struct{ error }

func (n notDone) Unwrap() error { return n.error }

// denied marks the error of an approval that was refused.
type denied struct{ error }

// Action is what the policy decides on, and what a person approves.
type Action struct {
	Type      string          `json:"type"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Amount    *float64        `json:"amount,omitempty"`
	Unit      string          `json:"unit,omitempty"`
}

// action returns that of a call, or nil if the policy has no say in it.
func (t Tool) action(c Call) *Action {
	if t.Name == filePlan {
		return &Action{Type: "rig.files"}
	} else if !t.outside || t.Class != configs.WriteTool {
		return nil
	}
	action := &Action{Type: "tool." + t.Name, Arguments: c.Arguments}
	if t.cost != nil { // Rig refuses a unit without an amount
		var amount float64
		if text, _ := formula.Encode(configs.Data(c.Arguments).Object()[t.cost.Argument]); string(text) != "null" && json.Unmarshal(text, &amount) == nil {
			action.Amount = &amount
		}
		action.Unit = t.cost.Unit
	}
	return action
}

// asked is the step that has proposed something.
type asked struct {
	Approval  string `json:"approval"`
	Operation string `json:"operation,omitempty"` // if it is to be an effect
}

// Approve is a gate: a step that succeeds once an action is approved, and does nothing else.
func (b *Box) Approve(ctx context.Context, key string, action Action, preview string, within time.Duration) (Result, error) {
	return transcript.Step(ctx, b.Steps, key, func() (Result, error) {
		c := Call{Name: configs.Gate, Key: key, Arguments: action.Arguments}
		if b.Rehearse != nil {
			output, err := b.Rehearse(c, &action)
			return b.result(ctx, output, err, maxArguments)
		}
		output, err := b.govern(ctx, c, func(ctx context.Context) (client.Approval, error) {
			text, _ := formula.Encode(action) // plain data always marshals
			return b.rig.Propose(ctx, client.Proposal{Action: text, Preview: preview, ExpiresIn: client.Duration(within), Quiet: true})
		})
		return b.result(ctx, output, err, maxArguments)
	})
}

// propose begins a write outside Rig.
func (b *Box) propose(ctx context.Context, t Tool, c Call) (formula.Value, error) {
	return b.govern(ctx, c, func(ctx context.Context) (client.Approval, error) {
		text, _ := formula.Encode(t.action(c)) // plain data always marshals
		return b.rig.Propose(ctx, client.Proposal{Action: text, Preview: "Call " + t.Name + " with " + string(c.Arguments), Quiet: true})
	})
}

// govern proposes something once, and does it once it is approved. From then on it goes by the approval alone.
func (b *Box) govern(ctx context.Context, c Call, propose func(context.Context) (client.Approval, error)) (formula.Value, error) {
	step, err := transcript.Step(ctx, b.Steps, c.Key+approvalStep, func() (asked, error) {
		p, err := ofRig(propose(b.Steps.Once(ctx, c.Key)))
		if !strings.HasPrefix(p.Type, "tool.") {
			return asked{Approval: p.ID}, err
		}
		return asked{p.ID, fmt.Sprintf("%s/%s/%.8s", b.Steps.ID, cmp.Or(c.Operation, c.Key), p.Digest)}, err
	})
	if err != nil {
		return nil, err
	}
	p, err := known(b.rig.Approval(ctx, step.Approval, 0))
	switch c.Operation = step.Operation; {
	case err != nil:
		return nil, err
	case p.State == "pending":
		return nil, transcript.Await("approval", p.ID)
	case p.State == "expired":
		return nil, fmt.Errorf("nothing was done: approval %s is expired", p.ID)
	case p.State != "approved" && p.State != "redeemed":
		return nil, denied{fmt.Errorf("nothing was done: approval %s is %s (%s)", p.ID, p.State, cmp.Or(p.Reason, "no reason was given"))}
	case p.Plan != nil:
		return b.applyPlan(ctx, p)
	case c.Operation != "":
		return b.effect(ctx, c, p)
	case p.State == "approved":
		_, err = ofRig(b.rig.Redeem(ctx, p.ID, p.Action))
	}
	return map[string]formula.Value{"approval": p.ID, "by": p.Decider}, err
}

// effect makes a call at most once, with the arguments that were approved. A run that finds the approval
// used up knows that an earlier one has recorded the intent, and so waits for the outcome of that.
func (b *Box) effect(ctx context.Context, c Call, p client.Approval) (formula.Value, error) {
	var refusal error
	if p.State == "approved" {
		var t Tool
		var e client.Effect
		var action Action
		if t, refusal = b.Find(ctx, c.Name); errors.As(refusal, new(unavailable)) {
			return nil, &transcript.Stop{Class: agentcli.Failed, Reason: formula.Text(b.clean(refusal.Error()))}
		} else if refusal = cmp.Or(refusal, json.Unmarshal(p.Action, &action)); refusal == nil {
			within := client.Duration(b.job.Spec.Native.Tools.Timeout.Duration() + time.Minute)
			e, refusal = ofRig(b.rig.Intend(ctx, client.Intent{Operation: c.Operation, Action: p.Action, Approval: p.ID, Within: within}))
		}
		if c.Arguments = action.Arguments; refusal == nil {
			return b.perform(context.WithoutCancel(ctx), t, c, e) // a stop leaves it its grace, since one that is cut short is unknown
		} else if errors.As(refusal, new(*transcript.Stop)) {
			return nil, refusal
		}
		_, _ = b.rig.RevokeApproval(ctx, p.ID, client.Verdict{Reason: "it could not be used"}) // otherwise it expires
	}
	earlier, err := known(b.rig.Effects(ctx, client.RecordQuery{Entity: b.holder.Name}, c.Operation))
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
		} else if e.Receipt == nil {
			return "It is done.", nil
		}
		return formula.Decode(e.Receipt), nil
	case "failed":
		return nil, fmt.Errorf("it did not happen: %s", e.Reason)
	}
	return nil, transcript.Await("effect", e.ID)
}
