package client

import "context"

// NewPlan is a list of changes to files, to be made all or not at all.
type NewPlan struct {
	Entity    string     `json:"entity,omitempty" doc:"An entity's token implies it."`
	Root      string     `json:"root,omitempty" doc:"One of the entity's file_roots. Default: its only one."`
	Steps     []PlanStep `json:"steps"`
	ExpiresIn Duration   `json:"expires_in,omitempty" doc:"Of its approval. Default: 1d."`
	Quiet     bool       `json:"quiet,omitempty" doc:"Send no mail of the decision."`
}

// PlanStep is one change to one regular file.
type PlanStep struct {
	Op      string  `json:"op" doc:"write, move or delete."`
	Path    string  `json:"path" doc:"Below the root."`
	To      string  `json:"to,omitempty" doc:"Of a move. It must not exist."`
	Before  string  `json:"before,omitempty" doc:"The file's SHA-256, or absent. Default: what the dry run finds."`
	After   string  `json:"after,omitempty" doc:"Of a write: the hash of the attachment that is its content."`
	Content *string `json:"content,omitempty" doc:"Of a write, in place of after."`
}

// DryRun is what a plan would do.
type DryRun struct {
	Host    string     `json:"host"`
	Root    string     `json:"root"`
	Steps   []PlanStep `json:"steps" doc:"With every hash filled in."`
	Preview string     `json:"preview"`
}

// PlanProgress is how far the file plan of an approval has come.
type PlanProgress struct {
	Host   string `json:"host"`
	State  string `json:"state" enum:"proposed,waiting,applying,applied,failed,rolling_back,rolled_back,final"`
	Reason string `json:"reason,omitempty"`
}

// TryPlan makes a dry run on the entity's host, and records nothing.
func (c *Client) TryPlan(ctx context.Context, p NewPlan) (DryRun, error) {
	r := post(p, "plans", "dry-run")
	r.repeatable = true
	return call[DryRun](ctx, c, r)
}

// ProposePlan asks for a file plan to be approved. The approval's id is the plan's.
func (c *Client) ProposePlan(ctx context.Context, p NewPlan) (Approval, error) {
	return call[Approval](ctx, c, post(p, "plans"))
}

// ApplyPlan redeems a plan's approval, and waits up to a minute for its host to apply it.
func (c *Client) ApplyPlan(ctx context.Context, id string) (Approval, error) {
	return call[Approval](ctx, c, post(nil, "plans", id, "apply"))
}

// RollBackPlan puts the files back as they were, unless one has changed since. Only a person can.
func (c *Client) RollBackPlan(ctx context.Context, id string) (Approval, error) {
	return call[Approval](ctx, c, post(nil, "plans", id, "rollback"))
}
