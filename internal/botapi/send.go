package botapi

import (
	"context"
	"fmt"
	"strings"
)

// Button is shown under a message. A press brings Data back.
type Button struct {
	Label string `json:"text"`
	Data  string `json:"callback_data"`
}

// Draft is one message, of at most [MaxText].
type Draft struct {
	Spans   []Span
	Buttons []Button
}

// outgoing is the parameters of sendMessage and editMessageText. There is no parse_mode, so the text is never read as markup.
type outgoing struct {
	Chat     int64    `json:"chat_id"`
	Message  int64    `json:"message_id,omitempty"`
	Text     string   `json:"text"`
	Entities []entity `json:"entities,omitempty"`
	Keyboard struct {
		Rows [][]Button `json:"inline_keyboard"`
	} `json:"reply_markup,omitzero"`
	// A preview would have Telegram fetch an address that an agent chose.
	Preview struct {
		Disabled bool `json:"is_disabled"`
	} `json:"link_preview_options"`
}

func (d Draft) to(chat, message int64) outgoing {
	out := outgoing{Chat: chat, Message: message}
	out.Text, out.Entities = flatten(d.Spans)
	out.Preview.Disabled = true
	if len(d.Buttons) > 0 {
		out.Keyboard.Rows = [][]Button{d.Buttons}
	}
	return out
}

// Send sends plain text in as many messages as it takes, with the buttons under the last.
func (b *Bot) Send(ctx context.Context, chat int64, text string, buttons ...Button) error {
	parts := Split(strings.TrimSpace(text), MaxText)
	for i, part := range parts {
		if strings.TrimSpace(part) == "" {
			continue // the server would refuse it
		}
		draft := Draft{Spans: []Span{{Text: part}}}
		if i == len(parts)-1 {
			draft.Buttons = buttons
		}
		if _, err := b.Post(ctx, chat, draft); err != nil {
			return err
		}
	}
	return nil
}

// Post sends one message, and returns its id in the chat.
func (b *Bot) Post(ctx context.Context, chat int64, d Draft) (int64, error) {
	sent, err := paced[Message](ctx, b, chat, "sendMessage", d.to(chat, 0), 0)
	if err != nil {
		return 0, fmt.Errorf("cannot send to chat %d: %w", chat, err)
	}
	return sent.ID, nil
}

// Edit replaces a message's text and buttons.
func (b *Bot) Edit(ctx context.Context, chat, message int64, d Draft) error {
	if _, err := paced[Message](ctx, b, chat, "editMessageText", d.to(chat, message), 0); err != nil {
		return fmt.Errorf("cannot edit a message in chat %d: %w", chat, err)
	}
	return nil
}

// Answer ends the wait of whoever pressed a button, and shows them the start of the text for a moment.
func (b *Bot) Answer(ctx context.Context, press, text string) error {
	if Length(text) > MaxAnswer {
		text = Split(text, MaxAnswer-1)[0] + "…"
	}
	params := struct {
		Press string `json:"callback_query_id"`
		Text  string `json:"text"`
	}{press, text}
	if _, err := call[bool](ctx, b, "answerCallbackQuery", params, 0); err != nil {
		return fmt.Errorf("cannot answer a press: %w", err)
	}
	return nil
}
