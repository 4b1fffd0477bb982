package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/rigd/client"
)

func (a *app) initConfig() *cobra.Command {
	return &cobra.Command{
		Use: "init [FILE]", Short: "Write a commented configuration, by default ./rig.yaml", Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			a.parsed = true
			path := cmp.Or(optional(args), a.target.config, "rig.yaml")
			if err := writeNew(path, configs.Starter()); errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s exists, and was left as it is; name another file", path)
			} else if err != nil {
				return fmt.Errorf("cannot write the configuration: %w", err)
			}
			return a.show(struct {
				File string `json:"file"`
			}{path}, func() { a.say("Wrote %s. Edit it, then run: rigd --config %[1]s", path) })
		},
	}
}

func writeNew(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(path) // half a configuration is worse than none
	}
	return err
}

func (a *app) reload() *cobra.Command {
	return a.command("reload", "Have the daemon read its configuration again; a bad one changes nothing", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) error {
			changes, err := rig.Reload(ctx)
			if err != nil {
				return err
			}
			return a.show(changes, func() {
				a.say("Reloaded.%s%s%s", listed("Added", changes.Added), listed("Changed", changes.Changed), listed("Removed", changes.Removed))
				for _, warning := range changes.Warnings {
					a.say("Warning: %s", warning)
				}
			})
		})
}

func listed(label string, names []string) string {
	return choose(len(names) == 0, "", " "+label+": "+strings.Join(names, ", ")+".")
}

func (a *app) shutdown() *cobra.Command {
	return a.waitingCommand("shutdown", "Stop every agent of the host, and then its daemon", cobra.NoArgs,
		func(ctx context.Context, rig *client.Client, _ []string) error {
			if f, _ := rig.Fleet(ctx); f.Votes && f.Hosts > 1 && f.Survives != nil && *f.Survives == 0 { // a failure here must not keep it up
				fmt.Fprintln(os.Stderr, "Warning: the other hosts have no quorum until this one is back.")
			}
			if err := rig.Shutdown(ctx); err != nil || !a.target.bySocket {
				return a.done(err, "The agents are stopped, and rigd is exiting.")
			}
			return a.done(a.target.awaitExit(ctx), "The agents are stopped, and so is rigd.")
		})
}
