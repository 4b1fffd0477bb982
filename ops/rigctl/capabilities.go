package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

func (a *app) capabilities() *cobra.Command {
	return a.command("capabilities [NAME]", "Show each gauge, with the proof behind it", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			list, err := rig.Capabilities(ctx, optional(args), client.Page{})
			if err != nil {
				return err
			}
			return a.show(list, func() {
				table(a, list.Capabilities, "No capabilities.", "HOST,ENTITY,CAPABILITY,GAUGE,WHY", func(c client.Capability) []string {
					gauge := choose(c.Up, "up", choose(c.Due, "DOWN", "not due"))
					return []string{c.Host, choose(c.Entity == "", "(host)", c.Entity), c.Name, gauge, c.Reason}
				})
				a.missing(list.Coverage)
			})
		})
}

func (a *app) prove() *cobra.Command {
	return a.command("prove CAPABILITY", "Report that this entity has just done what the capability stands for", cobra.ExactArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			return a.done(rig.Prove(ctx, args[0]), "")
		})
}

func (a *app) beat() *cobra.Command {
	return a.command("beat", "Report that this run is making progress", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) error { return a.done(rig.Beat(ctx), "") })
}
