package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/rigd/client"
)

func (a *app) plans() *cobra.Command {
	return group("plans", `Change files under approval; "rigctl approvals" lists and decides the plans`,
		planCommand(a, "dry-run", "Say what the plan in a JSON file would do, and record nothing", (*client.Client).TryPlan,
			func(d client.DryRun) { a.say("%s", strings.TrimSuffix(d.Preview, "\n")) }),
		planCommand(a, "propose", "Propose the plan in a JSON file, and print its id", (*client.Client).ProposePlan, a.proposed),
		a.workOnPlan("apply", "Apply a plan that has been approved", (*client.Client).ApplyPlan),
		a.workOnPlan("rollback", "Put the files back as they were, unless one has changed since", (*client.Client).RollBackPlan))
}

func planCommand[T any](a *app, verb, short string, do func(*client.Client, context.Context, client.NewPlan) (T, error), forPeople func(T)) *cobra.Command {
	var entity string
	return entityFlag(a.waitingCommand(verb+" FILE", short+`; "-" is standard input`, cobra.ExactArgs(1),
		printing(a, func(ctx context.Context, rig *client.Client, args []string) (result T, err error) {
			plan, err := readPlan(args[0])
			if plan.Entity = cmp.Or(entity, plan.Entity); err != nil {
				return result, err
			}
			return do(rig, ctx, plan)
		}, forPeople)), &entity)
}

func readPlan(path string) (plan client.NewPlan, err error) {
	var text string
	if path == "-" {
		text, err = textOf([]string{path})
	} else {
		var read []byte
		read, err = textfile.Read(path, maxText)
		text = string(read)
	}
	if text = strings.TrimPrefix(text, "\uFEFF"); err != nil {
		return plan, err
	} else if err = json.Unmarshal([]byte(text), &plan, json.RejectUnknownMembers(true)); err == nil {
		return plan, nil
	}
	at, cause := int64(0), err.Error()
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		at, cause = e.ByteOffset, e.Err.Error()
	} else if e, ok := errors.AsType[*json.SemanticError](err); ok {
		at, cause = e.ByteOffset, fmt.Sprintf("%.80q is not a field of a plan, or has the wrong kind of value", e.JSONPointer)
	}
	return plan, fmt.Errorf(`%s:%d: %s; a plan is JSON, as in {"steps": [{"op": "write", "path": "a.txt", "content": "hello"}]}`,
		path, 1+strings.Count(text[:at], "\n"), cause)
}

func (a *app) workOnPlan(verb, short string, do func(*client.Client, context.Context, string) (client.Approval, error)) *cobra.Command {
	return a.waitingCommand(verb+" ID", short, cobra.ExactArgs(1), printing(a, func(ctx context.Context, rig *client.Client, args []string) (client.Approval, error) {
		p, err := do(rig, ctx, args[0])
		if err == nil && slices.Contains([]string{"waiting", "applying", "rolling_back"}, p.Plan.State) {
			err = fmt.Errorf(`plan %s is still %s on %s, and will go on by itself; "rigctl approvals show %[1]s" says how far it is`, p.ID, standing(p), p.Plan.Host)
		}
		return p, err
	}, func(p client.Approval) { a.say("Plan %s: %s.", p.ID, standing(p)) }))
}
