package api

import (
	"cmp"
	"context"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/rigd/client"
)

type eventsInput struct {
	Type   string    `query:"type" doc:"A type of event, in which * stands for any text."`
	Entity string    `query:"entity"`
	Task   string    `query:"task" doc:"The id of a task, whose whole history is kept as long as it is."`
	Trace  string    `query:"trace"`
	Since  time.Time `query:"since"`
	Ordering
}

func (a *API) routeHost() {
	handle(a, operation("GET /v1/events", "events", "List events"), a.events)
	handle(a, operation("POST /v1/reload", "reload", "Read the configuration again; a bad one changes nothing"),
		func(ctx context.Context, c caller, _ *struct{}) (client.Reloaded, error) {
			if err := cmp.Or(c.Require(grant.Reload, grant.Everything), a.requireQuorum(c)); err != nil {
				return client.Reloaded{}, err
			}
			return once(ctx, a, a.Daemon.Reload)
		})
	handle(a, operation("POST /v1/shutdown", "shutdown", "Stop every agent, and then the daemon"),
		func(ctx context.Context, c caller, _ *struct{}) (client.Done, error) {
			if err := c.Require(grant.Shutdown, grant.Everything); err != nil {
				return done(err)
			}
			return once(ctx, a, func(ctx context.Context) (client.Done, error) {
				a.Daemon.Shutdown(ctx)
				return done(nil)
			})
		})
}

func (a *API) events(ctx context.Context, c caller, in *eventsInput) (client.Events, error) {
	if in.Task != "" { // its history is for whoever may read it
		if _, err := a.Agora.Task(ctx, c.Holder, in.Task, 0); err != nil {
			return client.Events{}, err
		}
	} else {
		if c.Role == grant.Entity && !c.Has(grant.Events, grant.Everything) {
			in.Entity = cmp.Or(in.Entity, c.Name)
		}
		if err := c.Require(grant.Events, cmp.Or(in.Entity, grant.Everything)); err != nil {
			return client.Events{}, err
		}
	}
	if in.Trace != "" && !journal.IsTrace(in.Trace) {
		return client.Events{}, fault.Invalid.Errorf(`%.40q is not the id of a trace; "rigctl trace" finds that of a message or a task`, in.Trace)
	}
	filter := journal.Filter{Entity: in.Entity, Since: in.Since, Task: in.Task, Trace: in.Trace}
	if in.Type != "" {
		var err error
		if filter.Types, err = event.Matching(in.Type); err != nil {
			return client.Events{}, fault.Invalid.Errorf("type: %w", err)
		}
	}
	page, err := a.Events.List(ctx, filter, in.page())
	return client.Events{
		Events: convert(page.Events, func(e journal.Event) client.Event { return wireEvent(e.SeenBy(c.Holder)) }),
		Paging: client.Paging{NextCursor: page.Next}, Freshness: client.Freshness{Stale: page.Stale}, ResumeCursor: page.Resume,
	}, err
}

func wireEvent(e journal.Event) client.Event {
	return client.Event{ID: e.ID, At: e.At, Type: string(e.Type), Entity: e.Entity, Host: e.Host, Actor: e.Actor, Run: e.Run, Trace: e.Trace, Data: e.Data}
}
