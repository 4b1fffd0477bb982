// Command rigctl drives a Rig fleet. It only calls the API, through rigd/client.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/release"
	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

// The exit statuses.
const (
	failed      = 1
	misused     = 2
	interrupted = 130
)

// answerWait bounds a command that has nothing to wait for but the daemon's answer.
const answerWait = 15 * time.Second

// app is what the commands share.
type app struct {
	target  target
	json    bool
	timeout duration
	out     *bufio.Writer
	parsed  bool // the command line was understood
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := run(ctx, os.Args[1:])
	stop()
	os.Exit(status)
}

func run(ctx context.Context, args []string) int {
	a := &app{out: bufio.NewWriterSize(os.Stdout, 32<<10)}
	root := a.root()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	status, relayed := errors.AsType[exitStatus](err)
	switch err = errors.Join(err, a.out.Flush()); {
	case err == nil || relayed:
		return int(status)
	case ctx.Err() != nil:
		return interrupted
	case !a.parsed:
		fmt.Fprintf(os.Stderr, "rigctl: %s\nUsage: %s\nSee \"%s --help\".\n", term.Text(err.Error()), command.UseLine(), command.CommandPath())
		return misused
	case a.json:
		problem := client.Problem{Type: "about:blank", Title: "Error"}
		if refusal, ok := errors.AsType[*client.Problem](err); ok {
			problem = *refusal
		}
		problem.Detail = err.Error()
		_ = json.NewEncoder(os.Stderr).Encode(problem) // there is nowhere left to report a failure
	default:
		fmt.Fprintln(os.Stderr, "rigctl:", term.Text(err.Error()))
	}
	return failed
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use: "rigctl", Version: release.Version(), SilenceErrors: true, SilenceUsage: true,
		Long: "rigctl drives a Rig fleet.\n\nIt calls the daemon at RIG_URL with RIG_TOKEN. Without those it uses the saved context, if there\n" +
			"is one, or else this machine's daemon, through the socket and the owner token in its data directory.",
	}
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print JSON; a stream prints one object a line")
	flags.Var(&a.timeout, "timeout", "give up after this long (default 15s, and no limit for a command that waits)")
	a.target.addFlags(flags)
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Agents:", []*cobra.Command{a.status(), a.start(), a.stop(), a.restart(), a.move(), a.logs(), a.runs(), a.events(), a.exec()}},
		{"Watching:", []*cobra.Command{a.capabilities(), a.alerts(), a.watch(), a.report(), a.console()}},
		{"On-demand agents:", []*cobra.Command{a.prompt(), a.jobs(), a.costs(), a.accounts()}},
		{"Native agents:", []*cobra.Command{a.workflows(), a.skills(), a.eval(), a.transcripts()}},
		{"Memory and mail:", []*cobra.Command{a.memory(), a.send(), a.reply(), a.inbox(), a.board(), a.attachments()}},
		{"Work:", []*cobra.Command{a.tasks(), a.locks(), a.schedules(), a.trace()}},
		{"Oversight:", []*cobra.Command{a.approvals(), a.plans(), a.effects(), a.budgets(), a.audit(), a.halt(), a.resume(), a.halts()}},
		{"From inside an agent:", []*cobra.Command{a.beat(), a.prove(), a.mcp()}},
		{"This host:", []*cobra.Command{a.initConfig(), a.service(), a.doctor(), a.reload(), a.shutdown(), a.backup(), a.restore()}},
		{"The fleet:", []*cobra.Command{a.hosts(), a.fleet(), a.apply(), a.specs(), a.remove(), a.tokens(), a.contexts()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	a.complete(root)
	return root
}

// action is the body of a command that calls the daemon.
type action func(ctx context.Context, rig *client.Client, args []string) error

// command returns a command that the daemon should answer at once.
func (a *app) command(use, short string, args cobra.PositionalArgs, do action) *cobra.Command {
	return a.commandWithin(answerWait, use, short, args, do)
}

// waitingCommand returns a command that takes as long as it takes, unless --timeout says otherwise.
func (a *app) waitingCommand(use, short string, args cobra.PositionalArgs, do action) *cobra.Command {
	return a.commandWithin(0, use, short, args, do)
}

func (a *app) commandWithin(usual time.Duration, use, short string, args cobra.PositionalArgs, do action) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(command *cobra.Command, args []string) error {
		a.parsed = true
		rig, err := a.target.connect()
		if err != nil {
			return err
		}
		defer rig.Close()
		ctx, limit := command.Context(), usual
		if follow, _ := command.Flags().GetBool("follow"); follow || command.Flags().Changed("wait") {
			limit = 0
		}
		if command.Flags().Changed("timeout") {
			limit = time.Duration(a.timeout)
		}
		if limit > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, limit)
			defer cancel()
		}
		if err = do(ctx, rig, args); errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("rigd did not answer within %s, so the outcome is unknown; raise --timeout, or look at the daemon", unit.Duration(limit))
		}
		return err
	}}
}

// group returns a command that only holds others, and refuses a word that names none of them.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error { return c.Help() }}
	parent.AddCommand(commands...)
	return parent
}
