package client

import (
	"context"
	"encoding/json"
	"time"
)

// Proposal asks for an action to be approved.
type Proposal struct {
	Entity      string          `json:"entity,omitempty" doc:"An entity's token implies it."`
	Action      json.RawMessage `json:"action" doc:"Any JSON object. Policy and budgets read its type, amount and unit."`
	Preview     string          `json:"preview,omitempty" doc:"What it would do, for the person who decides."`
	Attachments []Attachment    `json:"attachments,omitempty"`
	ExpiresIn   Duration        `json:"expires_in,omitempty" doc:"The time to both decide and redeem, up to 30d. Default: 1d."`
	Quiet       bool            `json:"quiet,omitempty" doc:"Send no mail of the decision, since the entity waits for it."`
}

// Approval is the record of an exact action that an entity proposed.
type Approval struct {
	ID          string          `json:"id"`
	Entity      string          `json:"entity"`
	State       string          `json:"state" enum:"pending,approved,denied,revoked,expired,redeemed"`
	Action      json.RawMessage `json:"action"`
	Type        string          `json:"type,omitempty"`
	Digest      string          `json:"digest" doc:"SHA-256 of the action as RFC 8785 writes it."`
	Preview     string          `json:"preview,omitempty" doc:"The entity's own words, or Rig's dry run of a file plan."`
	Attachments []Attachment    `json:"attachments,omitempty"`
	Decider     string          `json:"decider,omitempty" doc:"Absent where the policy decided."`
	Reason      string          `json:"reason,omitempty"`
	Task        string          `json:"task,omitempty" doc:"Whose budget it is charged to."`
	Trace       string          `json:"trace"`
	CreatedAt   time.Time       `json:"created_at"`
	ExpiresAt   time.Time       `json:"expires_at"`
	Plan        *PlanProgress   `json:"plan,omitempty" doc:"Set if it is a file plan."`
}

// Approvals is a page of approvals.
type Approvals struct {
	Approvals []Approval `json:"approvals"`
	Paging
}

// Verdict is a person's word on an approval.
type Verdict struct {
	Digest string `json:"digest,omitempty" doc:"Of the action that was seen. Approving needs it."`
	Reason string `json:"reason,omitempty"`
}

// Redemption names the action that is about to be taken.
type Redemption struct {
	Action json.RawMessage `json:"action"`
}

// RecordQuery selects approvals, effects or reservations. A field that is empty selects all.
type RecordQuery struct {
	Entity, State, Trace string
	Newest               bool
	Page
}

func (q RecordQuery) query() query {
	return q.Page.query().with("entity", q.Entity).with("state", q.State).with("trace", q.Trace).newest(q.Newest)
}

// Propose records an action. The policy approves or denies it at once, or leaves it pending; a person's decision then comes as mail.
func (c *Client) Propose(ctx context.Context, p Proposal) (Approval, error) {
	return call[Approval](ctx, c, post(p, "approvals"))
}

// Approval returns one approval, having waited for it to be decided.
func (c *Client) Approval(ctx context.Context, id string, wait time.Duration) (Approval, error) {
	return call[Approval](ctx, c, get(query{}.wait(wait), "approvals", id))
}

// Approvals lists those that the caller may see.
func (c *Client) Approvals(ctx context.Context, q RecordQuery) (Approvals, error) {
	return call[Approvals](ctx, c, get(q.query(), "approvals"))
}

// Approve lets an action be redeemed once. Only a person can.
func (c *Client) Approve(ctx context.Context, id string, v Verdict) (Approval, error) {
	return call[Approval](ctx, c, post(v, "approvals", id, "approve"))
}

// Deny refuses an action. Only a person can.
func (c *Client) Deny(ctx context.Context, id string, v Verdict) (Approval, error) {
	return call[Approval](ctx, c, post(v, "approvals", id, "deny"))
}

// RevokeApproval takes back an approval that has not been redeemed.
func (c *Client) RevokeApproval(ctx context.Context, id string, v Verdict) (Approval, error) {
	return call[Approval](ctx, c, post(v, "approvals", id, "revoke"))
}

// Redeem uses an approval up, and charges its amount. Take the action only if it succeeds.
func (c *Client) Redeem(ctx context.Context, id string, action json.RawMessage) (Approval, error) {
	return call[Approval](ctx, c, post(Redemption{action}, "approvals", id, "redeem"))
}
