package client

import (
	"context"
	"encoding/json"
	"time"
)

// Capability is the truth about one capability now.
type Capability struct {
	Host       string     `json:"host"`
	Entity     string     `json:"entity" doc:"Empty for the host's own."`
	Name       string     `json:"name"`
	State      string     `json:"state" enum:"unproven,proven,failing,stale,idle,paused"`
	Up         bool       `json:"up" doc:"The state is proven."`
	Due        bool       `json:"due" doc:"False only while its entity is stopped on purpose, or no work that would prove it is overdue."`
	Configured *bool      `json:"configured" doc:"Its command, secrets and endpoint are present. Null while its host is silent."`
	Source     string     `json:"source" enum:"agent,probe,challenge,schedule,work,host" doc:"Where its proof comes from."`
	Evidence   string     `json:"evidence,omitempty" doc:"What the last proof was."`
	Needs      []string   `json:"needs,omitempty" doc:"The capabilities that it depends on, each as ENTITY/NAME, or /NAME for its host's."`
	Cause      string     `json:"cause,omitempty" doc:"In the same form: the root cause, if this is down and one that it depends on is down or paused."`
	Blocked    bool       `json:"blocked" doc:"Its cause is due, and so is alerted on in its place."`
	Within     Duration   `json:"within"`
	Probed     bool       `json:"probed" doc:"Rig proves it; otherwise the agent reports proof."`
	LastProof  *time.Time `json:"last_proof"`
	Reason     string     `json:"reason"`
}

// Capabilities is a page of capabilities.
type Capabilities struct {
	Capabilities []Capability `json:"capabilities"`
	Paging
	Coverage
}

// Capabilities returns those of one entity, or all if entity is empty.
func (c *Client) Capabilities(ctx context.Context, entity string, page Page) (Capabilities, error) {
	return call[Capabilities](ctx, c, get(page.query().with("entity", entity), "capabilities"))
}

// Prove reports that the calling entity has just done what the capability stands for.
func (c *Client) Prove(ctx context.Context, capability string) error {
	return c.ReportProof(ctx, capability, Proof{})
}

// Proof is an agent's word on a capability. Whoever may see status can read its texts.
type Proof struct {
	Evidence string `json:"evidence,omitempty" doc:"What was done, in at most 500 bytes."`
	Failure  string `json:"failure,omitempty" doc:"In place of a proof: why it does not work. The gauge falls at once."`
}

// ReportProof is [Client.Prove] with evidence, or with a failure.
func (c *Client) ReportProof(ctx context.Context, capability string, p Proof) error {
	r := post(p, "capabilities", capability, "proof")
	r.repeatable = true
	_, err := call[Done](ctx, c, r)
	return err
}

// Event is the record of one change.
type Event struct {
	ID     string          `json:"id"`
	At     time.Time       `json:"at"`
	Type   string          `json:"type"`
	Entity string          `json:"entity"`
	Host   string          `json:"host"`
	Actor  string          `json:"actor" doc:"A person, an entity, or rigd."`
	Run    string          `json:"run,omitempty"`
	Trace  string          `json:"trace" doc:"A W3C trace id."`
	Data   json.RawMessage `json:"data" doc:"An object whose fields depend on the type."`
}

// Events is a page of history.
type Events struct {
	Events []Event `json:"events"`
	Paging
	Freshness
	ResumeCursor string `json:"resume_cursor" doc:"After the last page, pass it as cursor to get only later events."`
}

// EventQuery selects events.
type EventQuery struct {
	Type   string // in which * stands for any text
	Entity string
	Task   string // the history of one task
	Trace  string
	Since  time.Time
	Newest bool // list the newest first
	Page
}

// Events returns a page of history, oldest first unless the query says otherwise.
func (c *Client) Events(ctx context.Context, q EventQuery) (Events, error) {
	return call[Events](ctx, c, get(q.query().with("type", q.Type).with("entity", q.Entity).
		with("task", q.Task).with("trace", q.Trace).time("since", q.Since).newest(q.Newest), "events"))
}

// Reloaded says what a reload changed.
type Reloaded struct {
	Added    []string `json:"added"`
	Changed  []string `json:"changed"`
	Removed  []string `json:"removed"`
	Warnings []string `json:"warnings,omitempty" doc:"Entities that were added or changed and cannot start now, names that have another source, and settings that look like mistakes."`
}

// Reload has the daemon read its configuration again. A bad one changes nothing.
func (c *Client) Reload(ctx context.Context) (Reloaded, error) {
	return call[Reloaded](ctx, c, post(nil, "reload"))
}

// Shutdown stops every agent of the host and then the daemon. It returns when the agents are gone.
func (c *Client) Shutdown(ctx context.Context) error {
	r := post(nil, "shutdown")
	r.repeatable = true
	_, err := call[Done](ctx, c, r)
	return err
}
