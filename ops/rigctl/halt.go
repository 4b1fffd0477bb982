package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

func (a *app) halt() *cobra.Command {
	return a.order("halt [NAME]", "Stop the runs of an entity or of the whole fleet, start no more and refuse redemptions", (*client.Client).Halt)
}

func (a *app) resume() *cobra.Command {
	return a.order("resume [NAME]", "Lift the halt of an entity, or that of the whole fleet", (*client.Client).Resume)
}

func (a *app) order(use, short string, give func(*client.Client, context.Context, client.HaltOrder) (client.Halts, error)) *cobra.Command {
	var o client.HaltOrder
	command := a.waitingCommand(use, short, cobra.MaximumNArgs(1), printing(a, func(ctx context.Context, rig *client.Client, args []string) (client.Halts, error) {
		if o.Entity = optional(args); len(args) == 1 && o.Entity == "" { // an empty variable in a script must not mean the whole fleet
			o.Entity = " "
		}
		return give(rig, ctx, o)
	}, func(h client.Halts) {
		if a.printHalts(h); strings.HasPrefix(use, "resume") && len(h.Halts) > 0 {
			a.say(`These are still halted. "rigctl resume NAME" lifts an entity's own halt.`)
		}
	}))
	command.Flags().StringVar(&o.Reason, "reason", "", "why, for the others")
	return command
}

func (a *app) halts() *cobra.Command {
	return answer(a, "halts", "List the halts in force", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) (client.Halts, error) { return rig.Halts(ctx) }, a.printHalts)
}

func (a *app) printHalts(h client.Halts) {
	table(a, h.Halts, "Nothing is halted.", "HALTED,BY,SINCE,REASON", func(o client.Halt) []string {
		return []string{cmp.Or(o.Entity, "the whole fleet"), o.Actor, clock(o.At), o.Reason}
	})
	for _, silence := range h.Silent {
		a.say("Not reached, and will obey when it returns: %s", silence)
	}
	if len(h.Stopping) > 0 {
		a.say("Still within their stop_grace: %s", strings.Join(h.Stopping, ", "))
	}
}
