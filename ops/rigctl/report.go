package main

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

func (a *app) report() *cobra.Command {
	var since time.Time
	var all bool
	command := answer(a, "report", "Sum up work done, failures, spend, and what waits for a person", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) (client.Report, error) {
			return rig.ReportSince(ctx, since)
		}, func(r client.Report) {
			if a.say("%s", strings.TrimSuffix(r.Text(), "\n")); all {
				a.say("")
				table(a, r.Entities, "No entity has anything to count.",
					"ENTITY,JOBS,FAILED,REFUSED,TASKS,FAILED,MAIL,DEAD,SCHEDULED,APPROVALS,EFFECTS,CRASHES,WEDGES,QUARANTINES,LOST,COST", tallyCells)
			}
		})
	command.Flags().Var((*moment)(&since), "since", "since then (default 24h)")
	command.Flags().BoolVar(&all, "all", false, "add a row for every entity")
	return command
}

func tallyCells(t client.Tally) []string {
	w, i := cmp.Or(t.Work, &client.Work{}), t.Incidents
	cells := []string{cmp.Or(t.Name, "(hosts)")}
	for _, n := range []int64{w.Jobs, w.FailedJobs, w.RefusedJobs, w.Tasks, w.FailedTasks, w.Mail, w.DeadLetters, w.Schedules, w.PendingApprovals, w.UnknownEffects} {
		cells = append(cells, choose(t.Work == nil, unknown, strconv.FormatInt(n, 10)))
	}
	for _, n := range []int64{i.Crashes, i.Wedges, i.Quarantines, i.LostCapabilities} {
		cells = append(cells, strconv.FormatInt(n, 10))
	}
	return append(cells, choose(w.Spend.Jobs == 0, unknown, spent(w.Spend.KnownUSD, w.Spend.Unpriced)))
}
