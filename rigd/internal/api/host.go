package api

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/watchdog"
)

type eventsInput struct {
	Type   string    `query:"type" doc:"A type of event, in which * stands for any text."`
	Entity string    `query:"entity"`
	Task   string    `query:"task" doc:"The id of a task, whose whole history is kept as long as it is."`
	Trace  string    `query:"trace"`
	Since  time.Time `query:"since"`
	Ordering
}

type proofInput struct {
	Name string `path:"name"`
}

func (a *API) routeHost() {
	handle(a, operation("GET /v1/events", "events", "List events"), a.events)
	handle(a, operation("GET /v1/capabilities", "capabilities", "List capabilities, with the age of their proofs"), a.capabilities)
	handle(a, operation("POST /v1/capabilities/{name}/proof", "prove", "Report proof, from the entity that declares the capability"), a.prove)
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

func (a *API) capabilities(ctx context.Context, c caller, in *Filter) (out client.Capabilities, err error) {
	shown, err := a.viewer(c, in.Entity)
	if err != nil {
		return out, err
	}
	all := slices.DeleteFunc(a.Capabilities.List(time.Now()), func(k watchdog.Capability) bool { return !shown(k.Entity) })
	rows := convert(all, func(k watchdog.Capability) client.Capability {
		return client.Capability{
			Host: a.Roster.Config().Host, Entity: k.Entity, Name: k.Name, Up: k.Up, Due: k.Due,
			Within: client.Duration(k.Within), Probed: k.Probed, LastProof: known(k.ProvenAt), Reason: k.Reason,
		}
	})
	others := gather(ctx, a, a.hostsOf(in.Entity), func(ctx context.Context, rig *client.Client) (client.Capabilities, error) {
		return rig.Capabilities(ctx, in.Entity, client.Page{})
	})
	for _, page := range others.by {
		rows = append(rows, page.Capabilities...)
	}
	key := func(k client.Capability) string { return k.Entity + " " + k.Host + " " + k.Name }
	slices.SortFunc(rows, func(a, b client.Capability) int { return cmp.Compare(key(a), key(b)) })
	out.Silent = others.notes
	out.Capabilities, out.Paging, err = pageOf(rows, in.Paging, key)
	return out, err
}

func (a *API) prove(ctx context.Context, c caller, in *proofInput) (client.Done, error) {
	if c.Role != grant.Entity {
		return done(fault.Denied.Errorf("only the entity that declares a capability can prove it; use that entity's token"))
	}
	if home, elsewhere := a.home(ctx, c.Name); elsewhere { // an external entity may call any host
		return forward(ctx, a, home, func(ctx context.Context, rig *client.Client) (client.Done, error) {
			return done(rig.Prove(ctx, in.Name))
		})
	}
	return once(ctx, a, func(ctx context.Context) (client.Done, error) {
		return done(a.Capabilities.Prove(ctx, c.Name, in.Name))
	})
}
