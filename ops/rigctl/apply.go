package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/rigd/client"
)

func (a *app) apply() *cobra.Command {
	var file client.Application
	var yes bool
	command := a.waitingCommand("apply FILE", "Show what a file of entities would change in the whole fleet, and then store it", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) (err error) {
			if err := a.readApplied(&file, args[0]); err != nil {
				return err
			}
			dryRun := file.DryRun
			file.DryRun = true
			plan, err := rig.Apply(ctx, file)
			if err != nil {
				return err
			}
			if !a.json {
				a.showPlan(plan)
			}
			if dryRun || len(plan.Differences) == 0 {
				return a.show(plan, func() { a.say("%s", choose(len(plan.Differences) == 0, "Nothing to change.", "Nothing was changed.")) })
			}
			if err := a.confirm("Apply this?", yes || a.json); err != nil {
				return err
			}
			file.DryRun, file.Digest = false, plan.Digest
			if _, err := rig.Apply(ctx, file); err != nil {
				return err
			}
			plan.Applied = true
			return a.show(plan, func() { a.say("Applied.") })
		})
	command.Flags().BoolVar(&file.DryRun, "dry-run", false, "only show the difference")
	command.Flags().BoolVar(&file.Prune, "prune", false, "remove the applied specs that the file does not have")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask, even on a terminal")
	return command
}

// readApplied gives the daemon the file's directory only if the two are on one machine.
func (a *app) readApplied(file *client.Application, path string) (err error) {
	if file.File = path; path == "-" {
		file.Text, err = textOf([]string{path})
		return err
	}
	text, err := textfile.Read(path, maxText)
	if file.Text = string(text); err == nil && a.target.local {
		file.Dir, err = filepath.Abs(filepath.Dir(path))
	}
	return err
}

func (a *app) showPlan(plan client.Plan) {
	for _, d := range plan.Differences {
		a.say("%s %s%s", map[string]string{"add": "+", "change": "~", "remove": "-"}[d.Action], d.Name, choose(d.Action == "remove", " (its memory and mail are kept)", ""))
		for _, c := range d.Changes {
			a.say("    %s", term.Line(c.Key+": "+choose(d.Action == "add", "", cmp.Or(c.Old, "(not set)")+" -> ")+cmp.Or(c.New, "(not set)")))
		}
	}
	for _, warning := range plan.Warnings {
		a.say("Warning: %s", warning)
	}
}

// confirm asks a person at a terminal. A script has said yes by running the command.
func (a *app) confirm(question string, answered bool) error {
	if err := a.out.Flush(); err != nil || answered || !isTerminal(os.Stdin) {
		return err
	}
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is no
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing was changed")
	}
	return nil
}

func (a *app) remove() *cobra.Command {
	return a.command("remove NAME", "Remove a spec that was applied, and keep the entity's memory and mail", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			return a.done(rig.RemoveSpec(ctx, args[0]), "Removed. Its memory and mail are kept.")
		})
}

func (a *app) specs() *cobra.Command {
	return a.command("specs", "List the fleet's names, and where each is declared", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) error {
			list, err := rig.Specs(ctx, client.Page{})
			if err != nil {
				return err
			}
			return a.show(list, func() {
				table(a, list.Specs, "No entities.", "NAME,SOURCE,INSTANCES,HOSTS", func(s client.Spec) []string {
					return []string{s.Name, s.Source + choose(s.Host == "", "", " of "+s.Host), strconv.Itoa(s.Instances), cmp.Or(strings.Join(s.Hosts, ", "), "(pinned)")}
				})
			})
		})
}
