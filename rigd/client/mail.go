package client

import (
	"context"
	"time"
)

// NewMessage is a message to send.
type NewMessage struct {
	To       string `json:"to" doc:"An entity or a person."`
	Body     string `json:"body"`
	Kind     string `json:"kind,omitempty" doc:"request (the default), response, delegate or escalate."`
	Thread   string `json:"thread,omitempty" doc:"Any label that ties messages together."`
	Priority int    `json:"priority,omitempty" doc:"From -1000 to 1000; higher is delivered first."`
}

// Message is a message in an inbox.
type Message struct {
	ID   string `json:"id"`
	From string `json:"from"`
	NewMessage
	SentAt  time.Time `json:"sent_at"`
	Trace   string    `json:"trace"`
	State   string    `json:"state" enum:"queued,delivered,handled,dead"`
	Attempt int       `json:"attempt" doc:"Deliveries so far."`
	Receipt string    `json:"receipt,omitempty" doc:"Acknowledges this delivery. Only receive gives one."`
}

// Messages is a page of messages.
type Messages struct {
	Messages []Message `json:"messages"`
	Paging
}

// Pickup asks for mail.
type Pickup struct {
	Entity         string   `json:"entity,omitempty" doc:"Whose inbox. Default: the caller's."`
	Wait           Duration `json:"wait,omitempty" doc:"For mail to arrive, up to 5m. Default: none."`
	Limit          int      `json:"limit,omitempty" minimum:"0" maximum:"1000" doc:"Default: 10."`
	Thread         string   `json:"thread,omitempty" doc:"Take only the mail of this thread."`
	RedeliverAfter Duration `json:"redeliver_after,omitempty" doc:"How long the mail stays hidden. Default: as the inbox is configured."`
}

// Receipts names deliveries.
type Receipts struct {
	Entity   string   `json:"entity,omitempty" doc:"Whose inbox. Default: the caller's."`
	Receipts []string `json:"receipts"`
}

// InboxQuery selects mail to look at.
type InboxQuery struct {
	Entity string // empty: the caller's inbox
	Dead   bool   // the dead letters, not the mail that waits
	Page
}

// Send puts a message in an inbox and returns its id.
func (c *Client) Send(ctx context.Context, m NewMessage) (string, error) {
	created, err := call[Created](ctx, c, post(m, "messages"))
	return created.ID, err
}

// Inbox looks at mail without taking it.
func (c *Client) Inbox(ctx context.Context, q InboxQuery) (Messages, error) {
	return call[Messages](ctx, c, get(q.query().with("entity", q.Entity).flag("state", "dead", q.Dead), "inbox"))
}

// Receive takes mail, which is hidden from other readers until it is
// acknowledged, released or timed out, or the run that took it ends.
func (c *Client) Receive(ctx context.Context, p Pickup) ([]Message, error) {
	page, err := call[Messages](ctx, c, post(p, "inbox", "receive"))
	return page.Messages, err
}

// Acknowledge marks mail as handled. If any receipt is stale, none is applied.
func (c *Client) Acknowledge(ctx context.Context, r Receipts) error {
	sent := post(r, "inbox", "ack")
	sent.repeatable = true
	_, err := call[Done](ctx, c, sent)
	return err
}

// Release gives mail back, to be delivered again at once.
func (c *Client) Release(ctx context.Context, r Receipts) error {
	_, err := call[Done](ctx, c, post(r, "inbox", "release"))
	return err
}

// Message returns one message, so that its sender can see how far it has come.
func (c *Client) Message(ctx context.Context, id string) (Message, error) {
	return call[Message](ctx, c, get(nil, "messages", id))
}

// Requeue gives a dead letter a fresh set of attempts.
func (c *Client) Requeue(ctx context.Context, id string) error {
	_, err := call[Done](ctx, c, post(nil, "messages", id, "requeue"))
	return err
}

// Discard removes a dead letter.
func (c *Client) Discard(ctx context.Context, id string) error {
	_, err := call[Done](ctx, c, remove("messages", id))
	return err
}
