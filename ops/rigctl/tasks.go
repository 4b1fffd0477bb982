package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

func (a *app) tasks() *cobra.Command {
	return listing("tasks [QUEUE]", a.listTasks, append(a.claims(), a.addTask(), a.showTask(),
		answer(a, "queues", "Count the unfinished tasks of each queue", cobra.NoArgs,
			func(ctx context.Context, rig *client.Client, _ []string) (client.Queues, error) {
				return rig.Queues(ctx, client.Page{})
			},
			func(page client.Queues) {
				table(a, page.Queues, "No unfinished tasks.", "QUEUE,BLOCKED,OPEN,CLAIMED,REVIEW", func(q client.Queue) []string {
					return strings.Fields(fmt.Sprint(q.Name, " ", q.Blocked, q.Open, q.Claimed, q.Review))
				})
			}),
		a.manageTask("accept", "Make a task that is in review done", (*client.Client).AcceptTask),
		a.manageTask("reject", "Send a task that is in review back, as a failed attempt", (*client.Client).RejectTask),
		a.manageTask("cancel", "End a task, with its subtasks and the tasks that need it", (*client.Client).CancelTask),
		a.manageTask("retry", "Give a task that failed or was cancelled a fresh set of attempts", (*client.Client).RetryTask))...)
}

func (a *app) listTasks(use string) *cobra.Command {
	query := client.TaskQuery{Newest: true}
	command := answer(a, use, "List the latest tasks, of one queue or of all", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (client.Tasks, error) {
			query.Queue = optional(args)
			return rig.Tasks(ctx, query)
		}, func(page client.Tasks) {
			table(a, page.Tasks, "No tasks.", "ID,QUEUE,STATE,CLAIMANT,ATTEMPT,ADDED,TITLE", func(t client.Task) []string {
				return []string{t.ID, t.Queue, t.State, cmp.Or(t.Claimant, unknown), fmt.Sprint(t.Attempt), ago(t.CreatedAt), preview(t.Title)}
			})
			a.more(page.NextCursor)
		})
	command.Flags().StringVar(&query.State, "state", "", "only those that are unfinished, or blocked, open, claimed, review, done, failed or cancelled")
	command.Flags().StringVar(&query.Parent, "parent", "", "only the subtasks of the task with this `ID`")
	pageFlags(command, &query.Page, 50)
	return command
}

func (a *app) addTask() *cobra.Command {
	var t client.NewTask
	var attach files
	var budget []string
	var deadline future
	var backoff duration
	var command *cobra.Command
	command = a.command("add QUEUE TITLE...", "Add a task, and print its id", cobra.MinimumNArgs(2), func(ctx context.Context, rig *client.Client, args []string) (err error) {
		var bodyErr error
		t.Title, err = textOf(args[1:])
		t.Body, bodyErr = textOf([]string{t.Body})
		if t.Queue, t.Deadline = args[0], time.Time(deadline); command.Flags().Changed("backoff") {
			t.Backoff = new(client.Duration(backoff))
		}
		for _, text := range budget {
			unit, number, _ := strings.Cut(text, "=")
			m, wrong := moneyOf(number, unit)
			if t.Budget = append(t.Budget, m); wrong != nil {
				return fmt.Errorf("--budget %s: write it as in usd=12.50", text)
			}
		}
		if err := cmp.Or(err, bodyErr); err != nil {
			return err
		} else if t.Attachments, err = attach.upload(ctx, rig); err != nil {
			return err
		}
		return a.created(rig.AddTask(ctx, t))
	})
	flags := command.Flags()
	flags.StringVar(&t.Body, "body", "", `what is to be done; "-" reads it from standard input`)
	flags.IntVar(&t.Priority, "priority", 0, "from -1000 to 1000; higher is claimed first")
	flags.StringSliceVar(&t.Needs, "needs", nil, "the `ID` of a task that must be done first; repeat it for more")
	flags.StringVar(&t.Parent, "parent", "", "the `ID` of the task that this is a part of")
	flags.BoolVar(&t.Review, "review", false, "its result has to be accepted")
	flags.BoolVar(&t.Notify, "notify", false, "get mail when it finishes, or is ready for review")
	flags.IntVar(&t.MaxAttempts, "max-attempts", 0, "failed attempts that end it (default 5)")
	flags.Var(&backoff, "backoff", "the pause after its first failure, which doubles (default 1s)")
	flags.Var(&deadline, "deadline", "when it fails if it is unfinished, as in 2h or 2026-01-02T15:04:05Z")
	flags.StringArrayVar(&budget, "budget", nil, "what it and its subtasks may spend, as `UNIT=AMOUNT`; repeat it for more")
	flags.StringSliceVar(&t.Grants, "grant", nil, "a `GRANT` that its claimant keeps meanwhile; repeat it for more (default all)")
	attach.flag(command)
	return command
}

func (a *app) showTask() *cobra.Command {
	var wait duration
	command := answer(a, "show ID", `Print a task in full; "rigctl events ID" has its history`, cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (client.Task, error) {
			return rig.Task(ctx, args[0], time.Duration(wait))
		}, a.printTask)
	command.Flags().Var(&wait, "wait", "wait this long for it to finish or be ready for review, up to 5m")
	return command
}

func (a *app) printTask(t client.Task) {
	var budget []string
	for _, b := range t.Budget {
		budget = append(budget, amount(b.Used, "of ")+amount(b.Limit, b.Unit)+" used")
	}
	a.fields("task", t.ID, "queue", t.Queue, "title", t.Title, "workflow", t.Workflow, "state", t.State, "reason", t.Reason, "creator", t.Creator, "added by", t.About, "claimant", t.Claimant,
		"attempt", fmt.Sprintf("%d; %d of %d have failed", t.Attempt, t.Failures, t.MaxAttempts), "claim ends", when(t.ExpiresAt),
		"next try", choose(t.State == "open" && time.Until(t.ReadyAt) > 0, when(t.ReadyAt), ""), "deadline", when(t.Deadline),
		"parent", t.Parent, "needs", strings.Join(t.Needs, ", "), "budget", strings.Join(budget, ", "),
		"grants", choose(t.Grants == nil, "", cmp.Or(strings.Join(t.Grants, ", "), "none")), "trace", t.Trace, "body", t.Body, "attached", attached(t.Attachments),
		"checkpoint", readable(t.Checkpoint), "result", readable(t.Result), "with it", attached(t.ResultAttachments))
}

func (a *app) taskMoved(t client.Task) { a.say("Task %s: %s.", t.ID, t.State) }

func (a *app) manageTask(verb, short string, do func(*client.Client, context.Context, string, string) (client.Task, error)) *cobra.Command {
	return answer(a, verb+" ID [REASON...]", short, cobra.MinimumNArgs(1), func(ctx context.Context, rig *client.Client, args []string) (client.Task, error) {
		return do(rig, ctx, args[0], strings.Join(args[1:], " "))
	}, a.taskMoved)
}
