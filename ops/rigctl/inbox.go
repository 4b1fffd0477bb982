package main

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

func (a *app) inbox() *cobra.Command {
	return listing("inbox [NAME]", a.listInbox, a.receive(), a.searchMail(), a.followInbox(),
		a.redeem("ack", "Mark mail as handled", (*client.Client).Acknowledge),
		a.redeem("release", "Give mail back, to be delivered again at once", (*client.Client).Release),
		a.command("show ID", "Print a message in full, and how far it has come", cobra.ExactArgs(1),
			func(ctx context.Context, rig *client.Client, args []string) error {
				m, err := rig.Message(ctx, args[0])
				if err != nil {
					return err
				}
				return a.show(m, func() { a.printMessage(m) })
			}),
		a.command("handled ID", "Mark a message that waits as handled, without taking it", cobra.ExactArgs(1),
			func(ctx context.Context, rig *client.Client, args []string) error {
				return a.done(rig.MarkHandled(ctx, args[0]), "Handled.")
			}),
		a.command("requeue ID", "Give a dead letter a fresh set of attempts", cobra.ExactArgs(1),
			func(ctx context.Context, rig *client.Client, args []string) error {
				return a.done(rig.Requeue(ctx, args[0]), "Requeued.")
			}),
		a.command("discard ID", "Remove a dead letter, or mail whose delay has not ended", cobra.ExactArgs(1),
			func(ctx context.Context, rig *client.Client, args []string) error {
				return a.done(rig.Discard(ctx, args[0]), "Discarded.")
			}))
}

func (a *app) searchMail() *cobra.Command {
	query := client.MailQuery{Newest: true}
	command := answer(a, "search [WORD...]", "Find the latest mail that has all the words, handled or not", cobra.ArbitraryArgs,
		func(ctx context.Context, rig *client.Client, args []string) (client.Messages, error) {
			query.Words = strings.Join(args, " ")
			return rig.Search(ctx, query)
		}, func(page client.Messages) {
			table(a, page.Messages, "No mail.", "ID,FROM,TO,SENT,STATE,BODY", func(m client.Message) []string {
				return []string{m.ID, m.From, m.To, ago(m.SentAt), m.State, preview(m.Body)}
			})
			a.more(page.NextCursor)
		})
	for name, value := range map[string]*string{"to": &query.To, "from": &query.From, "thread": &query.Thread, "kind": &query.Kind, "state": &query.State} {
		command.Flags().StringVar(value, name, "", "only mail with this as its "+name)
	}
	pageFlags(command, &query.Page, 50)
	return command
}

func (a *app) followInbox() *cobra.Command {
	var after string
	command := a.waitingCommand("follow [NAME]", "Print mail as it arrives, without taking any", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			rig.Patience = client.DefaultPatience
			return rig.Follow(ctx, optional(args), after, func(m client.Message) error {
				return cmp.Or(a.show(m, func() { a.printMessage(m) }), a.out.Flush())
			})
		})
	command.Flags().StringVar(&after, "after", "", "start after the message with this `ID` (default with the unhandled mail)")
	return command
}

func (a *app) listInbox(use string) *cobra.Command {
	var query client.InboxQuery
	command := a.command(use, "Look at an inbox, by default your own, without taking anything", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			query.Entity = optional(args)
			page, err := rig.Inbox(ctx, query)
			if err != nil {
				return err
			}
			return a.show(page, func() {
				table(a, page.Messages, "No mail.", "ID,FROM,SENT,STATE,ATTEMPTS,BODY", func(m client.Message) []string {
					return []string{m.ID, m.From, ago(m.SentAt), m.State, strconv.Itoa(m.Attempt), preview(m.Body)}
				})
				a.more(page.NextCursor)
			})
		})
	command.Flags().BoolVar(&query.Dead, "dead", false, "list the dead letters")
	pageFlags(command, &query.Page, 50)
	return command
}

func (a *app) receive() *cobra.Command {
	var pickup client.Pickup
	command := a.command("receive [NAME]", "Take mail; it comes back unless its receipt is acknowledged", cobra.MaximumNArgs(1),
		func(ctx context.Context, rig *client.Client, args []string) error {
			pickup.Entity = optional(args)
			mail, err := rig.Receive(ctx, pickup)
			if err != nil {
				return err
			}
			return a.show(client.Messages{Messages: mail}, func() {
				for _, m := range mail {
					a.printMessage(m)
				}
			})
		})
	command.Flags().Var((*duration)(&pickup.Wait), "wait", "wait this long for mail, up to 5m")
	command.Flags().IntVarP(&pickup.Limit, "limit", "n", 1, "take at most this many")
	command.Flags().StringVar(&pickup.Thread, "thread", "", "take only the mail of this thread")
	return command
}

func (a *app) redeem(name, short string, apply func(*client.Client, context.Context, client.Receipts) error) *cobra.Command {
	var entity string
	command := a.command(name+" RECEIPT...", short, cobra.MinimumNArgs(1), func(ctx context.Context, rig *client.Client, args []string) error {
		return a.done(apply(rig, ctx, client.Receipts{Entity: entity, Receipts: args}), "")
	})
	command.Flags().StringVar(&entity, "entity", "", "whose inbox (default your own)")
	return command
}

func (a *app) printMessage(m client.Message) {
	a.say("%s from %s to %s, %s; %s, %s, attempt %d", m.ID, m.From, m.To, clock(m.SentAt), m.Kind, m.State, m.Attempt)
	if m.Thread != "" {
		a.say("thread: %q", m.Thread)
	}
	for _, field := range [][2]string{
		{"about", m.About}, {"reply to", m.ReplyTo}, {"due", choose(m.State == "delayed", when(m.VisibleAt), "")}, {"expires", when(m.ExpiresAt)},
		{"attached", attached(m.Attachments)}, {"receipt", m.Receipt},
	} {
		for line := range strings.Lines(field[1]) {
			a.say("%s: %s", field[0], strings.TrimSuffix(line, "\n"))
		}
	}
	a.say("%s", quoted(m.Body))
}
