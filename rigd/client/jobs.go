package client

import (
	"context"
	"time"
)

// TokenCount is what a model read and wrote.
type TokenCount struct {
	Input       int64 `json:"input" doc:"That were not cached."`
	CachedInput int64 `json:"cached_input"`
	CacheWrite  int64 `json:"cache_write"`
	Output      int64 `json:"output"`
}

// Job is the work of one run of an on-demand entity, and what came of it.
type Job struct {
	Run       string      `json:"run"`
	Entity    string      `json:"entity"`
	Instance  int         `json:"instance"`
	Host      string      `json:"host"`
	Account   string      `json:"account"`
	StartedAt time.Time   `json:"started_at"`
	EndedAt   *time.Time  `json:"ended_at"`
	Outcome   string      `json:"outcome,omitempty" enum:"succeeded,waiting,gave_up,failed,stalled,rate_limited,needs_login,unavailable,over_budget,timed_out,stopped,lost,not_started" doc:"Absent until it is settled."`
	Reason    string      `json:"reason,omitempty"`
	Messages  int         `json:"messages"`
	Task      string      `json:"task,omitempty"`
	Trace     string      `json:"trace"`
	Model     string      `json:"model,omitempty"`
	CostUSD   *float64    `json:"cost_usd" doc:"Null if it is not known."`
	Tokens    *TokenCount `json:"tokens,omitempty" doc:"Absent if they are not known."`
}

// Jobs is a page of jobs.
type Jobs struct {
	Jobs []Job `json:"jobs"`
	Paging
}

// CostQuery selects jobs. A zero field selects all.
type CostQuery struct {
	Entity, Account string
	Since           time.Time
	Page
}

func (q CostQuery) query() query {
	return q.Page.query().with("entity", q.Entity).with("account", q.Account).time("since", q.Since)
}

// Jobs lists jobs, newest first.
func (c *Client) Jobs(ctx context.Context, q CostQuery) (Jobs, error) {
	return call[Jobs](ctx, c, get(q.query(), "jobs"))
}

// Spend is what the settled jobs of an entity, an account or a day have cost.
type Spend struct {
	Name      string      `json:"name"`
	Jobs      int64       `json:"jobs"`
	CostUSD   *float64    `json:"cost_usd" doc:"Null unless the cost of every job is known."`
	KnownUSD  *float64    `json:"known_usd" doc:"Of the jobs whose cost is known; null if there is none."`
	Unpriced  int64       `json:"unpriced_jobs" doc:"Jobs whose cost is not known."`
	Tokens    *TokenCount `json:"tokens,omitempty" doc:"Of the jobs whose tokens are known; absent if there is none."`
	Uncounted int64       `json:"uncounted_jobs" doc:"Jobs whose tokens are not known."`
}

// Costs is a page of sums.
type Costs struct {
	Costs []Spend `json:"costs"`
	Paging
}

// Costs returns sums by "entity", "account" or "day". They start with the UTC day that holds Since.
func (c *Client) Costs(ctx context.Context, by string, q CostQuery) (Costs, error) {
	return call[Costs](ctx, c, get(q.query().with("by", by), "costs"))
}

// Account is a model login or key that entities share.
type Account struct {
	Name     string     `json:"name"`
	Entities []string   `json:"entities"`
	Runs     int        `json:"runs" doc:"Under way, across the fleet."`
	MaxRuns  *int       `json:"max_runs" doc:"As this host has it configured; null for no limit."`
	Waiting  []string   `json:"waiting" doc:"The entities that wait for a run, in order."`
	Held     string     `json:"held,omitempty" enum:"rate_limited,needs_login,unavailable"`
	Reason   string     `json:"reason,omitempty"`
	Since    *time.Time `json:"since,omitempty"`
	RetryAt  *time.Time `json:"retry_at,omitempty" doc:"When one run may try again."`
}

// Accounts is a page of accounts.
type Accounts struct {
	Accounts []Account `json:"accounts"`
	Paging
}

// Accounts lists those of the on-demand entities that the caller may see.
func (c *Client) Accounts(ctx context.Context, page Page) (Accounts, error) {
	return call[Accounts](ctx, c, get(page.query(), "accounts"))
}

// ResumeAccount lets one run of a held account try at once. The others follow if it gets through.
func (c *Client) ResumeAccount(ctx context.Context, name string) error {
	_, err := call[Done](ctx, c, post(nil, "accounts", name, "resume"))
	return err
}

// Prompt is what an on-demand entity's next run would read on standard input.
type Prompt struct {
	Text    string `json:"text"`
	Waiting bool   `json:"waiting" doc:"It holds work. If not, no run would start."`
	Resumes bool   `json:"resumes" doc:"The run would resume a session of its CLI."`
}

// Prompt returns the input of an entity's next run, or with a text that of the run which sending it would start.
func (c *Client) Prompt(ctx context.Context, entity, text string) (Prompt, error) {
	return call[Prompt](ctx, c, get(query{}.with("text", text), "entities", entity, "prompt"))
}
