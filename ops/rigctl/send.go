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
			if address(&m, args[0]); wait && m.ReplyTo == "" {
				m.Thread = cmp.Or(m.Thread, rand.Text())
			}
			id, err := rig.Send(ctx, m)
			if err != nil || !wait {
				return a.created(id, err)
			}
			return a.awaitReply(ctx, rig, id, cmp.Or(m.To, "its recipient"), a.printReply)
		})
	flags := command.Flags()
	flags.BoolVar(&wait, "wait", false, "print the reply, which names the message, or is the recipient's next mail on its thread")
	flags.StringVar(&m.Kind, "kind", "", "request, response, delegate or escalate")
	flags.StringVar(&m.Thread, "thread", "", "a label that ties messages together")
	flags.IntVar(&m.Priority, "priority", 0, "from -1000 to 1000; higher is delivered first")
	flags.Var((*duration)(&m.Delay), "delay", "deliver it only after this long")
	flags.Var((*duration)(&m.ExpiresIn), "expires-in", "deliver it only within this long")
	attach.flag(command)
	return command
}

func (a *app) printReply(reply *client.Message) error {
	defer warn(!a.json && len(reply.Attachments) > 0, "Attached: "+attached(reply.Attachments))
	return cmp.Or(a.show(reply, func() { a.say("%s", strings.TrimSuffix(reply.Body, "\n")) }), a.out.Flush())
}

func (a *app) awaitReply(ctx context.Context, rig *client.Client, id, to string, use func(*client.Message) error) error {
	rig.Patience = client.DefaultPatience
	var told string
	for state, wait := "sent", time.Duration(0); ; wait = replyPoll {
		sent, err := rig.Reply(ctx, id, wait)
		if reply := sent.Reply; reply != nil {
			// It is taken only once it has been printed, so a closed pipe loses nothing.
			verdict := use(reply)
			if err := a.out.Flush(); err != nil {
				return err
			}
			_, err = rig.TakeReply(ctx, id, 0)
			if verdict == nil && sent.State == "dead" { // the reply says why
				verdict = exitStatus(failed)
			}
			return cmp.Or(verdict, err)
		}
		switch state = cmp.Or(sent.State, state); {
		case ctx.Err() != nil:
			return fmt.Errorf(`%s has not replied; message %s is %s, and a late reply will show in "rigctl inbox"`, to, id, state)
		case err != nil:
			return fmt.Errorf("message %s was sent, but its reply cannot be awaited: %w", id, err)
		case state == "delayed":
			m, _ := rig.Message(ctx, id) // it only adds to the words
			told = a.tellWait(told, m.Awaits)
		case state == "expired":
			return fmt.Errorf("message %s expired before %s handled it", id, to)
		case state == "dead":
			m, _ := rig.Message(ctx, id) // it only adds to the words
			return fmt.Errorf("%s did not handle message %s in %d attempts, so it is a dead letter", to, id, m.Attempt)
		}
	}
}
