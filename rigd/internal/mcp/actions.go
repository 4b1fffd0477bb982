package mcp

import (
	"context"
	"encoding/json"

	"github.com/rig/rig/rigd/client"
)

type actionInput struct {
	Action      object          `json:"action,omitzero" jsonschema:"Exactly what you will do, as any JSON object. Policy and budgets read its type, amount and unit."`
	Preview     string          `json:"preview,omitempty" jsonschema:"What it would do, for the person who decides."`
	ExpiresIn   client.Duration `json:"expires_in,omitempty" jsonschema:"The time to decide and to redeem, up to 30d. Default: 1d."`
	ID          string          `json:"id,omitempty" jsonschema:"Of the approval or plan; for receipt, of the effect."`
	Reason      string          `json:"reason,omitempty"`
	Steps       []planStep      `json:"steps,omitempty"`
	Root        string          `json:"root,omitempty" jsonschema:"One of your file_roots. Default: your only one."`
	Operation   string          `json:"operation,omitempty" jsonschema:"The same for every attempt at the same thing, such as order-1042."`
	Approval    string          `json:"approval,omitempty" jsonschema:"The id of one to redeem in the same step."`
	Reservation string          `json:"reservation,omitempty" jsonschema:"The id of one to settle if it is done, and refund if it fails."`
	Within      client.Duration `json:"within,omitempty" jsonschema:"Without a receipt by then, the effect is unknown. Default: 10m."`
	State       string          `json:"state,omitempty" jsonschema:"done; failed if it did not happen and never will; or unknown, as after a timeout."`
	Receipt     json.RawMessage `json:"receipt,omitempty" jsonschema:"Any JSON, such as the other side's answer."`
	attaching
	writing
}

// planStep is [client.PlanStep], as a model is told of it.
type planStep struct {
	Op      string  `json:"op" jsonschema:"write, move or delete."`
	Path    string  `json:"path" jsonschema:"Of a regular file, below the root."`
	To      string  `json:"to,omitempty" jsonschema:"Of a move."`
	Before  string  `json:"before,omitempty" jsonschema:"The SHA-256 that the file must have, or absent. Default: as it is now."`
	After   string  `json:"after,omitempty" jsonschema:"Of a write, in place of content: an attachment's hash."`
	Content *string `json:"content,omitempty" jsonschema:"Of a write."`
}

func (in actionInput) plan() client.NewPlan {
	plan := client.NewPlan{Root: in.Root, ExpiresIn: in.ExpiresIn, Steps: []client.PlanStep{}}
	for _, step := range in.Steps {
		plan.Steps = append(plan.Steps, client.PlanStep(step))
	}
	return plan
}

// action has no verb that approves, denies, settles or rolls back, whoever's token it is given: a model is not that person.
func action() tool[actionInput] {
	return tool[actionInput]{
		name: "action", title: "Approvals, file plans and effects", impact: removes, shared: "idempotency_key",
		about: "Before you act outside Rig: ask for approval, change files by an approved plan, and record an effect so that it is not done twice. " +
			"You cannot approve. A person's decision comes as mail, so you may exit meanwhile, or wait for it with look.",
		verbs: []verb[actionInput]{
			{"propose", "action", "preview expires_in attachments", "ask for approval; its state is approved, denied, or pending for a person", propose},
			{"redeem", "id action", "", "use an approval up, with the very action that was proposed; act only if this succeeds",
				func(ctx context.Context, rig *client.Client, in actionInput) (result, error) {
					return answer(rig.Redeem(ctx, in.ID, in.Action.RawMessage))
				}},
			{"revoke", "id", "reason", "withdraw one that you no longer need",
				func(ctx context.Context, rig *client.Client, in actionInput) (result, error) {
					return answer(rig.RevokeApproval(ctx, in.ID, client.Verdict{Reason: in.Reason}))
				}},
			{"dry_run_plan", "steps", "root", "see the diff of a file plan, and change nothing",
				func(ctx context.Context, rig *client.Client, in actionInput) (result, error) {
					return answer(rig.TryPlan(ctx, in.plan()))
				}},
			{"propose_plan", "steps", "root expires_in", "ask for approval of it",
				func(ctx context.Context, rig *client.Client, in actionInput) (result, error) {
					return answer(rig.ProposePlan(ctx, in.plan()))
				}},
			{"apply_plan", "id", "", "have Rig make all the changes of an approved plan, or none",
				func(ctx context.Context, rig *client.Client, in actionInput) (result, error) {
					return answer(rig.ApplyPlan(ctx, in.ID))
				}},
			{"intend", "operation", "action approval reservation within", "record an effect before an outside call; make the call only if this succeeds",
				func(ctx context.Context, rig *client.Client, in actionInput) (result, error) {
					return answer(rig.Intend(ctx, client.Intent{
						Operation: in.Operation, Action: in.Action.RawMessage, Within: in.Within, Approval: in.Approval, Reservation: in.Reservation,
					}))
				}},
			{"receipt", "id state", "receipt reason", "record how that call ended",
				func(ctx context.Context, rig *client.Client, in actionInput) (result, error) {
					return answer(rig.Report(ctx, in.ID, client.EffectOutcome{State: in.State, Receipt: in.Receipt, Reason: in.Reason}))
				}},
		},
	}
}

func propose(ctx context.Context, rig *client.Client, in actionInput) (result, error) {
	attachments, err := in.upload(ctx, rig)
	if err != nil {
		return nil, err
	}
	return answer(rig.Propose(ctx, client.Proposal{Action: in.Action.RawMessage, Preview: in.Preview, ExpiresIn: in.ExpiresIn, Attachments: attachments}))
}

type budgetInput struct {
	Amount *float64 `json:"amount,omitempty" jsonschema:"With up to six decimals."`
	Unit   string   `json:"unit,omitempty" jsonschema:"That of one of your budgets, such as usd."`
	Task   string   `json:"task,omitempty" jsonschema:"The id of the task that is charged too. Default: the one that you claimed last."`
	Note   string   `json:"note,omitempty"`
	ID     string   `json:"id,omitempty" jsonschema:"As reserve gave it."`
	writing
}

func budget() tool[budgetInput] {
	return tool[budgetInput]{
		name: "budget", title: "Spend from a budget", impact: adds, shared: "idempotency_key",
		about: "Set an amount aside before you spend it, and then say what you spent. To see what is left, use look.",
		verbs: []verb[budgetInput]{
			{"reserve", "amount unit", "task note", "set aside the most that it can cost; spend only if this succeeds",
				func(ctx context.Context, rig *client.Client, in budgetInput) (result, error) {
					return answer(rig.Reserve(ctx, client.Spending{Money: client.Money{Amount: orZero(in.Amount), Unit: in.Unit}, Task: in.Task, Note: in.Note}))
				}},
			{"settle", "id", "amount", "record what it cost, by default all that was reserved, and free the rest",
				func(ctx context.Context, rig *client.Client, in budgetInput) (result, error) {
					return answer(rig.Settle(ctx, in.ID, client.Settlement{Amount: in.Amount}))
				}},
			{"refund", "id", "", "give it all back, if nothing was spent",
				func(ctx context.Context, rig *client.Client, in budgetInput) (result, error) {
					return answer(rig.Refund(ctx, in.ID))
				}},
		},
	}
}
