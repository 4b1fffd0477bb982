package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/alert"
	"github.com/rig/rig/internal/term"
	"github.com/rig/rig/rigd/client"
)

func (a *app) watch() *cobra.Command {
	var once bool
	command := &cobra.Command{
		Use: "watch [FILE]", Short: "Watch a fleet from outside, and send alerts, reports and a heartbeat", Args: cobra.MaximumNArgs(1),
		Long: "Watch a fleet from outside, best from another machine and with a watcher's token.\n\n" +
			"It prints each notice, and sends it to the receivers in FILE. It alerts when the fleet does not answer too.",
		RunE: func(command *cobra.Command, args []string) (err error) {
			a.parsed = true
			settings := configs.DefaultWatch()
			if len(args) == 1 {
				if settings, err = configs.LoadWatch(args[0]); err != nil {
					return err
				}
			}
			fleet, err := a.waysIn(settings.Contexts)
			if err != nil {
				return err
			} else if once {
				return a.lookOnce(command.Context(), fleet)
			}
			return a.keepWatch(command.Context(), settings, fleet)
		},
	}
	command.Flags().BoolVar(&once, "once", false, "print what is wrong now, send nothing, and exit 1 if anything is")
	return command
}

func (a *app) lookOnce(ctx context.Context, fleet *waysIn) error {
	found, err := fleet.Symptoms(ctx)
	if err != nil {
		return err
	}
	err = a.show(found, func() {
		table(a, found.Symptoms, "Nothing is wrong.", "ID,KIND,CAUSE,WHAT", func(s client.Symptom) []string { return []string{s.ID, s.Kind, s.Cause, s.Summary} })
	})
	if err == nil && len(found.Symptoms) > 0 {
		return exitStatus(failed)
	}
	return err
}

func (a *app) keepWatch(ctx context.Context, settings configs.Watch, fleet *waysIn) error {
	receivers, err := alert.Receivers(settings.Alerts, settings.Telegram, false)
	if err != nil {
		return err
	}
	state := watchState(settings.StateFile)
	alerter, err := state.open()
	if err != nil {
		return err
	}
	alerter.Failing = func(r client.Receiver) { remark("cannot deliver to %s: %s", r.Name, r.Failure) }
	alerter.Configure(settings.Alerts, append(receivers, alert.Receiver{Name: printer, Send: a.printNotice}))
	if err := state.save(alerter); err != nil {
		return err
	}
	remark("Watching every %s; receivers: %d.", settings.Alerts.Every, len(receivers))
	var beating sync.WaitGroup
	defer beating.Wait()
	if h := settings.Alerts.Heartbeat; h != nil {
		beating.Go(func() {
			every(ctx, h.Every, "no heartbeat was sent", func() error { return alert.Beat(ctx, fleet, *h, "") })
		})
	}
	every(ctx, settings.Alerts.Every, "cannot use the state file", func() error {
		alerter.Look(ctx, fleet)
		if theirs, err := ask(ctx, fleet, (*client.Client).AlertsToCopy); err == nil {
			alerter.Change(func(b *alert.Book) { b.Heed(theirs) })
		}
		orders := state.heed(alerter)
		alerter.Deliver(ctx, fleet)
		return errors.Join(orders, state.save(alerter))
	})
	alerter.Wait()
	return state.save(alerter)
}

// printer names the receiver that is standard output.
const printer = "output"

func (a *app) printNotice(_ context.Context, n alert.Notice) error {
	if a.json {
		_, _ = a.out.Write(n.JSON())
	} else {
		fmt.Fprint(a.out, clock(n.At), " ", n.Text())
	}
	return a.out.Flush()
}

func remark(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "rigctl:", term.Line(fmt.Sprintf(format, args...)))
}

// every repeats a pass until ctx ends, and tells of each new failure once.
func every(ctx context.Context, span configs.Duration, failure string, pass func() error) {
	for before := ""; ctx.Err() == nil; {
		next, trouble := time.After(span.Duration()), ""
		if err := pass(); err != nil && ctx.Err() == nil {
			if trouble = err.Error(); trouble != before {
				remark("%s: %s", failure, trouble)
			}
		}
		before = trouble
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
}
