package telegram

import (
	"context"
	"time"

	"github.com/rig/rig/internal/botapi"
)

const (
	// maxAnswers is how many may wait for one person. More are dropped; what they asked for is done all the same.
	maxAnswers = 100
	// answerWait bounds how long an answer that Telegram will not take holds up the person's next.
	answerWait = 30 * time.Second
)

// answer is Rig's own word on a person's update.
type answer struct {
	press *botapi.Press // nil for a message
	spans []botapi.Span
}

// carryAnswers sends them apart from the poll, so that one chat's pace never delays another person's halt.
func (c *courier) carryAnswers(ctx context.Context, waiting <-chan answer) {
	for {
		select {
		case <-ctx.Done():
			return
		case a := <-waiting:
			if err := c.answer(ctx, a); err != nil && ctx.Err() == nil {
				c.Log.Warn().Err(err).Str("person", c.person.Name).Msg("cannot answer on Telegram")
			}
		}
	}
}

func (c *courier) answer(ctx context.Context, a answer) error {
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	if a.press != nil {
		return c.bot.Answer(ctx, a.press.ID, a.spans[0].Text)
	}
	drafts, whole := pages("", a.spans...)
	if !whole {
		drafts = closing(drafts, "The rest is left out; rigctl shows it all.")
	}
	c.sent = 0
	_, err := c.send(ctx, "", drafts, "rigctl shows it")
	return err
}
