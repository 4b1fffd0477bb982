package telegram

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rig/rig/internal/botapi"
	"github.com/rig/rig/rigd/client"
)

// thread is that of all that a person writes without replying. Agents keep each sender's threads apart.
const thread = "telegram"

// read acts on a person's message.
func (v *visit) read(ctx context.Context, m *botapi.Message) ([]botapi.Span, error) {
	switch {
	case m.Forwarded != nil || m.ViaBot != nil:
		return say("That was not passed on, since someone else's words would count as yours. Type or paste what you mean to say."), nil
	case m.Text == "":
		return say("That was not passed on, since only text is."), nil
	case strings.HasPrefix(m.Text, "/"):
		return v.command(ctx, m)
	case m.ReplyTo != nil:
		return v.reply(ctx, m)
	case v.person.Agent == "":
		return say("That was not passed on, since it names nobody. Write /send NAME TEXT, or reply to an agent's message; /help has more."), nil
	}
	return v.write(ctx, client.NewMessage{To: v.person.Agent, Body: m.Text, Thread: thread})
}

func (v *visit) reply(ctx context.Context, m *botapi.Message) ([]botapi.Span, error) {
	from, id, ok := mailIn(m.ReplyTo)
	if !ok || m.ReplyTo.From.ID != v.bot.ID {
		return say("That was not passed on, since it replies to no agent's message. Send it by itself, or write /send NAME TEXT."), nil
	}
	return v.write(ctx, client.NewMessage{To: from, Body: m.Text, ReplyTo: id})
}

// write sends mail, and says nothing unless that has to wait.
func (v *visit) write(ctx context.Context, m client.NewMessage) ([]botapi.Span, error) {
	if len(v.person.Agents) == 0 {
		return nil, errors.New("you may write to nobody; telegram.people lists your agents")
	} else if !v.person.MayWrite(m.To) {
		return nil, fmt.Errorf("you may not write to %.80q, only to %s", m.To, strings.Join(v.person.Agents, ", "))
	}
	if err := v.once(ctx, func(ctx context.Context) error {
		_, err := v.rig.Send(ctx, m)
		return err
	}); err != nil {
		return nil, fmt.Errorf("nothing was sent: %w", err)
	}
	status, _ := v.rig.Status(ctx, m.To, client.Page{}) // a person has none
	if rows := status.Entities; len(rows) > 0 && !slices.ContainsFunc(rows, working) && rows[0].Mode != "external" {
		return say("Your message waits. %s", describe(rows[0])), nil
	}
	return nil, nil
}
