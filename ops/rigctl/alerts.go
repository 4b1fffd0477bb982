package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/alert"
	"github.com/rig/rig/rigd/client"
)

// alertBook is a fleet's alerts, or those of a watcher on this machine.
type alertBook interface {
	Alerts(context.Context) (client.Alerts, error)
	AcknowledgeAlerts(ctx context.Context, ids ...string) (client.Alerts, error)
	Silence(context.Context, client.NewSilence) (client.Silence, error)
	Unsilence(ctx context.Context, id string) error
	TestReceivers(context.Context) (client.Receivers, error)
}

type bookAction func(ctx context.Context, book alertBook, args []string) error

func (a *app) alerts() *cobra.Command {
	var watchFile string
	within := func(wait time.Duration, use, short string, args cobra.PositionalArgs, do bookAction) *cobra.Command {
		c := a.commandWithin(wait, use, short, args, func(ctx context.Context, rig *client.Client, args []string) error { return do(ctx, rig, args) })
		onFleet := c.RunE
		c.RunE = func(c *cobra.Command, args []string) error {
			if !c.Flags().Changed("watcher") {
				return onFleet(c, args)
			}
			a.parsed = true
			book, err := openWatcherBook(watchFile)
			if err != nil {
				return err
			}
			return do(c.Context(), book, args)
		}
		return c
	}
	command := func(use, short string, args cobra.PositionalArgs, do bookAction) *cobra.Command {
		return within(answerWait, use, short, args, do)
	}
	parent := command("alerts", "List the alerts that fire; acknowledge or silence them", cobra.NoArgs, a.listAlerts)
	parent.PersistentFlags().StringVar(&watchFile, "watcher", "", "use the alerts of the `FILE`'s rigctl watch, which works while the fleet does not answer")

	var s client.NewSilence
	silence := command("silence DURATION", "Send no alert that matches, for a time", cobra.ExactArgs(1), func(ctx context.Context, book alertBook, args []string) error {
		if err := (*duration)(&s.For).Set(args[0]); err != nil {
			return err
		}
		made, err := book.Silence(ctx, s)
		if err != nil {
			return err
		}
		return a.show(made, func() { a.say("Silenced %s until %s. Its id is %s.", silenced(made), clock(made.Until), made.ID) })
	})
	silence.Flags().StringVar(&s.Kind, "kind", "", "only this kind; here and below, * stands for any text")
	silence.Flags().StringVar(&s.Host, "host", "", "only this host's")
	silence.Flags().StringVar(&s.Entity, "entity", "", "only this entity's")
	silence.Flags().StringVar(&s.Subject, "subject", "", "only those of this capability, queue or schedule")
	silence.Flags().StringVar(&s.Reason, "reason", "", "why, for the others")
	silence.PreRunE = func(c *cobra.Command, _ []string) error {
		for _, name := range []string{"kind", "host", "entity", "subject"} {
			if f := c.Flags().Lookup(name); f.Changed && f.Value.String() == "" { // an empty variable in a script must not silence everything
				return errors.New("--" + name + " is empty; give a name, or leave the flag out")
			}
		}
		return nil
	}

	parent.AddCommand(silence,
		within(alert.DeliveryTimeout+answerWait, "test", "Send a test to each receiver", cobra.NoArgs, a.testReceivers),
		command("ack [ID...]", "Stop the repeats of some alerts, or of all that fire now", cobra.ArbitraryArgs, func(ctx context.Context, book alertBook, ids []string) error {
			seen, err := book.AcknowledgeAlerts(ctx, ids...)
			if err != nil {
				return err
			}
			return a.show(seen, func() { a.say("Acknowledged %s.", counted(len(seen.Alerts), "alert", "alerts")) })
		}),
		command("unsilence ID", "End a silence", cobra.ExactArgs(1), func(ctx context.Context, book alertBook, args []string) error {
			return a.done(book.Unsilence(ctx, args[0]), "Ended.")
		}))
	return parent
}

func (a *app) listAlerts(ctx context.Context, book alertBook, _ []string) error {
	list, err := book.Alerts(ctx)
	if err != nil {
		return err
	}
	return a.show(list, func() {
		table(a, list.Alerts, choose(list.Sender == "", "No host has taken up the alerts yet, so it is not known what fires.", "Nothing fires."), "ID,KIND,SINCE,STATE,WHAT", func(one client.Alert) []string {
			state := choose(one.AcknowledgedBy != "", "acknowledged by "+one.AcknowledgedBy, choose(one.SilencedBy != "", "silenced", "FIRING"))
			return []string{one.ID, one.Kind, ago(one.Since), state, one.Summary}
		})
		for _, s := range list.Silences {
			a.say("Silence %s: %s until %s, by %s%s", s.ID, silenced(s), clock(s.Until), s.Actor, choose(s.Reason == "", "", " ("+s.Reason+")"))
		}
		for _, r := range list.Receivers {
			if r.Failure != "" {
				a.say("Cannot deliver to %s: %s", r.Name, r.Failure)
			}
		}
		if len(list.Receivers) == 0 && list.Sender != "" {
			a.say("Alerts are sent to nobody; add a receiver to alerts.to.")
		}
	})
}

func (a *app) testReceivers(ctx context.Context, book alertBook, _ []string) error {
	tried, err := book.TestReceivers(ctx)
	if err != nil {
		return err
	} else if len(tried.Receivers) == 0 {
		return errors.New("there is no receiver to test; add one to alerts.to")
	}
	err = a.show(tried, func() {
		table(a, tried.Receivers, "", "RECEIVER,RESULT", func(r client.Receiver) []string { return []string{r.Name, cmp.Or(r.Failure, "it took the test")} })
	})
	if err == nil && slices.ContainsFunc(tried.Receivers, func(r client.Receiver) bool { return r.Failure != "" }) {
		return exitStatus(failed)
	}
	return err
}

func silenced(s client.Silence) string {
	var parts []string
	for i, pattern := range []string{s.Kind, s.Host, s.Entity, s.Subject} {
		if pattern != "" {
			parts = append(parts, []string{"kind", "host", "entity", "subject"}[i]+" "+pattern)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "every alert")
}
