package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

func (a *app) schedules() *cobra.Command {
	return listing("schedules [NAME]", a.listSchedules, a.setSchedule(),
		answer(a, "show NAME SCHEDULE", "Print a schedule, with its next five times", cobra.ExactArgs(2),
			func(ctx context.Context, rig *client.Client, args []string) (client.Schedule, error) {
				page, err := rig.Schedules(ctx, args[0], client.Page{})
				if i := slices.IndexFunc(page.Schedules, func(s client.Schedule) bool { return s.Name == args[1] }); i >= 0 {
					return page.Schedules[i], nil
				}
				return client.Schedule{}, cmp.Or(err, fmt.Errorf("%s has no schedule %q", args[0], args[1]))
			}, a.printSchedule),
		a.command("remove NAME SCHEDULE", "Remove a schedule that is not in a spec", cobra.ExactArgs(2), func(ctx context.Context, rig *client.Client, args []string) error {
			return a.done(rig.RemoveSchedule(ctx, args[0], args[1]), "Removed.")
		}))
}

func (a *app) listSchedules(use string) *cobra.Command {
	return answer(a, use, "List schedules with their next times, of one entity or of all", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (client.Schedules, error) {
			return rig.Schedules(ctx, optional(args), client.Page{})
		}, func(page client.Schedules) {
			table(a, page.Schedules, "No schedules.", "ENTITY,SCHEDULE,WHEN,LAST,NEXT,THEN,TROUBLE", func(s client.Schedule) []string {
				var next [2]time.Time
				copy(next[:], s.Next)
				return []string{s.Entity, s.Name, timing(s), cmp.Or(when(s.Last), unknown), cmp.Or(when(next[0]), unknown), cmp.Or(when(next[1]), unknown), preview(trouble(s))}
			})
		})
}

func timing(s client.Schedule) string {
	switch {
	case s.Webhook != "":
		return "POST " + s.Webhook
	case s.Cron != "":
		return s.Cron + " (" + cmp.Or(s.Timezone, "UTC") + ")"
	case s.Every != 0:
		return "every " + unit.Duration(time.Duration(s.Every))
	}
	return "once, " + clock(s.At)
}

func trouble(s client.Schedule) string {
	if s.Failures == 0 {
		return choose(s.Awaits == "", "", counted(s.Skipped, "slot", "slots")+" skipped, since "+s.Awaits+" is unfinished")
	}
	return counted(s.Failures, "failure", "failures") + choose(s.PausedUntil.IsZero(), "", ", paused until "+clock(s.PausedUntil)) + "; " + s.Failure
}

func (a *app) printSchedule(s client.Schedule) {
	var next []string
	zone, err := time.LoadLocation(s.Timezone)
	if err != nil || s.Cron == "" {
		zone = time.Local
	}
	for _, slot := range s.Next {
		next = append(next, slot.In(zone).Format("Mon "+time.DateTime+" MST"))
	}
	a.fields("schedule", s.Entity+" "+s.Name, "when", timing(s), "gives", choose(s.Workflow != "", "the workflow "+s.Workflow, choose(s.Queue == "", "mail", "a task in "+s.Queue)), "body", s.Body,
		"missed", s.Missed, "overlap", s.Overlap, "last", when(s.Last), "trouble", trouble(s), "next", strings.Join(next, "\n"))
}

func (a *app) setSchedule() *cobra.Command {
	var s client.NewSchedule
	var at future
	command := answer(a, "set NAME SCHEDULE [BODY...]", "Give an entity a schedule beside those of its spec, or change one", cobra.MinimumNArgs(2),
		func(ctx context.Context, rig *client.Client, args []string) (_ client.Schedule, err error) {
			if s.Body, err = textOf(args[2:]); err != nil {
				return client.Schedule{}, err
			}
			s.Entity, s.Name, s.At = args[0], args[1], time.Time(at)
			return rig.SetSchedule(ctx, s)
		}, a.printSchedule)
	flags := command.Flags()
	flags.StringVar(&s.Cron, "cron", "", `five fields, as in "0 7 * * mon-fri", or @daily`)
	flags.StringVar(&s.Timezone, "timezone", "", "of --cron, as in Europe/Berlin (default UTC)")
	flags.Var((*duration)(&s.Every), "every", "an interval, from 1s")
	flags.Var(&at, "at", "one time, as in 2h or 2026-01-02T15:04:05Z")
	flags.StringVar(&s.Queue, "queue", "", "add a task to this queue, in place of mailing the entity")
	flags.StringVar(&s.Missed, "missed", "", "for slots that were missed: once (the default), skip or all")
	flags.StringVar(&s.Overlap, "overlap", "", "while earlier work is unfinished: skip (the default) or allow")
	return command
}
