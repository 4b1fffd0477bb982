package botapi

import (
	"context"
	"fmt"
	"time"
)

// Update is one thing that happened. It may be of a kind that has no field here.
type Update struct {
	ID      int64    `json:"update_id"`
	Message *Message `json:"message,omitempty"`
	Edited  *Message `json:"edited_message,omitempty"`
	Press   *Press   `json:"callback_query,omitempty"`
}

// Message is one in a chat.
type Message struct {
	ID      int64    `json:"message_id"`
	From    User     `json:"from"`
	Chat    Chat     `json:"chat"`
	Date    int64    `json:"date"` // in Unix seconds
	Text    string   `json:"text,omitempty"`
	ReplyTo *Message `json:"reply_to_message,omitempty"`
	// One of these is set if the words are someone else's.
	Forwarded *struct{} `json:"forward_origin,omitempty"`
	ViaBot    *User     `json:"via_bot,omitempty"`
}

// User is a person or a bot. Only the id is beyond their choice.
type User struct {
	ID       int64  `json:"id"`
	Username string `json:"username,omitempty"`
}

// Chat is where a message is. A private one has the id of its user.
type Chat struct {
	ID int64 `json:"id"`
}

// Press is that of a button. A client can send any Data, whatever buttons the message has.
type Press struct {
	ID      string  `json:"id"`
	From    User    `json:"from"`
	Message Message `json:"message"`
	Data    string  `json:"data"`
}

// Updates returns those that are unconfirmed, and waits for one if there is none. It first confirms all before offset, which the server then forgets.
func (b *Bot) Updates(ctx context.Context, offset int64, wait time.Duration) ([]Update, error) {
	params := struct {
		Offset  int64    `json:"offset,omitempty"`
		Timeout int      `json:"timeout"`
		Kinds   []string `json:"allowed_updates"`
	}{offset, int(wait.Seconds()), []string{"message", "edited_message", "callback_query"}}
	updates, err := paced[[]Update](ctx, b, noChat, "getUpdates", params, wait)
	if err != nil {
		return nil, fmt.Errorf("cannot poll: %w", err)
	}
	return updates, nil
}
