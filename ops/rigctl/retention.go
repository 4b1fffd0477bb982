package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

func (a *app) usage() *cobra.Command {
	return a.command("usage NAME", "Show what each tier holds, beside its budget", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			usage, err := rig.Usage(ctx, args[0])
			if err != nil {
				return err
			}
			return a.show(usage, func() {
				others := map[string]client.TierUsage{"history": usage.History, "proposed": usage.Proposed, "backlog": usage.Backlog}
				rows := []string{client.Working, client.Episodic, client.Semantic, client.Summary, "history", "proposed", "backlog"}
				table(a, rows, "", "TIER,BYTES,ENTRIES,PINNED,EVICTED,MAX AGE", func(tier string) []string {
					u := cmp.Or(usage.Tiers[tier], others[tier])
					return []string{
						tier, unit.Bytes(u.Bytes) + " of " + unit.Bytes(u.MaxBytes), fmt.Sprintf("%d of %d", u.Count, u.MaxCount),
						strconv.FormatInt(u.PinnedCount, 10), strconv.FormatInt(u.Evicted, 10),
						ifKnown(u.MaxAge, func(d client.Duration) string { return unit.Duration(time.Duration(d)) }),
					}
				})
				a.say("In all %s; the whole store holds %s.", held(usage.Total), held(usage.Store))
			})
		})
}

func held(t client.Total) string {
	return unit.Bytes(t.Bytes) + choose(t.MaxBytes == nil, "", " of "+ifKnown(t.MaxBytes, unit.Bytes))
}

func (a *app) dryRun() *cobra.Command {
	var t client.Trial
	command := a.waitingCommand("dry-run [NAME]", "Show what a smaller budget would remove: of a tier, an entity, or without a name the whole store",
		cobra.MaximumNArgs(1), func(ctx context.Context, rig *client.Client, args []string) error {
			t.Entity, t.Store = optional(args), len(args) == 0
			outcome, err := rig.DryRun(ctx, t)
			if err != nil {
				return err
			}
			return a.show(outcome, func() {
				table(a, outcome.Losses, "Nothing would be removed.", "ENTITY,TIER,ENTRIES,BYTES", func(l client.Loss) []string {
					return []string{l.Entity, l.Tier, strconv.FormatInt(l.Count, 10), unit.Bytes(l.Bytes)}
				})
				if len(outcome.Memories) > 0 {
					a.say("\nThe first to go:")
					a.memories(outcome.Memories, t.Entity)
				}
			})
		})
	flags := command.Flags()
	flags.StringVar(&t.Tier, "tier", "", "a tier, or history (default the whole entity)")
	flags.Var((*size)(&t.MaxBytes), "max-bytes", "the budget of bytes")
	flags.Int64Var(&t.MaxCount, "max-count", 0, "the tier's budget of entries")
	flags.Var((*duration)(&t.MaxAge), "max-age", "the tier's budget of age")
	flags.IntVarP(&t.Limit, "limit", "n", 20, "list at most this many, up to 1000")
	return command
}

func (a *app) consolidate() *cobra.Command {
	var age duration
	var command *cobra.Command
	command = a.waitingCommand("consolidate NAME", "Condense the episodes that are due into summaries now", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			bar, began := a.progress("Condensing episodes", -1), time.Now()
			defer bar.end()
			total := client.Consolidated{More: true}
			for total.More {
				request := client.Consolidation{Entity: args[0]}
				if command.Flags().Changed("older-than") { // the same moment at each step, or a busy writer would keep it going
					request.OlderThan = new(client.Duration((time.Duration(age) + time.Since(began)).Truncate(time.Millisecond)))
				}
				step, err := rig.Consolidate(ctx, request)
				if err != nil {
					return err
				}
				total = client.Consolidated{
					Episodes: total.Episodes + step.Episodes, Summaries: total.Summaries + step.Summaries, Facts: total.Facts + step.Facts,
					More: step.More, Notice: cmp.Or(step.Notice, total.Notice),
				}
				bar.add(step.Episodes)
			}
			return a.show(total, func() {
				a.say("Condensed %s into %s and %s.", counted(total.Episodes, "episode", "episodes"),
					counted(total.Summaries, "summary", "summaries"), counted(total.Facts, "fact", "facts"))
				warn(total.Notice != "", "Some summaries are extracts: "+total.Notice)
			})
		})
	command.Flags().Var(&age, "older-than", "take every episode that happened this long ago; 0s takes all")
	return command
}
