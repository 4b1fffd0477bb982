package api

import (
	"cmp"
	"context"
	"slices"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/rigd/client"
)

type versionsInput struct {
	Entity string `query:"entity" doc:"An entity's token implies it."`
	Name   string `query:"name" doc:"Of one workflow or skill, whose texts are then included."`
}

func (a *API) routeRoutines() {
	version := then(wireVersion)
	handle(a, operation("GET /v1/versions", "versions", "List the versions of an entity's workflows and skills"), a.versions)
	handle(a, creating(operation("POST /v1/versions", "revise", "Propose a new version of a workflow or a skill")),
		func(ctx context.Context, c caller, in *body[client.Revision]) (client.Version, error) {
			r := in.Body
			return version(a.Agora.Revise(ctx, c.Holder, agora.Revision{Entity: cmp.Or(r.Entity, c.Name), Name: r.Name, Text: r.Text, Reason: r.Reason}))
		})
	handle(a, operation("POST /v1/versions/rollback", "roll-back-version", "Make the version before the active one active again; people only"),
		func(ctx context.Context, c caller, in *body[client.Routine]) (client.Version, error) {
			return version(a.Agora.RollBack(ctx, c.Holder, in.Body.Entity, in.Body.Name))
		})
	handle(a, creating(operation("POST /v1/evals", "evaluate", "Mail an entity the cases of a workflow or a skill to run; the reply is the report; people only")),
		func(ctx context.Context, c caller, in *body[client.NewEval]) (client.Created, error) {
			id, err := a.Agora.Evaluate(ctx, c.Holder, in.Body.Entity, agora.Eval{Name: in.Body.Name, Version: in.Body.Version, Runs: in.Body.Runs})
			return client.Created{ID: id}, err
		})
}

func (a *API) versions(ctx context.Context, c caller, in *versionsInput) (client.Versions, error) {
	all, err := a.Agora.Versions(ctx, c.Holder, cmp.Or(in.Entity, c.Name), in.Name)
	return client.Versions{Versions: convert(all, func(v agora.Version) client.Version {
		out := wireVersion(v)
		if in.Name == "" {
			return out
		}
		if i := slices.IndexFunc(all, func(parent agora.Version) bool { return parent.Version == v.Parent }); i >= 0 {
			out.Difference = v.Difference(all[i])
		}
		out.Text = v.Text
		return out
	})}, err
}

func wireVersion(v agora.Version) client.Version {
	out := client.Version{
		Routine: client.Routine{Entity: v.Entity, Name: v.Name}, Kind: v.Kind, Version: v.Version, State: v.State, Description: v.Description, Needs: v.Needs,
		Parent: v.Parent, Proposer: v.Proposer, Reason: v.Reason, CreatedAt: v.CreatedAt, Passed: v.Passed,
	}
	if v.ApprovalState == "pending" {
		out.Approval = v.Approval
	}
	return out
}
