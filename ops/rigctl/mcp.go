package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/rig/rig/ops/rigctl/internal/stdio"
	"github.com/rig/rig/rigd/client"
)

func (a *app) mcp() *cobra.Command {
	command := a.waitingCommand("mcp", "Serve Rig's tools to an MCP client, over stdin and stdout", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) error {
			rig.Patience = client.DefaultPatience // its caller is an agent, which should outlast a restart of the daemon
			return stdio.Relay(ctx, rig, os.Stdin, os.Stdout)
		})
	// Some clients strip a server's environment. Falling back on the owner token, as the
	// other commands do, would then silently give a model all that the owner may do.
	command.PreRunE = func(*cobra.Command, []string) error {
		if t := a.target; os.Getenv("RIG_URL") != "" || t.config != "" || t.dataDir != "" || t.context != "" {
			return nil
		}
		a.parsed = true
		return errors.New("cannot tell whose tools to serve: RIG_URL is not set; have the client pass RIG_URL and RIG_TOKEN on, " +
			`or name a --context ("--context local" is this machine's daemon, as its owner)`)
	}
	return command
}
