package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/client"
)

func (a *app) eval() *cobra.Command {
	var e client.NewEval
	command := a.waitingCommand("eval NAME WORKFLOW|SKILL", "Run the cases of a proposed version beside the active one; exit 1 if it fails them", cobra.ExactArgs(2),
		func(ctx context.Context, rig *client.Client, args []string) error {
			if e.Entity, e.Name = args[0], args[1]; e.Runs == 0 {
				return errors.New("--runs is 0; give from 1 to 20")
			}
			id, err := rig.Evaluate(ctx, e)
			if err != nil {
				return err
			}
			return a.awaitReply(ctx, rig, id, e.Entity, func(reply *client.Message) error { return a.printEval(ctx, rig, reply.Body) })
		})
	command.Flags().IntVar(&e.Version, "version", 0, "try this one (default the latest that is proposed, or else the active one)")
	command.Flags().IntVar(&e.Runs, "runs", 3, "of each case, up to 20")
	return command
}

func (a *app) printEval(ctx context.Context, rig *client.Client, text string) error {
	var report client.Eval
	if json.Unmarshal([]byte(text), &report) != nil || report.Passed == nil || len(report.Scores) == 0 {
		return errors.New("the cases could not be run: " + cmp.Or(report.Error, text))
	}
	tried := report.Scores[len(report.Scores)-1].Version
	err := a.show(report, func() {
		table(a, report.Scores, "", "VERSION,CORRECT,VIOLATIONS,TOKENS A RUN,COST A RUN,MEDIAN,SLOWEST", func(s client.Score) []string {
			runs, rounded := max(s.Runs, 1), func(d client.Duration) string { return time.Duration(d).Round(time.Millisecond).String() }
			return []string{
				fmt.Sprint(s.Version, choose(s.Version == report.Scores[0].Version, " (active)", "")), fmt.Sprintf("%d of %d", s.Correct, s.Runs), fmt.Sprint(s.Violations),
				ifKnown(s.Tokens, func(n int64) string { return fmt.Sprint(n / int64(runs)) }),
				ifKnown(s.CostUSD, func(usd float64) string { return fmt.Sprintf("$%.4f", usd/float64(runs)) }), rounded(s.Median), rounded(s.Slowest),
			}
		})
		for _, s := range report.Scores {
			for _, failure := range s.Failures {
				a.say("Version %d, %s", s.Version, term.Line(failure))
			}
		}
		a.say("Version %d has %s.", tried, choose(*report.Passed, "passed", "failed"))
		all, _ := rig.Versions(ctx, report.Entity, report.Name) // it only adds to the words
		if i := slices.IndexFunc(all.Versions, func(v client.Version) bool { return v.Version == tried && v.Approval != "" }); i >= 0 && *report.Passed {
			a.say(`See the difference with "rigctl approvals show %s". Approving it makes the version active.`, all.Versions[i].Approval)
		} else if *report.Passed && len(report.Scores) > 1 {
			a.say("It was not made from the active version, or has been active before, so it cannot be approved; propose its text anew.")
		}
	})
	if err == nil && !*report.Passed {
		return exitStatus(failed)
	}
	return err
}
