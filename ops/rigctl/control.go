package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

type verb func(rig *client.Client, ctx context.Context, entity string, instance *int) (client.Instances, error)

func (a *app) start() *cobra.Command {
	return a.control("start", "Start entities now, whatever their cooldown", (*client.Client).Start)
}

func (a *app) stop() *cobra.Command {
	return a.control("stop", "Stop entities, until they are started again", (*client.Client).Stop)
}

func (a *app) restart() *cobra.Command {
	var rolling, all bool
	settle := duration(defaultSettle)
	command := a.waitingCommand("restart NAME[/INSTANCE]...", "Replace the runs of entities", nil, func(ctx context.Context, rig *client.Client, args []string) error {
		if rolling || all {
			return a.roll(ctx, rig, args, time.Duration(settle))
		}
		return a.each((*client.Client).Restart)(ctx, rig, args)
	})
	command.Args = func(c *cobra.Command, args []string) error {
		if c.Flags().Changed("settle") && !rolling && !all {
			return errors.New("--settle needs --rolling")
		} else if all {
			return cobra.MaximumNArgs(0)(c, args)
		}
		return cobra.MinimumNArgs(1)(c, args)
	}
	command.Flags().BoolVar(&rolling, "rolling", false, "one instance at a time, and halt at the first that does not stay up")
	command.Flags().BoolVar(&all, "all", false, "roll through every instance of the fleet that is not stopped")
	command.Flags().Var(&settle, "settle", "how long each must stay up, after it has passed its probe")
	return command
}

func (a *app) move() *cobra.Command {
	return a.waitingCommand("move NAME[/INSTANCE] [HOST]", "Move a movable entity to a host, by default the least busy of the others", cobra.RangeArgs(1, 2),
		func(ctx context.Context, rig *client.Client, args []string) error {
			return a.each(func(rig *client.Client, ctx context.Context, entity string, instance *int) (client.Instances, error) {
				return rig.Move(ctx, entity, client.Move{To: optional(args[1:]), Instance: instance})
			})(ctx, rig, args[:1])
		})
}

func (a *app) control(name, short string, apply verb) *cobra.Command {
	return a.waitingCommand(name+" NAME[/INSTANCE]...", short, cobra.MinimumNArgs(1), a.each(apply))
}

// each goes through every name, and reports those that failed at the end.
func (a *app) each(apply verb) action {
	return func(ctx context.Context, rig *client.Client, args []string) error {
		var status client.Instances
		var errs []error
		for _, arg := range args {
			entity, instance, err := splitInstance(arg)
			if err == nil {
				var result client.Instances
				result, err = apply(rig, ctx, entity, instance)
				status.Entities = append(status.Entities, result.Entities...)
			}
			errs = append(errs, err)
		}
		if len(status.Entities) > 0 {
			errs = append(errs, a.showInstances(status))
		}
		return errors.Join(errs...)
	}
}

// splitInstance reads NAME or NAME/INSTANCE, as status prints them.
func splitInstance(arg string) (entity string, instance *int, err error) {
	entity, number, one := strings.Cut(arg, "/")
	if !one {
		return entity, nil, nil
	}
	n, err := strconv.ParseUint(number, 10, 31)
	if err != nil {
		return "", nil, fmt.Errorf("%q names no instance; write NAME, or NAME/0 for the first", arg)
	}
	return entity, new(int(n)), nil
}
