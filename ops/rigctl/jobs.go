package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

const notKnown = "unknown"

func costFlags(command *cobra.Command, q *client.CostQuery, limit int) *cobra.Command {
	command.Flags().StringVar(&q.Account, "account", "", "only those of this account")
	command.Flags().Var((*moment)(&q.Since), "since", "only since then; sums start with that day, by UTC")
	pageFlags(command, &q.Page, limit)
	return command
}

func (a *app) jobs() *cobra.Command {
	var q client.CostQuery
	return costFlags(a.command("jobs [NAME]", "List the latest jobs of on-demand entities, with their outcomes and costs", cobra.MaximumNArgs(1), a.listJobs(&q)), &q, 50)
}

func (a *app) listJobs(q *client.CostQuery) action {
	return printing(a, func(ctx context.Context, rig *client.Client, args []string) (client.Jobs, error) {
		q.Entity = optional(args)
		return rig.Jobs(ctx, *q)
	}, func(page client.Jobs) {
		table(a, page.Jobs, "No jobs.", "RUN,ENTITY,STARTED,TOOK,WORK,OUTCOME,COST,TOKENS IN,OUT,REASON", func(j client.Job) []string {
			took := ifKnown(j.EndedAt, func(end time.Time) string { return unit.Duration(max(0, end.Sub(j.StartedAt))) })
			return slices.Concat([]string{
				j.Run, j.Entity, ago(j.StartedAt), took, choose(j.Task == "", counted(j.Messages, "message", "messages"), "task "+j.Task),
				cmp.Or(j.Outcome, "under way"), dollars(j.CostUSD),
			}, tokenCells(j.Tokens, 0), []string{oneLine(j.Reason)})
		})
		a.more(page.NextCursor)
	})
}

func dollars(usd *float64) string {
	if usd == nil {
		return notKnown
	} else if *usd > 0 && *usd < 0.0001 {
		return "$" + strconv.FormatFloat(*usd, 'f', -1, 64)
	}
	return fmt.Sprintf("$%.4f", *usd)
}

// tokenCells gives the tokens that were read and written. A "+" marks a sum that lacks some runs.
func tokenCells(t *client.TokenCount, uncounted int64) []string {
	if t == nil {
		return []string{notKnown, notKnown}
	}
	more := choose(uncounted > 0, "+", "")
	return []string{strconv.FormatInt(t.Input+t.CachedInput+t.CacheWrite, 10) + more, strconv.FormatInt(t.Output, 10) + more}
}

func spent(known *float64, unpriced int64) string {
	if known == nil || unpriced == 0 {
		return dollars(known)
	}
	return dollars(known) + " + " + counted(unpriced, "unknown run", "unknown runs")
}

func (a *app) costs() *cobra.Command {
	var q client.CostQuery
	var by string
	sums := printing(a, func(ctx context.Context, rig *client.Client, args []string) (client.Costs, error) {
		q.Entity = optional(args)
		return rig.Costs(ctx, by, q)
	}, func(page client.Costs) {
		if len(page.Costs) > 1 && page.NextCursor == "" && q.Cursor == "" {
			page.Costs = append(page.Costs, total(page.Costs))
		}
		table(a, page.Costs, "No jobs.", strings.ToUpper(by)+",JOBS,COST,TOKENS IN,OUT", func(s client.Spend) []string {
			return append([]string{s.Name, strconv.FormatInt(s.Jobs, 10), spent(s.KnownUSD, s.Unpriced)}, tokenCells(s.Tokens, s.Uncounted)...)
		})
		a.more(page.NextCursor)
	})
	command := a.command("costs [NAME]", "Show what on-demand entities have spent", cobra.MaximumNArgs(1), func(ctx context.Context, rig *client.Client, args []string) error {
		if !slices.Contains([]string{"entity", "account", "day", "job"}, by) {
			return fmt.Errorf("cannot sum by %.40q; use entity, account, day or job", by)
		} else if by == "job" {
			return a.listJobs(&q)(ctx, rig, args)
		}
		return sums(ctx, rig, args)
	})
	command.Flags().StringVar(&by, "by", "entity", "entity, account, day or job")
	return costFlags(command, &q, 1000)
}

func total(sums []client.Spend) client.Spend {
	all := client.Spend{Name: "(all)"}
	for _, s := range sums {
		if all.Jobs, all.Unpriced, all.Uncounted = all.Jobs+s.Jobs, all.Unpriced+s.Unpriced, all.Uncounted+s.Uncounted; s.KnownUSD != nil {
			all.KnownUSD = new(*s.KnownUSD + *cmp.Or(all.KnownUSD, new(0.0)))
		}
		if t, sum := s.Tokens, cmp.Or(all.Tokens, &client.TokenCount{}); t != nil {
			all.Tokens = &client.TokenCount{Input: sum.Input + t.Input, CachedInput: sum.CachedInput + t.CachedInput, CacheWrite: sum.CacheWrite + t.CacheWrite, Output: sum.Output + t.Output}
		}
	}
	return all
}

func (a *app) accounts() *cobra.Command {
	accounts := answer(a, "accounts", "Show each model account's runs, line and hold", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) (client.Accounts, error) {
			return rig.Accounts(ctx, client.Page{})
		}, func(page client.Accounts) {
			table(a, page.Accounts, "No entity is on demand.", "ACCOUNT,STATE,RUNS,ENTITIES,WAITING,NEXT TRY,REASON", func(c client.Account) []string {
				runs, next := strconv.Itoa(c.Runs), ""
				if c.MaxRuns != nil {
					runs += " of " + strconv.Itoa(*c.MaxRuns)
				}
				if c.Held != "" {
					if next = "with its next work"; c.RetryAt != nil && time.Until(*c.RetryAt) > 0 {
						next = when(*c.RetryAt)
					}
				}
				return []string{c.Name, cmp.Or(c.Held, "open"), runs, preview(strings.Join(c.Entities, " ")), preview(strings.Join(c.Waiting, " ")), next, oneLine(c.Reason)}
			})
		})
	accounts.AddCommand(a.command("resume ACCOUNT", "Let a held account try again at once, as after a login", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			return a.done(rig.ResumeAccount(ctx, args[0]), "One run of "+args[0]+" may try now; the others follow if it gets through.")
		}))
	return accounts
}

func (a *app) prompt() *cobra.Command {
	return answer(a, "prompt NAME [TEXT...]", "Show what an on-demand entity's next run would read, or the run that sending a text would start", cobra.MinimumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (client.Prompt, error) {
			text, err := textOf(args[1:])
			if err != nil {
				return client.Prompt{}, err
			}
			return rig.Prompt(ctx, args[0], text)
		}, func(p client.Prompt) {
			a.verbatim(p.Text)
			warn(!p.Waiting, "No work is waiting, so no run would start; add a text to see the prompt for that.")
			warn(p.Resumes, "The run would also resume its conversation.")
		})
}
