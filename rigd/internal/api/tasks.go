package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/rigd/client"
)

type tasksInput struct {
	Queue  string `query:"queue"`
	State  string `query:"state" enum:"unfinished,blocked,open,claimed,review,done,failed,cancelled"`
	Parent string `query:"parent"`
	Trace  string `query:"trace"`
	Ordering
}

// about is a request with a JSON body, about something that has an id.
type about[T any] struct {
	ID   string `path:"id"`
	Body T
}

func (a *API) routeTasks() {
	task := then(wireTask)
	handle(a, creating(operation("POST /v1/tasks", "add-task", "Add a task to a queue")), a.addTask)
	handle(a, operation("GET /v1/tasks", "tasks", "List tasks"), func(ctx context.Context, c caller, in *tasksInput) (client.Tasks, error) {
		tasks, next, err := a.Agora.Tasks(ctx, c.Holder, agora.TaskFilter{Queue: in.Queue, State: agora.TaskState(in.State), Parent: in.Parent, Trace: in.Trace}, in.page())
		return client.Tasks{Tasks: convert(tasks, wireTask), Paging: client.Paging{NextCursor: next}}, err
	})
	handle(a, operation("GET /v1/tasks/{id}", "task", "Get a task, waiting for it to finish or to be ready for review if asked to"),
		awaiting(func(ctx context.Context, c grant.Holder, id string, wait time.Duration) (client.Task, error) {
			return task(a.Agora.Task(ctx, c, id, wait))
		}))
	handle(a, operation("GET /v1/queues", "queues", "Count the unfinished tasks of each queue"), func(ctx context.Context, c caller, in *Paging) (out client.Queues, err error) {
		queues, err := a.Agora.Queues(ctx, c.Holder)
		if err != nil {
			return out, err
		}
		out.Queues, out.Paging, err = pageOf(convert(queues, func(q agora.Queue) client.Queue { return client.Queue(q) }), *in, func(q client.Queue) string { return q.Name })
		return out, err
	})
	for _, m := range []struct {
		verb, summary string
		do            func(context.Context, grant.Holder, string, string) (agora.Task, error)
	}{
		{"accept", "Make a task that is in review done", a.Agora.Accept},
		{"reject", "Send a task that is in review back, as a failed attempt", a.Agora.Reject},
		{"cancel", "End a task, with its subtasks and the tasks that need it", a.Agora.Cancel},
		{"retry", "Give a task that failed or was cancelled a fresh set of attempts", a.Agora.Retry},
	} {
		handle(a, operation("POST /v1/tasks/{id}/"+m.verb, m.verb+"-task", m.summary), func(ctx context.Context, c caller, in *about[client.Reason]) (client.Task, error) {
			return task(m.do(ctx, c.Holder, in.ID, in.Body.Reason))
		})
	}
	a.routeClaims()
}

func (a *API) routeClaims() {
	task := then(wireTask)
	claim := operation("POST /v1/tasks/claim", "claim", "Take a task, waiting for one if asked to")
	claim.Responses = map[string]*huma.Response{"204": {Description: "There is no task to take"}}
	huma.Register(a.huma, claim, a.claim)
	handle(a, operation("POST /v1/tasks/{id}/renew", "renew-claim", "Make a claim last longer, and save a checkpoint"),
		func(ctx context.Context, c caller, in *about[client.Renewal]) (client.Task, error) {
			return task(a.Agora.Renew(ctx, c.Holder, agora.Progress{Task: in.ID, Claim: in.Body.Claim, Checkpoint: string(in.Body.Checkpoint), Term: time.Duration(in.Body.Lease)}))
		})
	handle(a, operation("POST /v1/tasks/{id}/complete", "complete-task", "End a claim with a result"),
		func(ctx context.Context, c caller, in *about[client.Completion]) (client.Task, error) {
			return task(a.Agora.Complete(ctx, c.Holder,
				agora.Progress{Task: in.ID, Claim: in.Body.Claim, Result: string(in.Body.Result), Attachments: attachmentsOf(in.Body.Attachments)}))
		})
	handle(a, operation("POST /v1/tasks/{id}/fail", "fail-task", "End a claim as a failed attempt"),
		func(ctx context.Context, c caller, in *about[client.Failure]) (client.Task, error) {
			return task(a.Agora.Fail(ctx, c.Holder, progressOf(in.ID, in.Body)))
		})
	handle(a, operation("POST /v1/tasks/{id}/release", "release-task", "Give a task back without using up an attempt"),
		func(ctx context.Context, c caller, in *about[client.Handback]) (client.Task, error) {
			return task(a.Agora.Yield(ctx, c.Holder, progressOf(in.ID, client.Failure{Handback: in.Body})))
		})
}

