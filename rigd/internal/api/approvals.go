package api

import (
	"cmp"
	"context"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/rigd/client"
)

// Records selects approvals, effects or reservations. It is exported because huma reads only exported fields.
type Records struct {
	Entity string `query:"entity"`
	Trace  string `query:"trace"`
	Ordering
}

func (r Records) in(state string) agora.Filter {
	return agora.Filter{Entity: r.Entity, State: state, Trace: r.Trace}
}

type approvalsInput struct {
	State string `query:"state" enum:"pending,approved,denied,revoked,expired,redeemed"`
	Records
}

func (a *API) routeApprovals() {
	approval := then(wireApproval)
	handle(a, creating(operation("POST /v1/approvals", "propose", "Propose an exact action, which the policy or a person decides on")),
		func(ctx context.Context, c caller, in *body[client.Proposal]) (client.Approval, error) {
			p := in.Body
			return approval(a.Agora.Propose(ctx, c.Holder, agora.Proposal{
				Quiet:  in.Body.Quiet,
				Entity: cmp.Or(p.Entity, c.Name), Action: string(p.Action), Preview: p.Preview, Attachments: attachmentsOf(p.Attachments), ExpiresIn: time.Duration(p.ExpiresIn),
			}))
		})
	handle(a, operation("GET /v1/approvals", "approvals", "List approvals"), func(ctx context.Context, c caller, in *approvalsInput) (client.Approvals, error) {
		list, next, err := a.Agora.Approvals(ctx, c.Holder, in.in(in.State), in.page())
		return client.Approvals{Approvals: convert(list, wireApproval), Paging: client.Paging{NextCursor: next}}, err
	})
	handle(a, operation("GET /v1/approvals/{id}", "approval", "Get an approval, waiting for its decision if asked to"),
		awaiting(func(ctx context.Context, c grant.Holder, id string, wait time.Duration) (client.Approval, error) {
			return approval(a.Agora.Approval(ctx, c, id, wait))
		}))
	for _, v := range []struct {
		verb, summary string
		do            func(context.Context, grant.Holder, agora.Verdict) (agora.Approval, error)
	}{
		{"approve", "Let the action with this digest be redeemed once; people only", a.Agora.Approve},
		{"deny", "Refuse an action; people only", a.Agora.Deny},
		{"revoke", "Take back an approval that has not been redeemed", a.Agora.Revoke},
	} {
		handle(a, operation("POST /v1/approvals/{id}/"+v.verb, v.verb+"-approval", v.summary), func(ctx context.Context, c caller, in *about[client.Verdict]) (client.Approval, error) {
			return approval(v.do(ctx, c.Holder, agora.Verdict{ID: in.ID, Digest: in.Body.Digest, Reason: in.Body.Reason}))
		})
	}
	handle(a, operation("POST /v1/approvals/{id}/redeem", "redeem", "Use an approval up, for that exact action"),
		func(ctx context.Context, c caller, in *about[client.Redemption]) (client.Approval, error) {
			return approval(a.Agora.Redeem(ctx, c.Holder, in.ID, string(in.Body.Action)))
		})
}

func wireApproval(p agora.Approval) client.Approval {
	return client.Approval{
		ID: p.ID, Entity: p.Entity, State: p.State, Action: raw(p.Action), Type: p.Type, Digest: p.Digest, Preview: p.Preview, Attachments: wireAttachments(p.Attachments),
		Decider: p.Decider, Reason: p.Reason, Task: p.Task, Trace: p.Trace, CreatedAt: p.CreatedAt, ExpiresAt: p.ExpiresAt, Plan: (*client.PlanProgress)(p.Plan),
	}
}
