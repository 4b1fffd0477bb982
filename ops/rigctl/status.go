package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

const instanceHeadings = "NAME,HOST,STATE,PID,RESTARTS,CPU,RSS,WHY,NEXT"

func (a *app) status() *cobra.Command {
	const use, short = "status [NAME]", "Show each instance, why it is in its state and what happens next"
	watch, every := false, duration(2*time.Second)
	command := a.command(use, short, cobra.MaximumNArgs(1), func(ctx context.Context, rig *client.Client, args []string) error {
		status, err := rig.Status(ctx, optional(args), client.Page{})
		if err != nil {
			return err
		}
		return a.showInstances(status)
	})
	watching := a.waitingCommand(use, short, command.Args, func(ctx context.Context, rig *client.Client, args []string) error {
		return a.watchStatus(ctx, rig, optional(args), time.Duration(every))
	})
	command.PreRun = func(*cobra.Command, []string) {
		if watch || command.Flags().Changed("every") {
			command.RunE = watching.RunE
		}
	}
	command.Flags().BoolVarP(&watch, "watch", "w", false, "keep it on the screen and up to date, until Ctrl-C")
	command.Flags().Var(&every, "every", "watch, and ask this often")
	return command
}

func (a *app) showInstances(status client.Instances) error {
	return a.show(status, func() {
		table(a, status.Entities, "No entities.", instanceHeadings, instanceCells(status.Entities))
		a.showPlacements(status.Entities)
	})
}

// instanceCells returns a function that gives the cells of one of these instances.
func instanceCells(all []client.Instance) func(client.Instance) []string {
	several := map[string]bool{}
	for _, i := range all {
		several[i.Name] = several[i.Name] || i.Instance > 0
	}
	return func(i client.Instance) []string {
		return []string{
			choose(several[i.Name], fmt.Sprintf("%s/%d", i.Name, i.Instance), i.Name), cmp.Or(i.Host, unknown), i.State, ifKnown(i.PID, strconv.Itoa),
			ifKnown(i.Restarts, strconv.Itoa), ifKnown(i.CPUPercent, percent),
			ifKnown(i.RSSBytes, unit.Bytes), i.Reason, i.Next,
		}
	}
}

func percent(p float64) string { return fmt.Sprintf("%.0f%%", p) }

// showPlacements says where each movable entity can really run.
func (a *app) showPlacements(rows []client.Instance) {
	rows = slices.CompactFunc(slices.DeleteFunc(slices.Clone(rows), func(i client.Instance) bool { return i.Hosts == nil }),
		func(a, b client.Instance) bool { return a.Name == b.Name })
	if len(rows) == 0 {
		return
	}
	a.say("")
	table(a, rows, "", "MOVABLE,CAN RUN ON,CANNOT RUN ON", func(i client.Instance) []string {
		var can, cannot []string
		for _, p := range i.Hosts {
			if p.Eligible {
				can = append(can, p.Host)
			} else {
				cannot = append(cannot, p.Host+" ("+p.Reason+")")
			}
		}
		return []string{i.Name, cmp.Or(strings.Join(can, ", "), "(none)"), strings.Join(cannot, ", ")}
	})
}

func (a *app) runs() *cobra.Command {
	var page client.Page
	command := a.command("runs NAME", "List an entity's runs and how they ended, newest first", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			runs, err := rig.Runs(ctx, args[0], page)
			if err != nil {
				return err
			}
			return a.show(runs, func() {
				table(a, runs.Runs, "No runs.", "RUN,INSTANCE,HOST,PID,STARTED,LASTED,EXIT,CAUSE,REASON", runCells)
				a.more(runs.NextCursor)
				a.missing(runs.Coverage)
			})
		})
	pageFlags(command, &page, 20)
	return command
}

func runCells(r client.Run) []string {
	lasted := ifKnown(r.EndedAt, func(t time.Time) string { return unit.Duration(t.Sub(r.StartedAt)) })
	if r.DroppedBytes > 0 {
		r.Reason += "; " + unit.Bytes(r.DroppedBytes) + " of output dropped"
	}
	return []string{
		r.ID, strconv.Itoa(r.Instance), r.Host, ifKnown(r.PID, strconv.Itoa), clock(r.StartedAt), choose(r.Cause == "lost", unknown, lasted),
		choose(r.Signal != "", r.Signal, ifKnown(r.ExitCode, strconv.Itoa)), choose(r.EndedAt == nil, "(running)", r.Cause), r.Reason,
	}
}
