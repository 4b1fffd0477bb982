package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

const (
	defaultSettle = 5 * time.Second
	// readyWait is how long a new run has to pass its probe.
	readyWait  = 5 * time.Minute
	statusPoll = 100 * time.Millisecond
)

// roll restarts instances one at a time, and halts at the first that does not come up and stay up.
func (a *app) roll(ctx context.Context, rig *client.Client, names []string, settle time.Duration) error {
	queue, err := rollingQueue(ctx, rig, names)
	if err != nil {
		return err
	}
	done := client.Instances{Entities: []client.Instance{}}
	for n, i := range queue {
		label := fmt.Sprintf("%s/%d", i.Name, i.Instance)
		fresh, err := restartAndSettle(ctx, rig, i, settle)
		if err != nil {
			return fmt.Errorf("halted at %s, with %d restarted and %d not touched: %w", label, n, len(queue)-n-1, err)
		}
		if done.Entities = append(done.Entities, fresh); !a.json {
			a.say("%s is restarted on %s, and has stayed up for %s.", label, fresh.Host, unit.Duration(settle))
			_ = a.out.Flush() // a failure shows at the end
		}
	}
	return a.show(done, func() { a.say("Restarted %s.", counted(len(queue), "instance", "instances")) })
}

// rollingQueue returns the instances of the names, or all without any, less those that are stopped or have no process.
func rollingQueue(ctx context.Context, rig *client.Client, names []string) (queue []client.Instance, err error) {
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		entity, instance, err := splitInstance(name)
		if err != nil {
			return nil, err
		}
		status, err := rig.Status(ctx, entity, client.Page{})
		if err != nil {
			return nil, err
		}
		rows := slices.DeleteFunc(status.Entities, func(i client.Instance) bool { return instance != nil && i.Instance != *instance })
		if len(rows) == 0 && instance != nil {
			return nil, fmt.Errorf("%s has no instance %d; they are numbered from 0", entity, *instance)
		}
		queue = append(queue, slices.DeleteFunc(rows, func(i client.Instance) bool { return i.State == "stopped" || i.Mode == "external" })...)
	}
	return queue, nil
}

func restartAndSettle(ctx context.Context, rig *client.Client, i client.Instance, settle time.Duration) (client.Instance, error) {
	pick := func(status client.Instances, err error) (client.Instance, error) {
		if n := slices.IndexFunc(status.Entities, func(row client.Instance) bool { return row.Instance == i.Instance && row.Run != "" }); n >= 0 {
			return status.Entities[n], nil
		} else if n = slices.IndexFunc(status.Entities, func(row client.Instance) bool { return row.Instance == i.Instance }); n >= 0 {
			return status.Entities[n], nil
		}
		return client.Instance{Reason: "it is gone"}, err
	}
	started, err := pick(rig.Restart(ctx, i.Name, &i.Instance))
	began, ready := time.Now(), time.Time{}
	for now := started; err == nil; now, err = pick(rig.Status(ctx, i.Name, client.Page{})) {
		if now.Ready && ready.IsZero() {
			ready = time.Now()
		}
		switch {
		case now.Run != started.Run || now.State != "running":
			return now, fmt.Errorf("it did not stay up: %s", now.Reason)
		case !ready.IsZero() && time.Since(ready) >= settle:
			return now, nil
		case ready.IsZero() && time.Since(began) > readyWait:
			return now, errors.New("it has not passed its probe in " + unit.Duration(readyWait))
		}
		time.Sleep(statusPoll)
	}
	return started, err
}
