package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

func (a *app) trace() *cobra.Command {
	return answer(a, "trace ID", "Show the mail, runs, tasks, memories and cost of a trace, or of the one that a message or a task is in", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (client.Trace, error) {
			id, err := traceOf(ctx, rig, args[0])
			if err != nil {
				return client.Trace{}, err
			}
			return rig.Trace(ctx, id)
		}, a.printTrace)
}

// isID tells an id from a name or a trace id, which have no capitals.
func isID(word string) bool { return len(word) >= 26 && word != strings.ToLower(word) }

func traceOf(ctx context.Context, rig *client.Client, word string) (string, error) {
	if parts := strings.Split(word, "-"); len(parts) == 4 { // a whole traceparent
		return parts[1], nil
	} else if !isID(word) {
		return word, nil
	}
	if m, err := rig.Message(ctx, word); client.StatusOf(err) != http.StatusNotFound {
		return m.Trace, err
	}
	if t, err := rig.Task(ctx, word, 0); client.StatusOf(err) != http.StatusNotFound {
		return t.Trace, err
	}
	return "", fmt.Errorf("there is no message or task %s; give the id of one, or a trace id", word)
}

func (a *app) printTrace(t client.Trace) {
	type row struct {
		at                  time.Time
		kind, id, who, what string
	}
	var rows []row
	for _, m := range t.Messages {
		rows = append(rows, row{m.SentAt, "mail", m.ID, m.From + " > " + m.To, fmt.Sprintf("hop %d, %s: %s", m.Hops, m.State, m.Body)})
	}
	for _, task := range t.Tasks {
		rows = append(rows, row{task.CreatedAt, "task", task.ID, task.Creator + " > " + task.Queue, task.State + ": " + task.Title})
	}
	var models []client.Spend
	for _, j := range t.Jobs {
		rows = append(rows, row{j.StartedAt, "run", j.Run, j.Entity, fmt.Sprintf("on %s, %s, cost %s", j.Host, cmp.Or(j.Outcome, "under way"), dollars(j.CostUSD))})
		if models = append(models, client.Spend{KnownUSD: j.CostUSD}); j.CostUSD == nil {
			models[len(models)-1].Unpriced = 1
		}
	}
	for _, r := range t.Runs {
		if !slices.ContainsFunc(t.Jobs, func(j client.Job) bool { return j.Run == r.ID }) {
			rows = append(rows, row{r.At, "run", r.ID, r.Entity, "on " + r.Host})
		}
	}
	for _, m := range t.Memories {
		rows = append(rows, row{m.CreatedAt, "memory", m.ID, m.Entity, m.Text})
	}
	for _, p := range t.Approvals {
		rows = append(rows, row{p.CreatedAt, "approval", p.ID, p.Entity, standing(p) + ": " + string(p.Action)})
	}
	for _, e := range t.Effects {
		rows = append(rows, row{e.At, "effect", e.ID, e.Entity, e.State + ": " + e.Operation})
	}
	slices.SortStableFunc(rows, func(a, b row) int { return a.at.Compare(b.at) })
	table(a, rows, "Nothing that you may see is kept of this trace.", "TIME,KIND,ID,WHO,WHAT", func(r row) []string {
		return []string{clock(r.at), r.kind, r.id, r.who, preview(r.what)}
	})
	if t.Cut {
		a.say("(there is more: see \"rigctl events --trace %s\")", t.ID)
	}
	costs := []string{}
	if all := total(models); len(models) > 0 {
		costs = append(costs, spent(all.KnownUSD, all.Unpriced)+" for its runs")
	}
	for _, c := range t.Cost {
		costs = append(costs, amount(c.Spent, c.Unit)+choose(c.Reserved > 0, " and "+amount(c.Reserved, "reserved"), ""))
	}
	a.say("Trace %s. Cost: %s.", t.ID, choose(len(costs) == 0, "none was reported", strings.Join(costs, ", ")))
}
