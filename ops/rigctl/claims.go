package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

// claims returns the commands with which a script works on tasks.
func (a *app) claims() []*cobra.Command {
	var bid client.Bid
	claim := answer(a, "claim [QUEUE]", "Take the next task of a queue, and print it with its claim", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (*client.Claim, error) {
			bid.Queue = optional(args)
			return rig.Claim(ctx, bid)
		}, func(c *client.Claim) {
			if c == nil {
				a.say("No task to take.")
				return
			}
			a.fields("claim", c.Claim)
			a.printTask(c.Task)
		})
	claim.Flags().StringVar(&bid.Task, "task", "", "take the task with this `ID`, in place of a queue's next")
	claim.Flags().Var((*duration)(&bid.Lease), "lease", "how long the claim lasts unless it is renewed (default 5m)")
	claim.Flags().Var((*duration)(&bid.Wait), "wait", "wait this long for a task, up to 5m")

	var lease duration
	renew := a.progressCommand("renew ID CLAIM", "Make a claim last longer", cobra.ExactArgs(2), func(ctx context.Context, rig *client.Client, id string, h client.Handback) (client.Task, error) {
		return rig.RenewClaim(ctx, id, client.Renewal{Claim: h.Claim, Lease: client.Duration(lease), Checkpoint: h.Checkpoint})
	})
	renew.Flags().Var(&lease, "lease", "for this long from now (default as before)")

	var final bool
	fail := a.progressCommand("fail ID CLAIM [REASON...]", "End a claim as a failed attempt", cobra.MinimumNArgs(2),
		func(ctx context.Context, rig *client.Client, id string, h client.Handback) (client.Task, error) {
			return rig.FailTask(ctx, id, client.Failure{Handback: h, Final: final})
		})
	fail.Flags().BoolVar(&final, "final", false, "no further attempt is worth making")

	var attach files
	complete := answer(a, "complete ID CLAIM [RESULT...]", `End a claim with a result, which is text or JSON; "-" reads it from standard input`, cobra.MinimumNArgs(2),
		func(ctx context.Context, rig *client.Client, args []string) (t client.Task, err error) {
			done := client.Completion{Claim: args[1]}
			if done.Result, err = valueOf(args[2:]...); err != nil {
				return t, err
			} else if done.Attachments, err = attach.upload(ctx, rig); err != nil {
				return t, err
			}
			return rig.CompleteTask(ctx, args[0], done)
		}, a.taskMoved)
	attach.flag(complete)

	return []*cobra.Command{claim, renew, fail, complete,
		a.progressCommand("release ID CLAIM [REASON...]", "Give a task back without using up an attempt", cobra.MinimumNArgs(2),
			func(ctx context.Context, rig *client.Client, id string, h client.Handback) (client.Task, error) {
				return rig.ReleaseTask(ctx, id, h)
			}),
	}
}

// progressCommand returns a command that can leave a checkpoint.
func (a *app) progressCommand(use, short string, args cobra.PositionalArgs, do func(context.Context, *client.Client, string, client.Handback) (client.Task, error)) *cobra.Command {
	var checkpoint string
	command := answer(a, use, short, args, func(ctx context.Context, rig *client.Client, args []string) (client.Task, error) {
		saved, err := valueOf(checkpoint)
		if err != nil {
			return client.Task{}, err
		}
		return do(ctx, rig, args[0], client.Handback{Claim: args[1], Reason: strings.Join(args[2:], " "), Checkpoint: saved})
	}, a.taskMoved)
	command.Flags().StringVar(&checkpoint, "checkpoint", "", `text or JSON for the next attempt; "-" reads it from standard input`)
	return command
}
