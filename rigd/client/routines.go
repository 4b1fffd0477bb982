package client

import (
	"context"
	"encoding/json"
	"time"
)

// Routine names a workflow or a skill.
type Routine struct {
	Entity string `json:"entity,omitempty" doc:"An entity's token implies it."`
	Name   string `json:"name"`
}

// Revision proposes a new version of a routine.
type Revision struct {
	Routine
	Text   string `json:"text" doc:"The whole file. Rig writes the next number into it."`
	Reason string `json:"reason,omitempty"`
}

// Version is a routine as its file has it, or as it was proposed.
type Version struct {
	Routine
	Kind        string    `json:"kind" enum:"workflow,skill"`
	Version     int       `json:"version"`
	State       string    `json:"state" enum:"proposed,active,replaced,rolled_back"`
	Description string    `json:"description"`
	Needs       []string  `json:"needs,omitempty" doc:"The tools that it uses."`
	Text        string    `json:"text,omitempty" doc:"Only if one routine was asked for."`
	Difference  string    `json:"difference,omitempty" doc:"Likewise: from its parent."`
	Parent      int       `json:"parent,omitempty" doc:"The version that it was made from. Absent for that of the file."`
	Proposer    string    `json:"proposer,omitempty"`
	Reason      string    `json:"reason,omitempty"`
	CreatedAt   time.Time `json:"created_at,omitzero"`
	Passed      *bool     `json:"passed,omitempty" doc:"Its last evaluation. Absent before the first."`
	Approval    string    `json:"approval,omitempty" doc:"The id of the one that makes it active, while that is pending."`
}

// Versions lists versions, by routine and number.
type Versions struct {
	Versions []Version `json:"versions"`
}

// NewEval asks for a routine's cases to be run.
type NewEval struct {
	Routine
	Version int `json:"version,omitempty" doc:"Default: the latest that is proposed, or else the active one."`
	Runs    int `json:"runs,omitempty" doc:"Of each case, up to 20. Default: 3."`
}

// Eval is the report of an evaluation.
type Eval struct {
	Routine
	Passed *bool   `json:"passed,omitempty"` // of the last score; absent if there is an error
	Scores []Score `json:"scores,omitempty"` // of the active version, and then of the one that was tried if that is another
	Error  string  `json:"error,omitempty"`
}

// Score is how one version did.
type Score struct {
	Version    int      `json:"version"`
	Runs       int      `json:"runs"`
	Correct    int      `json:"correct"`
	Violations int      `json:"violations"`
	Tokens     *int64   `json:"tokens"`   // of all runs; null if they are not known
	CostUSD    *float64 `json:"cost_usd"` // likewise
	Median     Duration `json:"median"`
	Slowest    Duration `json:"slowest"`
	Failures   []string `json:"failures,omitempty"`
}

// Versions lists those of one of an entity's routines, or of all.
func (c *Client) Versions(ctx context.Context, entity, name string) (Versions, error) {
	return call[Versions](ctx, c, get(query{}.with("entity", entity).with("name", name), "versions"))
}

// Revise proposes a version. It becomes active only when it has passed its cases, and a person approves it.
func (c *Client) Revise(ctx context.Context, r Revision) (Version, error) {
	return call[Version](ctx, c, post(r, "versions"))
}

// RollBack makes the version before the active one active again, and returns that. Only a person can.
func (c *Client) RollBack(ctx context.Context, r Routine) (Version, error) {
	return call[Version](ctx, c, post(r, "versions", "rollback"))
}

// Evaluate starts an evaluation, and returns the id of its message. The reply to that is an [Eval] as JSON. Only a person can.
func (c *Client) Evaluate(ctx context.Context, e NewEval) (string, error) {
	created, err := call[Created](ctx, c, post(e, "evals"))
	return created.ID, err
}

// RunWorkflow adds the task that runs one of an entity's workflows, and returns its id. inputs is a JSON object, or nil.
func (c *Client) RunWorkflow(ctx context.Context, entity, name string, inputs json.RawMessage) (string, error) {
	return c.AddTask(ctx, NewTask{Queue: entity, Workflow: name, Title: name, Body: string(inputs)})
}
