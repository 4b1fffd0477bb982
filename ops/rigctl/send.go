package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rig/rig/rigd/client"
)

// replyPoll is one long poll for a reply, after which the message's own state is looked at.
const replyPoll = 2 * time.Second

func (a *app) send() *cobra.Command {
	return a.sending("send NAME TEXT...", "Send mail", func(m *client.NewMessage, name string) { m.To = name })
}

func (a *app) reply() *cobra.Command {
	return a.sending("reply ID TEXT...", "Answer a message on its thread", func(m *client.NewMessage, id string) { m.ReplyTo = id })
}

func (a *app) sending(use, short string, address func(*client.NewMessage, string)) *cobra.Command {
	var m client.NewMessage
	var attach files
	var wait bool
	command := a.command(use, short+`, and print its id; "-" reads the text from standard input`, cobra.MinimumNArgs(2),
		func(ctx context.Context, rig *client.Client, args []string) (err error) {
			if m.Body, err = textOf(args[1:]); err != nil {
				return err
			} else if m.Attachments, err = attach.upload(ctx, rig); err != nil {
				return err
			}
			if address(&m, args[0]); wait && m.ReplyTo != "" {
				answered, _ := rig.Message(ctx, m.ReplyTo) // the send says what is wrong with it
				m.To, m.Thread = answered.From, cmp.Or(m.Thread, answered.Thread)
			}
			if wait {
				m.Thread = cmp.Or(m.Thread, rand.Text())
			}
			id, err := rig.Send(ctx, m)
			if err != nil || !wait {
				return a.created(id, err)
			}
			return a.awaitReply(ctx, rig, id, m)
		})
	flags := command.Flags()
	flags.BoolVar(&wait, "wait", false, "print the reply, which is the next mail to the sender on the same thread")
	flags.StringVar(&m.Kind, "kind", "", "request, response, delegate or escalate")
	flags.StringVar(&m.Thread, "thread", "", "a label that ties messages together")
	flags.IntVar(&m.Priority, "priority", 0, "from -1000 to 1000; higher is delivered first")
	flags.Var((*duration)(&m.Delay), "delay", "deliver it only after this long")
	flags.Var((*duration)(&m.ExpiresIn), "expires-in", "deliver it only within this long")
	attach.flag(command)
	return command
}

func (a *app) awaitReply(ctx context.Context, rig *client.Client, id string, m client.NewMessage) error {
	rig.Patience = client.DefaultPatience
	for state := "sent"; ; {
		replies, err := rig.Receive(ctx, client.Pickup{Thread: m.Thread, Limit: 1, Wait: client.Duration(replyPoll)})
		if len(replies) > 0 {
			// It is acknowledged only once it has been printed, so a closed pipe loses nothing.
			reply := replies[0]
			if err := cmp.Or(a.show(reply, func() { a.say("%s", strings.TrimSuffix(reply.Body, "\n")) }), a.out.Flush()); err != nil {
				return err
			}
			warn(!a.json && len(reply.Attachments) > 0, "Attached: "+attached(reply.Attachments))
			return rig.Acknowledge(ctx, client.Receipts{Receipts: []string{reply.Receipt}})
		}
		sent, lookErr := rig.Message(ctx, id)
		switch state = cmp.Or(sent.State, state); {
		case ctx.Err() != nil:
			return fmt.Errorf(`%s has not replied; message %s is %s, and a late reply will show in "rigctl inbox"`, m.To, id, state)
		case err != nil || lookErr != nil:
			return fmt.Errorf("message %s was sent, but its reply cannot be awaited: %w", id, cmp.Or(err, lookErr))
		case state == "expired":
			return fmt.Errorf("message %s expired before %s handled it", id, m.To)
		case state == "dead":
			return fmt.Errorf("%s did not handle message %s in %d attempts, so it is a dead letter", m.To, id, sent.Attempt)
		}
	}
}
