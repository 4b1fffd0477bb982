package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/client"
)

const eventPoll = 500 * time.Millisecond

func (a *app) events() *cobra.Command {
	var since moment
	var follow bool
	query := client.EventQuery{Newest: true}
	command := a.command("events [NAME | TASK]", "Print the latest events: of one entity, of the task with an id, or of all", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			if query.Entity, query.Since = optional(args), time.Time(since); isID(query.Entity) {
				query.Task, query.Entity = query.Entity, ""
			}
			page, err := rig.Events(ctx, query)
			if err != nil {
				return err
			}
			slices.Reverse(page.Events)
			slices.SortStableFunc(page.Events, func(a, b client.Event) int { return a.At.Compare(b.At) }) // another host's may have come late
			if follow {
				return a.followEvents(ctx, rig, query, page)
			}
			return a.show(page, func() {
				table(a, page.Events, "No events.", "TIME,HOST,TYPE,ENTITY,ACTOR,DETAIL", func(e client.Event) []string {
					return []string{clock(e.At), e.Host, e.Type, e.Entity, e.Actor, detail(e)}
				})
				a.more(page.NextCursor)
				a.stale(page.Freshness)
			})
		})
	command.Flags().StringVar(&query.Type, "type", "", "only events of this `TYPE`, in which * stands for any text")
	command.Flags().StringVar(&query.Trace, "trace", "", "only the events of the trace with this `ID`")
	command.Flags().Var(&since, "since", "only events since then, as in 24h or 2026-01-02")
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing as they happen")
	pageFlags(command, &query.Page, 50)
	return command
}

func (a *app) followEvents(ctx context.Context, rig *client.Client, query client.EventQuery, page client.Events) (err error) {
	rig.Patience, query.Newest, query.Limit, page.NextCursor = client.DefaultPatience, false, 0, ""
	// On a full disk, events that are not stored yet come with every page, and once more when they are.
	for printed := map[string]bool{}; err == nil; page, err = rig.Events(ctx, query) {
		before := printed
		printed = map[string]bool{}
		for _, e := range page.Events {
			if printed[e.ID] = true; !before[e.ID] {
				_ = a.show(e, func() { a.say("%s %s %s %s %s", clock(e.At), e.Host, e.Type, e.Entity, term.Line(detail(e))) })
			}
		}
		if err := a.out.Flush(); err != nil {
			return err
		}
		if query.Cursor = page.NextCursor; query.Cursor == "" {
			query.Cursor = page.ResumeCursor
			time.Sleep(eventPoll)
		}
	}
	return err
}

// detail is an event's reason, or its data if it gives none.
func detail(e client.Event) string {
	var data struct {
		ID, Reason string
		Attempt    int
	}
	if json.Unmarshal(e.Data, &data) == nil && strings.HasPrefix(e.Type, "task.") {
		return strings.TrimSuffix(fmt.Sprintf("%s, attempt %d: %s", data.ID, data.Attempt, data.Reason), ": ")
	} else if data.Reason != "" {
		return data.Reason
	}
	return preview(string(e.Data))
}
