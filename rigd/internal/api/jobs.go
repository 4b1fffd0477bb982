package api

import (
	"context"
	"time"

	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/work"
)

// JobFilter is the parameters of a list of jobs or of their costs.
type JobFilter struct {
	Filter
	Account string    `query:"account"`
	Since   time.Time `query:"since" doc:"Sums start with the UTC day that holds it."`
}

func (f JobFilter) filter() work.Filter {
	return work.Filter{Entity: f.Entity, Account: f.Account, Since: f.Since}
}

type costsInput struct {
	JobFilter
	By string `query:"by" enum:"entity,account,day" doc:"Default: entity."`
}

type promptInput struct {
	Name string `path:"name"`
	Text string `query:"text" maxLength:"8192" doc:"Show the run that sending this would start, in place of the next."`
}

func (a *API) routeJobs() {
	handle(a, operation("GET /v1/jobs", "jobs", "List the jobs of on-demand entities with their outcomes and costs, newest first"), a.jobs)
	handle(a, operation("GET /v1/costs", "costs", "Sum what jobs have cost, by entity, account or day"), a.costs)
	handle(a, operation("GET /v1/accounts", "accounts", "List accounts, with their runs and holds"), a.accounts)
	handle(a, operation("POST /v1/accounts/{name}/resume", "resume-account", "Let a held account try again at once"),
		func(ctx context.Context, c caller, in *byName) (client.Done, error) {
			return done(a.Work.Resume(ctx, c.Holder, in.Name))
		})
	handle(a, operation("GET /v1/entities/{name}/prompt", "prompt", "Show what an on-demand entity's next run would read, and change nothing"), a.prompt)
	a.routeExec()
}

func (a *API) jobs(ctx context.Context, c caller, in *JobFilter) (client.Jobs, error) {
	jobs, next, err := a.Work.Jobs(ctx, c.Holder, in.filter(), in.page())
	return client.Jobs{Jobs: convert(jobs, wireJob), Paging: client.Paging{NextCursor: next}}, err
}

func wireJob(j work.Job) client.Job {
	out := client.Job{
		Run: j.Run, Entity: j.Entity, Instance: j.Instance, Host: j.Host, Account: j.Account, StartedAt: j.StartedAt, EndedAt: known(j.EndedAt),
		Outcome: j.Outcome, Reason: j.Reason, Messages: j.Messages, Task: j.Task, Trace: j.Trace, Model: j.Model, Tokens: (*client.TokenCount)(j.Tokens),
	}
	if j.Cost != nil {
		out.CostUSD = new(j.Cost.Float())
	}
	return out
}

func (a *API) costs(ctx context.Context, c caller, in *costsInput) (out client.Costs, err error) {
	sums, err := a.Work.Costs(ctx, c.Holder, in.filter(), work.Grouping(in.By))
	if err != nil {
		return out, err
	}
	out.Costs, out.Paging, err = pageOf(convert(sums, wireSum), in.Paging, func(s client.Spend) string { return s.Name })
	return out, err
}

func wireSum(s work.Sum) client.Spend {
	out := client.Spend{Name: s.Name, Jobs: s.Runs, Unpriced: s.Unpriced, Uncounted: s.Uncounted}
	if s.Unpriced < s.Runs {
		out.KnownUSD = new(s.Cost.Float())
	}
	if s.Unpriced == 0 {
		out.CostUSD = out.KnownUSD
	}
	if s.Uncounted < s.Runs {
		out.Tokens = new(client.TokenCount(s.Tokens))
	}
	return out
}

func (a *API) accounts(ctx context.Context, c caller, in *Paging) (out client.Accounts, err error) {
	all, err := a.Work.Accounts(ctx, c.Holder)
	if err != nil {
		return out, err
	}
	out.Accounts, out.Paging, err = pageOf(convert(all, wireAccount), *in, func(a client.Account) string { return a.Name })
	return out, err
}

func wireAccount(a work.Account) client.Account {
	out := client.Account{Name: a.Name, Entities: a.Entities, Runs: a.Runs, Waiting: append([]string{}, a.Line...), Held: a.Cause, Reason: a.Reason}
	if a.MaxRuns > 0 {
		out.MaxRuns = &a.MaxRuns
	}
	if a.Cause != "" {
		out.Since, out.RetryAt = known(a.Since), known(a.Until)
	}
	return out
}

// prompt asks the host that the entity is pinned to, which alone knows whether a session can be resumed.
func (a *API) prompt(ctx context.Context, c caller, in *promptInput) (client.Prompt, error) {
	if h, elsewhere := a.home(ctx, in.Name); elsewhere {
		return forward(ctx, a, h, func(ctx context.Context, rig *client.Client) (client.Prompt, error) {
			return rig.Prompt(ctx, in.Name, in.Text)
		})
	}
	p, err := a.Work.Preview(ctx, c.Holder, in.Name, in.Text)
	return client.Prompt{Text: p.Input, Waiting: p.Waiting, Resumes: p.Resumes}, err
}

// traceJobs adds the jobs of a trace to it.
func (a *API) traceJobs(ctx context.Context, c caller, out *client.Trace) error {
	jobs, more, err := a.Work.Jobs(ctx, c.Holder, work.Filter{Trace: out.ID}, store.Page{Limit: store.MaxPage})
	out.Jobs, out.Cut = convert(jobs, wireJob), out.Cut || more != ""
	return err
}
