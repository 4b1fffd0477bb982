package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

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
	return a.control("restart", "Replace the runs of entities", (*client.Client).Restart)
}

// control goes through every name, and reports those that failed at the end.
func (a *app) control(name, short string, apply verb) *cobra.Command {
	return a.waitingCommand(name+" NAME[/INSTANCE]...", short, cobra.MinimumNArgs(1), func(ctx context.Context, rig *client.Client, args []string) error {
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
	})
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