func progressOf(task string, f client.Failure) agora.Progress {
	return agora.Progress{Task: task, Claim: f.Claim, Checkpoint: string(f.Checkpoint), Reason: f.Reason, Final: f.Final}
}

func (a *API) addTask(ctx context.Context, c caller, in *body[client.NewTask]) (client.Created, error) {
	t := in.Body
	id, err := a.Agora.AddTask(ctx, c.Holder, agora.NewTask{
		Queue: t.Queue, Title: t.Title, Body: t.Body, Workflow: t.Workflow, Priority: t.Priority, Needs: t.Needs, Parent: t.Parent, Review: t.Review, Notify: t.Notify,
		MaxAttempts: t.MaxAttempts, Backoff: (*time.Duration)(t.Backoff), Deadline: t.Deadline, Grants: t.Grants, Attachments: attachmentsOf(t.Attachments),
		Budget: convert(t.Budget, func(m client.Money) agora.Money { return agora.Money(m) }),
	})
	return client.Created{ID: id}, err
}

func (a *API) claim(ctx context.Context, in *body[client.Bid]) (*reply[*client.Claim], error) {
	b := in.Body
	claim, err := a.Agora.Claim(ctx, callerOf(ctx).Holder, agora.Bid{Queue: b.Queue, Task: b.Task, Term: time.Duration(b.Lease), Wait: time.Duration(b.Wait)})
	if err != nil {
		return nil, a.problem(ctx, err)
	} else if claim == nil {
		return &reply[*client.Claim]{Status: http.StatusNoContent}, nil
	}
	return &reply[*client.Claim]{http.StatusOK, &client.Claim{Task: wireTask(claim.Task), Claim: claim.Token}}, nil
}

func wireTask(t agora.Task) client.Task {
	out := client.Task{
		ID: t.ID, Queue: t.Queue, Title: t.Title, Body: t.Body, Attachments: wireAttachments(t.Attachments), State: string(t.State), Reason: t.Reason,
		Priority: t.Priority, Creator: t.Creator, About: t.About, Workflow: t.Workflow, Awaits: t.Awaits, Claimant: t.Claimant, Parent: t.Parent, Needs: t.Needs, Review: t.Review, Notify: t.Notify,
		Attempt: t.Attempt, Failures: t.Failures, MaxAttempts: t.MaxAttempts,
		Checkpoint: raw(t.Checkpoint), Result: raw(t.Result), ResultAttachments: wireAttachments(t.ResultAttachments),
		CreatedAt: t.CreatedAt, ReadyAt: t.ReadyAt, Deadline: t.Deadline, ExpiresAt: t.ExpiresAt, ClosedAt: t.ClosedAt, Trace: t.Trace,
		Budget: convert(t.Budget, func(b agora.TaskBudget) client.TaskBudget {
			return client.TaskBudget{Unit: b.Unit, Limit: b.Limit.Float(), Used: b.Used.Float()}
		}),
	}
	if t.Grants != nil {
		out.Grants = convert(t.Grants, grant.Grant.String)
	}
	return out
}

func (a *API) routeLocks() {
	wireLock := func(l agora.Lock) client.Lock { return client.Lock(l) }
	handle(a, creating(operation("POST /v1/locks", "lock", "Take a lock, waiting for it if asked to")),
		func(ctx context.Context, c caller, in *body[client.NewLock]) (client.Lock, error) {
			return then(wireLock)(a.Agora.Lock(ctx, c.Holder, in.Body.Name, time.Duration(in.Body.Lease), time.Duration(in.Body.Wait)))
		})
	handle(a, operation("POST /v1/locks/{id}/renew", "renew-lock", "Make a lock last longer"),
		func(ctx context.Context, c caller, in *about[client.LockTerm]) (client.Lock, error) {
			return then(wireLock)(a.Agora.RenewLock(ctx, c.Holder, in.ID, time.Duration(in.Body.Lease)))
		})
	handle(a, operation("POST /v1/locks/{id}/release", "unlock", "Release a lock"), func(ctx context.Context, c caller, in *byID) (client.Done, error) {
		return done(a.Agora.Unlock(ctx, c.Holder, in.ID))
	})
	handle(a, operation("GET /v1/locks", "locks", "List the locks that are held"), func(ctx context.Context, c caller, in *Paging) (client.Locks, error) {
		locks, next, err := a.Agora.Locks(ctx, c.Holder, in.page())
		return client.Locks{Locks: convert(locks, wireLock), Paging: client.Paging{NextCursor: next}}, err
	})
}
