package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"time"
)

// NewMessage is a message to send.
type NewMessage struct {
	To          string       `json:"to,omitempty" doc:"An entity or a person. Default: the sender of reply_to."`
	Body        string       `json:"body"`
	Kind        string       `json:"kind,omitempty" doc:"request, response, delegate or escalate. Default: response for a reply, or else request."`
	Thread      string       `json:"thread,omitempty" doc:"Any label that ties messages together. Default: that of reply_to."`
	Priority    int          `json:"priority,omitempty" doc:"From -1000 to 1000; higher is delivered first."`
	ReplyTo     string       `json:"reply_to,omitempty" doc:"The id of the message that this answers."`
	Attachments []Attachment `json:"attachments,omitempty"`
	Delay       Duration     `json:"delay,omitempty" doc:"Before it can be received, up to 366d."`
	ExpiresIn   Duration     `json:"expires_in,omitempty" doc:"From the end of the delay; after that it is not delivered. Default: never."`
	Wait        Duration     `json:"wait,omitempty" doc:"For the reply, up to 5m. A reply that comes in time is returned, and counts as handled."`
}

// Message is a message in an inbox.
type Message struct {
	ID          string       `json:"id"`
	From        string       `json:"from"`
	To          string       `json:"to"`
	Body        string       `json:"body"`
	Kind        string       `json:"kind"`
	Thread      string       `json:"thread,omitempty"`
	Priority    int          `json:"priority,omitempty"`
	ReplyTo     string       `json:"reply_to,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	About       string       `json:"about,omitempty" doc:"Set by Rig alone: approval/ID, task/ID, effect/ID, topic/NAME, schedule/NAME, webhook/NAME or eval/NAME."`
	SentAt      time.Time    `json:"sent_at"`
	VisibleAt   time.Time    `json:"visible_at,omitzero" doc:"When its delay ends, or its delivery times out."`
	ExpiresAt   time.Time    `json:"expires_at,omitzero"`
	Trace       string       `json:"trace"`
	Hops        int          `json:"hops" doc:"Its place in the chain of mail and tasks that caused it, from 1."`
	State       string       `json:"state" enum:"delayed,queued,delivered,handled,expired,dead"`
	Attempt     int          `json:"attempt" doc:"Deliveries so far."`
	Awaits      string       `json:"awaits,omitempty" doc:"What it is parked for, and so delayed: approval/ID, effect/ID, task/ID or time."`
	Receipt     string       `json:"receipt,omitempty" doc:"Acknowledges this delivery. Only receive gives one."`
}

// Sent is a message that was sent, and its reply if that was waited for and has come.
type Sent struct {
	ID    string   `json:"id"`
	State string   `json:"state,omitempty" doc:"How far it had come when the wait ended."`
	Reply *Message `json:"reply,omitempty"`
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

// Ask sends a message and waits for its reply, for m.Wait or else a minute.
func (c *Client) Ask(ctx context.Context, m NewMessage) (Sent, error) {
	m.Wait = cmp.Or(m.Wait, Duration(time.Minute))
	return call[Sent](ctx, c, post(m, "messages"))
}

// Reply looks for the reply to a message, waiting for it, and takes nothing.
func (c *Client) Reply(ctx context.Context, id string, wait time.Duration) (Sent, error) {
	return call[Sent](ctx, c, get(query{}.wait(wait), "messages", id, "reply"))
}

// TakeReply is [Client.Reply], and marks the reply as handled.
func (c *Client) TakeReply(ctx context.Context, id string, wait time.Duration) (Sent, error) {
	r := post(nil, "messages", id, "reply")
	r.query, r.repeatable = query{}.wait(wait), true
	return call[Sent](ctx, c, r)
}

// MailQuery selects mail. A field that is empty selects all.
type MailQuery struct {
	Words                                string // each is somewhere in the body, in any case
	To, From, Thread, Kind, State, Trace string
	Newest                               bool
	Page
}

// Search finds mail that the caller sent or may read, handled or not.
func (c *Client) Search(ctx context.Context, q MailQuery) (Messages, error) {
	return call[Messages](ctx, c, get(q.query().with("q", q.Words).with("to", q.To).with("from", q.From).with("thread", q.Thread).
		with("kind", q.Kind).with("state", q.State).with("trace", q.Trace).newest(q.Newest), "messages"))
}

// Follow calls each for the mail of an inbox as it arrives, and takes none. It starts after the message with the id
// after, or else with the mail that is unhandled, and resumes by itself when the connection breaks.
func (c *Client) Follow(ctx context.Context, entity, after string, each func(Message) error) error {
	for {
		broke := false
		err := c.do(ctx, get(query{}.with("entity", entity).with("after", after), "inbox", "stream"), func(body io.Reader) error {
			for lines := bufio.NewReader(body); ; {
				line, err := lines.ReadBytes('\n')
				if broke = err != nil; broke {
					return nil
				}
				var m Message
				if data, ok := bytes.CutPrefix(line, []byte("data: ")); !ok {
					continue
				} else if err := json.Unmarshal(data, &m); err != nil {
					return err
				} else if err := each(m); err != nil {
					return err
				}
				after = m.ID
			}
		})
		if !broke {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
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

// MarkHandled closes one message that waits, without taking it or any other.
func (c *Client) MarkHandled(ctx context.Context, id string) error {
	r := post(nil, "messages", id, "handled")
	r.repeatable = true
	_, err := call[Done](ctx, c, r)
	return err
}

// Requeue gives a dead letter a fresh set of attempts.
func (c *Client) Requeue(ctx context.Context, id string) error {
	_, err := call[Done](ctx, c, post(nil, "messages", id, "requeue"))
	return err
}

// Discard removes a dead letter, or mail whose delay has not ended.
func (c *Client) Discard(ctx context.Context, id string) error {
	_, err := call[Done](ctx, c, remove("messages", id))
	return err
}
