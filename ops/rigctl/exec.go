package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

// exitStatus is the error of a command whose own exit status becomes rigctl's.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprint("exit status ", int(e)) }

func (a *app) exec() *cobra.Command {
	var instance count
	command := a.waitingCommand("exec NAME -- COMMAND...", "Run a command here as an entity: its user, directory, environment, sandbox and grants", cobra.MinimumNArgs(2),
		func(ctx context.Context, rig *client.Client, args []string) error {
			e := client.Exec{Command: args[1:]}
			if instance.value != nil {
				e.Instance = *instance.value
			}
			if isTerminal(os.Stdin) {
				e.Terminal = os.Getenv("TERM")
			}
			if _, limited := ctx.Deadline(); limited {
				return errors.New("--timeout cannot end an entity's command; put timeout in front of that instead")
			}
			// Ctrl-C is the command's to handle, and must not end its token.
			return rig.Exec(context.WithoutCancel(ctx), args[0], e, execute)
		})
	command.Flags().Var(&instance, "instance", "as this instance (default 0)")
	return command
}

func execute(e client.Execution) error {
	command := &exec.Cmd{Path: e.Path, Args: e.Args, Env: e.Env, Dir: e.Dir, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	status, err := runAs(command, e)
	if errors.Is(err, os.ErrPermission) && e.User != nil {
		return fmt.Errorf("cannot run the command as user %d: %w; run rigctl as root", e.User.UID, err)
	} else if err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
}
