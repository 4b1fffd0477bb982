package telegram

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/botapi"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
)

const mailWait = 5 * time.Minute

// courier sends one thing after another to one person. Each person has their own, so one who cannot be reached holds up nobody else.
type courier struct {
	*tenure
	person configs.Person

	// A retry goes on where the last try stopped, even if only the store failed.
	subject string
	sent    int   // of its pages
	last    int64 // the id of the last of them

	pause backoff
}

// holder returns a person's standing now. Another host may have given their name to an entity.
func (t *tenure) holder(p configs.Person) (grant.Holder, error) {
	holder, err := t.Roster.Holder(p.Name, p.Role)
	if err != nil {
		return holder, fmt.Errorf("an entity is named %s too; rename it, or the person in telegram.people", p.Name)
	}
	return holder, nil
}

// send posts the pages about a subject, and returns the id of the last. If Telegram refuses their text, it says
// how else to see it, since waiting would hold up all that follows.
func (c *courier) send(ctx context.Context, subject string, drafts []botapi.Draft, otherwise string) (int64, error) {
	if subject != c.subject {
		c.subject, c.sent = subject, 0
	}
	for ; c.sent < len(drafts); c.sent++ {
		id, err := c.bot.Post(ctx, int64(c.person.ID), drafts[c.sent])
		if botapi.Code(err) == http.StatusBadRequest { // if the cause is the chat, this fails too
			if id, err = c.bot.Post(ctx, int64(c.person.ID), botapi.Draft{Spans: say("Telegram refused a text of Rig's; %s", otherwise)}); err == nil {
				c.sent = len(drafts) - 1
			}
		}
		if err != nil {
			return 0, err
		}
		c.last = id
	}
	return c.last, nil
}

// settle reports a try that failed, and waits until the next is due.
func (c *courier) settle(ctx context.Context, err error) {
	if err == nil || ctx.Err() != nil {
		c.pause = 0
		return
	}
	if id := int64(c.person.ID); refusedOutright(err) {
		c.refusals.note(ctx, id, id, fmt.Sprintf("what is for %s waits: %v", c.person.Name, err))
	} else if c.pause == 0 {
		c.Log.Warn().Err(err).Str("person", c.person.Name).Msg("cannot send on Telegram; retrying")
	}
	c.pause.wait(ctx)
}

// refusedOutright reports whether the cause is in the chat or the message, and so does not pass by itself.
func refusedOutright(err error) bool {
	return botapi.Code(err) == http.StatusForbidden || botapi.Code(err) == http.StatusBadRequest
}

// carryMail passes the person's inbox on, until ctx ends.
func (c *courier) carryMail(ctx context.Context) {
	for ctx.Err() == nil {
		holder, err := c.holder(c.person)
		if err == nil {
			err = c.Agora.PassOn(ctx, holder, mailWait, func(m agora.Message) error {
				_, err := c.holder(c.person) // the inbox may have become an entity's during the wait
				if err == nil {
					_, err = c.send(ctx, m.ID, letter(m), "to read it: rigctl inbox show "+m.ID)
				}
				return err
			})
		}
		c.settle(ctx, err)
	}
}

// mailHeading begins each message that carries mail. Telegram hands it back with a reply, so nothing has to be remembered.
const mailHeading = "From %s · %s"

func letter(m agora.Message) []botapi.Draft {
	text := cmp.Or(strings.TrimSpace(m.Body), "(no text)")
	for _, a := range m.Attachments {
		text += fmt.Sprintf("\nAttached: %q, %s", a.Name, a.Hash)
	}
	drafts, whole := pages(fmt.Sprintf(mailHeading, m.From, m.ID), botapi.Span{Style: botapi.Quoted, Text: text})
	if !whole {
		return closing(drafts, "The rest is left out. To read it all: rigctl inbox show "+m.ID)
	}
	return drafts
}

// mailIn returns the sender and the id of the mail that a message of the bot carries.
func mailIn(m *botapi.Message) (from, id string, ok bool) {
	_, err := fmt.Sscanf(m.Text, mailHeading, &from, &id)
	return from, id, err == nil && ident.CheckName(from) == nil
}
