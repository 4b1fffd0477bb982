package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/rigd/client"
)

// Selection names an entity, or one of its instances.
type Selection struct {
	Name     string `path:"name"`
	Instance int    `query:"instance" default:"-1" minimum:"-1" doc:"One instance, numbered from 0. Default: all."`
}

// optional turns the -1 of a parameter that was left out into nil.
func optional(n int) *int {
	if n < 0 {
		return nil
	}
	return &n
}

// Filter is the parameters of a list that can be narrowed to one entity.
type Filter struct {
	Entity string `query:"entity"`
	Paging
}

func (a *API) routeEntities() {
	handle(a, operation("GET /v1/entities", "status", "List every instance, with why it is in its state"), a.status)
	for _, verb := range []entities.Verb{entities.Start, entities.Stop, entities.Restart} {
		op := operation("POST /v1/entities/{name}/"+string(verb), string(verb), fmt.Sprintf("Order a %s, and return when it is done", verb))
		handle(a, op, func(ctx context.Context, c caller, in *Selection) (client.Instances, error) {
			return a.control(ctx, c, verb, in)
		})
	}
	handle(a, operation("POST /v1/entities/{name}/move", "move", "Move instances to another host, and return when that one has them"), a.move)
	handle(a, operation("GET /v1/entities/{name}/runs", "runs", "List an entity's runs, newest first"), a.runs)
	handle(a, operation("GET /v1/entities/{name}/samples", "samples", "Get the last day of an instance's CPU and memory, with its wedges"), a.samples)
	handle(a, operation("POST /v1/beat", "beat", "Report progress, from a run"), a.beat)

	logs := operation("GET /v1/entities/{name}/logs", "logs", "Stream an entity's output, one JSON object a line")
	logs.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: content[client.LogLine](a, ndjson)}}
	huma.Register(a.huma, logs, a.logs)
}

// reach returns an error unless the caller may apply verb to an entity that exists.
func (a *API) reach(c caller, verb grant.Verb, entity string) error {
	if err := c.Require(verb, entity); err != nil {
		return err
	}
	if c.forwarded && verb != grant.Control || entity == ident.Replica && verb != grant.Control && a.Fleet.Membership.Get().Replica != nil {
		return nil // the calling host knows the entity, perhaps a moment before this one; a host's rqlited can be looked at by its name
	}
	_, err := a.Roster.Spec(entity)
	return err
}

// viewer returns a test for the rows that a list of status should show.
func (a *API) viewer(c caller, entity string) (func(string) bool, error) {
	if entity != "" {
		return func(name string) bool { return name == entity }, a.reach(c, grant.Status, entity)
	}
	if !slices.ContainsFunc(c.Grants, func(g grant.Grant) bool { return g.Verb == grant.Status }) {
		return nil, c.Require(grant.Status, grant.Everything)
	}
	return func(name string) bool { return name != ident.Replica && c.Has(grant.Status, name) }, nil
}

type runsInput struct {
	Name string `path:"name"`
	Paging
}

// runs merges a page from each host. They share one cursor, so the newest of them are the page of the whole.
func (a *API) runs(ctx context.Context, c caller, in *runsInput) (out client.Runs, err error) {
	if err := a.reach(c, grant.Status, in.Name); err != nil {
		return out, err
	}
	records, more, err := a.Entities.History(ctx, in.Name, in.page())
	if err != nil {
		return out, err
	}
	out.Runs = convert(records, func(r entities.Record) client.Run {
		return client.Run{
			ID: r.ID, Entity: r.Entity, Instance: r.Instance, Host: a.Roster.Config().Host, PID: r.PID, StartedAt: r.StartedAt, EndedAt: known(r.EndedAt),
			Cause: r.Cause, Reason: r.Reason, ExitCode: r.ExitCode, Signal: r.Signal, DroppedBytes: r.DroppedBytes,
		}
	})
	others := gather(ctx, a, a.pastHostsOf(in.Name), func(ctx context.Context, rig *client.Client) (client.Runs, error) {
		return rig.Runs(ctx, in.Name, client.Page(in.Paging))
	})
	for _, page := range others.by {
		out.Runs, more = append(out.Runs, page.Runs...), more || page.NextCursor != ""
	}
	slices.SortFunc(out.Runs, func(a, b client.Run) int { return cmp.Or(b.StartedAt.Compare(a.StartedAt), cmp.Compare(b.ID, a.ID)) })
	if n := min(len(out.Runs), in.page().Rows()); more || n < len(out.Runs) {
		out.Runs, out.NextCursor = out.Runs[:n], entities.HistoryCursor(out.Runs[n-1].StartedAt, out.Runs[n-1].ID)
	}
	out.Silent = others.notes
	return out, nil
}

func (a *API) beat(ctx context.Context, c caller, _ *struct{}) (client.Done, error) {
	if spec, err := a.Roster.Spec(c.Name); err == nil && spec.Mode == configs.External {
		return done(nil) // it has been seen, which is all that its beat can say
	}
	if c.run == nil {
		return done(fault.Denied.Errorf("only a run can report its own progress; use the RIG_TOKEN that the run was given"))
	}
	return once(ctx, a, func(context.Context) (client.Done, error) {
		c.run.Beat()
		return done(nil)
	})
}
