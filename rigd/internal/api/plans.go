package api

import (
	"cmp"
	"context"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/fileplan"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
)

func (a *API) routePlans() {
	approval := then(wireApproval)
	handle(a, operation("POST /v1/plans/dry-run", "try-plan", "Say what a file plan would do, and record nothing"),
		atFiles(a, (*client.Client).TryPlan, func(ctx context.Context, c grant.Holder, n agora.NewPlan) (client.DryRun, error) {
			plan, preview, err := a.Agora.TryPlan(ctx, c, n)
			return client.DryRun{Host: a.Roster.Config().Host, Root: plan.Root, Preview: preview, Steps: convert(plan.Steps, func(s fileplan.Step) client.PlanStep {
				return client.PlanStep{Op: s.Op, Path: s.Path, To: s.To, Before: s.Before, After: s.After}
			})}, err
		}))
	handle(a, creating(operation("POST /v1/plans", "propose-plan", "Propose a file plan, whose approval shows its dry run")),
		atFiles(a, (*client.Client).ProposePlan, func(ctx context.Context, c grant.Holder, n agora.NewPlan) (client.Approval, error) {
			if callerOf(ctx).session { // which could then approve its own change to an agent's code
				return client.Approval{}, errNotInSession()
			}
			return approval(a.Agora.ProposePlan(ctx, c, n))
		}))
	handle(a, operation("POST /v1/plans/{id}/apply", "apply-plan", "Redeem a file plan's approval, and wait up to a minute for its host to apply it"),
		func(ctx context.Context, c caller, in *byID) (client.Approval, error) {
			return approval(a.Agora.ApplyPlan(ctx, c.Holder, in.ID))
		})
	handle(a, operation("POST /v1/plans/{id}/rollback", "roll-back-plan", "Put the files back as they were; people only"),
		func(ctx context.Context, c caller, in *byID) (client.Approval, error) {
			return approval(a.Agora.RollBackPlan(ctx, c.Holder, in.ID))
		})
}

// atFiles returns a handler that works on the host which has the entity's files.
func atFiles[O any](a *API, there func(*client.Client, context.Context, client.NewPlan) (O, error),
	here func(context.Context, grant.Holder, agora.NewPlan) (O, error),
) func(context.Context, caller, *body[client.NewPlan]) (O, error) {
	return func(ctx context.Context, c caller, in *body[client.NewPlan]) (out O, err error) {
		p, entity := in.Body, cmp.Or(in.Body.Entity, c.Name)
		if err := c.Require(grant.Actions, entity); err != nil {
			return out, err
		}
		if h, elsewhere, err := a.hostOfFiles(ctx, c, entity); err != nil {
			return out, err
		} else if elsewhere {
			return forward(ctx, a, h, func(ctx context.Context, rig *client.Client) (O, error) { return there(rig, ctx, p) })
		}
		leave, err := a.weigh(ctx, c)
		if err != nil {
			return out, err
		}
		defer leave()
		return here(ctx, c.Holder, agora.NewPlan{Entity: entity, Root: p.Root, ExpiresIn: time.Duration(p.ExpiresIn), Quiet: p.Quiet, Steps: convert(p.Steps, func(s client.PlanStep) agora.PlanStep {
			return agora.PlanStep{Step: fileplan.Step{Op: s.Op, Path: s.Path, To: s.To, Before: s.Before, After: s.After}, Content: s.Content}
		})})
	}
}

// hostOfFiles is that of the calling run, if it is the entity's, and otherwise that of the entity's first instance.
func (a *API) hostOfFiles(ctx context.Context, c caller, entity string) (h fleet.Host, elsewhere bool, err error) {
	if spec, _ := a.Roster.Spec(entity); !spec.Movable() || c.forwarded || c.run != nil && c.Name == entity {
		h, elsewhere = a.home(ctx, entity)
		return h, elsewhere, nil
	}
	v := a.Fleet.View()
	h, placed := v.Host(v.Lease(entity, 0).Host)
	if !placed {
		return h, false, fault.Conflict.Errorf("%s is on no host now, so there are no files to plan for; start it", entity)
	}
	return h, h.ID != a.Fleet.ID(), nil
}
