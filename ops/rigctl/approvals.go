package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/client"
)

func (a *app) approvals() *cobra.Command {
	var wait duration
	show := answer(a, "show ID", "Print an approval, with its exact action", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (client.Approval, error) {
			return rig.Approval(ctx, args[0], time.Duration(wait))
		}, a.printApproval)
	show.Flags().Var(&wait, "wait", "wait this long for its decision, up to 5m")
	return listing("approvals [NAME]", a.listApprovals, show, a.propose(), a.approve(),
		a.verdict("deny", "Refuse an action", (*client.Client).Deny),
		a.verdict("revoke", "Take back an approval that has not been redeemed", (*client.Client).RevokeApproval),
		answer(a, "redeem ID ACTION", "Use an approval up; take the action only if this succeeds", cobra.ExactArgs(2),
			func(ctx context.Context, rig *client.Client, args []string) (client.Approval, error) {
				action, err := actionOf(args[1])
				if err != nil {
					return client.Approval{}, err
				}
				return rig.Redeem(ctx, args[0], action)
			}, a.approvalMoved))
}

func (a *app) listApprovals(use string) *cobra.Command {
	var query client.RecordQuery
	return recordFlags(answer(a, use, "List the latest approvals, of one entity or of all", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (client.Approvals, error) {
			query.Entity = optional(args)
			return rig.Approvals(ctx, query)
		}, func(page client.Approvals) {
			table(a, page.Approvals, "No approvals.", "ID,ENTITY,STATE,PROPOSED,ACTION", func(p client.Approval) []string {
				return []string{p.ID, p.Entity, standing(p), ago(p.CreatedAt), preview(choose(p.Plan == nil, string(p.Action), p.Preview))}
			})
			a.more(page.NextCursor)
		}), &query, "pending, approved, denied, revoked, expired or redeemed")
}

// standing is an approval's state, or that of its file plan once that has been redeemed.
func standing(p client.Approval) string {
	if p.Plan != nil && p.State == "redeemed" {
		return strings.ReplaceAll(p.Plan.State, "_", " ")
	}
	return p.State
}

func (a *app) printApproval(p client.Approval) {
	a.fields("approval", p.ID, "entity", p.Entity, "state", standing(p), "decider", p.Decider, "reason", p.Reason, "expires", clock(p.ExpiresAt),
		"task", p.Task, "trace", p.Trace, "digest", p.Digest, "attached", attached(p.Attachments))
	if p.Plan != nil {
		a.fields("host", p.Plan.Host, "trouble", p.Plan.Reason, "dry run", term.Visible(p.Preview))
		var planned client.NewPlan
		if json.Unmarshal(p.Action, &planned) == nil && strings.Contains(p.Preview, "\nNot shown in full") {
			for _, s := range slices.DeleteFunc(planned.Steps, func(s client.PlanStep) bool { return s.After == "" }) {
				a.say("To read %q: rigctl attachments get %s", s.Path, s.After)
			}
		}
		return
	}
	var action bytes.Buffer
	_ = json.Indent(&action, p.Action, "", "  ") // it came as JSON
	a.fields(choose(p.Type == "rig.version", "Rig finds", "it says"), term.Visible(p.Preview), "action", term.Visible(action.String()))
}

func (a *app) approvalMoved(p client.Approval) { a.say("Approval %s: %s.", p.ID, standing(p)) }

// proposed prints the id alone, for scripts, and the state beside it.
func (a *app) proposed(p client.Approval) {
	a.say("%s", p.ID)
	warn(true, "It is "+p.State+": "+p.Reason+".")
}

func (a *app) propose() *cobra.Command {
	var p client.Proposal
	var attach files
	command := answer(a, "propose ACTION", `Propose an action, which is a JSON object, and print its id; "-" reads it from standard input`, cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (_ client.Approval, err error) {
			var previewErr error
			p.Action, err = actionOf(args[0])
			if p.Preview, previewErr = textOf([]string{p.Preview}); cmp.Or(err, previewErr) != nil {
				return client.Approval{}, cmp.Or(err, previewErr)
			} else if p.Attachments, err = attach.upload(ctx, rig); err != nil {
				return client.Approval{}, err
			}
			return rig.Propose(ctx, p)
		}, a.proposed)
	command.Flags().StringVar(&p.Preview, "preview", "", "what it would do, for the person who decides")
	command.Flags().Var((*duration)(&p.ExpiresIn), "expires-in", "the time to both decide and redeem (default 1d)")
	attach.flag(command)
	return entityFlag(command, &p.Entity)
}

func (a *app) approve() *cobra.Command {
	var v client.Verdict
	command := a.waitingCommand("approve ID [REASON...]", "Show an action and approve it; on a terminal it asks first", cobra.MinimumNArgs(1),
		printing(a, func(ctx context.Context, rig *client.Client, args []string) (client.Approval, error) {
			if v.Reason = strings.Join(args[1:], " "); v.Digest == "" {
				p, err := rig.Approval(ctx, args[0], 0)
				if v.Digest = p.Digest; err == nil && !a.json && p.State == "pending" {
					a.printApproval(p)
					err = a.confirm("Approve it?", false)
				}
				if err != nil {
					return p, err
				}
			}
			return rig.Approve(ctx, args[0], v)
		}, a.approvalMoved))
	command.Flags().StringVar(&v.Digest, "digest", "", "approve without asking, if the action has this digest")
	return command
}

func (a *app) verdict(verb, short string, do func(*client.Client, context.Context, string, client.Verdict) (client.Approval, error)) *cobra.Command {
	return answer(a, verb+" ID [REASON...]", short, cobra.MinimumNArgs(1), func(ctx context.Context, rig *client.Client, args []string) (client.Approval, error) {
		return do(rig, ctx, args[0], client.Verdict{Reason: strings.Join(args[1:], " ")})
	}, a.approvalMoved)
}
