package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

func (a *app) effects() *cobra.Command {
	return listing("effects [NAME]", a.listEffects, a.intend(),
		answer(a, "show ID", "Print an effect in full", cobra.ExactArgs(1),
			func(ctx context.Context, rig *client.Client, args []string) (client.Effect, error) {
				return rig.Effect(ctx, args[0])
			},
			func(e client.Effect) {
				a.fields("effect", e.ID, "entity", e.Entity, "operation", e.Operation, "state", e.State, "reason", e.Reason, "intended", clock(e.At),
					"charged to", e.Reservation, "trace", e.Trace, "action", string(e.Action), "receipt", readable(e.Receipt))
			}),
		a.conclude("receipt ID done|failed|unknown [RECEIPT...]", "Record the outcome of your own intent", (*client.Client).Report),
		a.conclude("settle ID done|failed [RECEIPT...]", "Say whether an effect that is unknown happened; after failed it can be tried again", (*client.Client).SettleEffect))
}

func (a *app) listEffects(use string) *cobra.Command {
	var query client.RecordQuery
	var operation string
	command := answer(a, use, "List the latest outside calls, of one entity or of all", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (client.Effects, error) {
			query.Entity = optional(args)
			return rig.Effects(ctx, query, operation)
		}, func(page client.Effects) {
			table(a, page.Effects, "No effects.", "ID,ENTITY,STATE,INTENDED,OPERATION,REASON", func(e client.Effect) []string {
				return []string{e.ID, e.Entity, e.State, ago(e.At), preview(e.Operation), preview(e.Reason)}
			})
			a.more(page.NextCursor)
		})
	command.Flags().StringVar(&operation, "operation", "", "only that of this operation")
	return recordFlags(command, &query, "intended, done, failed or unknown")
}

func (a *app) intend() *cobra.Command {
	var in client.Intent
	var command *cobra.Command
	command = answer(a, "intend OPERATION [ACTION]", "Record the intent to make an outside call, and print its id; make the call only if this succeeds", cobra.RangeArgs(1, 2),
		func(ctx context.Context, rig *client.Client, args []string) (_ client.Effect, err error) {
			if command.Flags().Changed("approval") && in.Approval == "" || command.Flags().Changed("reservation") && in.Reservation == "" {
				return client.Effect{}, errors.New("--approval or --reservation is empty; give an id, or leave the flag out")
			} else if in.Operation = args[0]; len(args) > 1 {
				if in.Action, err = actionOf(args[1]); err != nil {
					return client.Effect{}, err
				}
			}
			return rig.Intend(ctx, in)
		}, func(e client.Effect) { a.say("%s", e.ID) })
	command.Flags().Var((*duration)(&in.Within), "within", "without a receipt by then, it is unknown (default 10m)")
	command.Flags().StringVar(&in.Approval, "approval", "", "the `ID` of one to redeem in the same step")
	command.Flags().StringVar(&in.Reservation, "reservation", "", "the `ID` of one to settle or refund with it")
	return entityFlag(command, &in.Entity)
}

func (a *app) conclude(use, short string, do func(*client.Client, context.Context, string, client.EffectOutcome) (client.Effect, error)) *cobra.Command {
	return answer(a, use, short, cobra.MinimumNArgs(2), func(ctx context.Context, rig *client.Client, args []string) (client.Effect, error) {
		receipt, err := valueOf(args[2:]...)
		if err != nil {
			return client.Effect{}, err
		}
		return do(rig, ctx, args[0], client.EffectOutcome{State: args[1], Receipt: receipt})
	}, func(e client.Effect) { a.say("Effect %s: %s.", e.ID, e.State) })
}
