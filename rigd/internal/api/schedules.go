package api

import (
	"context"
	"slices"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

type scheduleInput struct {
	Name   string `path:"name"`
	Entity string `query:"entity" doc:"An entity's token implies it."`
}

func (a *API) routeSchedules() {
	handle(a, operation("GET /v1/schedules", "schedules", "List schedules, with their next times"), func(ctx context.Context, c caller, in *Filter) (out client.Schedules, err error) {
		all, err := a.Agora.Schedules(ctx, c.Holder, in.Entity)
		if err != nil {
			return out, err
		}
		out.Schedules, out.Paging, err = pageOf(convert(all, wireSchedule), in.Paging, func(s client.Schedule) string { return s.Entity + " " + s.Name })
		return out, err
	})
	handle(a, operation("POST /v1/schedules", "set-schedule", "Add a schedule beside those of an entity's spec, or change one"), a.setSchedule)
	handle(a, operation("DELETE /v1/schedules/{name}", "remove-schedule", "Remove a schedule that is not in a spec"),
		func(ctx context.Context, c caller, in *scheduleInput) (client.Done, error) {
			entity, err := c.whose(grant.Schedules, in.Entity)
			if err != nil {
				return done(err)
			}
			return done(a.Agora.RemoveSchedule(ctx, c.Holder, entity, in.Name))
		})
	a.routeHooks()
}

func (a *API) setSchedule(ctx context.Context, c caller, in *body[client.NewSchedule]) (client.Schedule, error) {
	s := in.Body
	entity, err := c.whose(grant.Schedules, s.Entity)
	if err != nil {
		return client.Schedule{}, err
	}
	d := configs.Schedule{Name: s.Name, Cron: s.Cron, Timezone: s.Timezone, Every: configs.Duration(s.Every), Body: s.Body, Queue: s.Queue, Missed: s.Missed, Overlap: s.Overlap}
	if !s.At.IsZero() {
		d.At = s.At.Format(time.RFC3339Nano)
	}
	if err := a.Agora.SetSchedule(ctx, c.Holder, entity, d); err != nil {
		return client.Schedule{}, err
	}
	all, err := a.Agora.Schedules(ctx, c.Holder, entity)
	if i := slices.IndexFunc(all, func(other agora.Schedule) bool { return other.Name == s.Name }); i >= 0 {
		return wireSchedule(all[i]), nil
	}
	return wireSchedule(agora.Schedule{Schedule: d, Entity: entity}), err // it has been removed since
}

func wireSchedule(s agora.Schedule) client.Schedule {
	at, _ := unit.ParseTime(s.At) // zero if it has none
	out := client.Schedule{
		NewSchedule: client.NewSchedule{
			Entity: s.Entity, Name: s.Name, Cron: s.Cron, Timezone: s.Timezone, Every: client.Duration(s.Every), At: at,
			Body: s.Body, Queue: s.Queue, Missed: s.Missed, Overlap: s.Overlap,
		},
		Workflow: s.Workflow, InSpec: s.InSpec, Next: convert(s.Next, func(t time.Time) time.Time { return *known(t) }), Last: s.Last,
		Skipped: s.Skipped, Awaits: s.Awaits, Failures: s.Failures, Failure: s.Failure, PausedUntil: s.PausedUntil,
	}
	if s.Webhook != nil {
		out.Webhook = hooksPath + s.Entity + "/" + s.Name
	}
	return out
}
