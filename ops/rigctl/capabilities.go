package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/client"
)

func (a *app) capabilities() *cobra.Command {
	var evidence bool
	command := a.command("capabilities [NAME]", "Show each capability's state, and the root cause of what is down", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			list, err := rig.Capabilities(ctx, optional(args), client.Page{})
			if err != nil {
				return err
			}
			return a.show(list, func() {
				table(a, list.Capabilities, "No capabilities.", "HOST,ENTITY,CAPABILITY,GAUGE,STATE,CONFIGURED,"+choose(evidence, "SOURCE,EVIDENCE", "WHY"), func(c client.Capability) []string {
					row := []string{c.Host, choose(c.Entity == "", "(host)", c.Entity), c.Name, choose(c.Up, "up", choose(c.Due, "DOWN", "not due")), c.State, "?"}
					if c.Configured != nil {
						row[5] = choose(*c.Configured, "yes", "NO")
					}
					if evidence {
						return append(row, c.Source, c.Evidence)
					}
					return append(row, choose(c.Cause == "", "", "because of "+c.Cause+"; ")+c.Reason)
				})
				a.rootCauses(list.Capabilities)
				a.missing(list.Coverage)
			})
		})
	command.Flags().BoolVar(&evidence, "evidence", false, "show what each last proof was, in place of the reason")
	return command
}

// rootCauses prints a line for each capability that others are down for.
func (a *app) rootCauses(all []client.Capability) {
	effects := map[string][]string{}
	for _, c := range all {
		if name := c.Entity + "/" + c.Name; c.Cause != "" && !slices.Contains(effects[c.Cause], name) {
			effects[c.Cause] = append(effects[c.Cause], name)
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(effects)) {
		fmt.Fprintln(a.out, term.Line("Root cause: "+cause+", for "+strings.Join(effects[cause], ", ")))
	}
}

func (a *app) prove() *cobra.Command {
	var proof client.Proof
	command := a.command("prove CAPABILITY", "Report that this entity has just done what the capability stands for", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			return a.done(rig.ReportProof(ctx, args[0], proof), "")
		})
	command.Flags().StringVar(&proof.Evidence, "evidence", "", "what was done")
	command.Flags().StringVar(&proof.Failure, "failure", "", "report why it does not work, in place of a proof")
	return command
}

func (a *app) beat() *cobra.Command {
	return a.command("beat", "Report that this run is making progress", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) error { return a.done(rig.Beat(ctx), "") })
}
