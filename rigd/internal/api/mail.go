package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

type inboxInput struct {
	Filter
	State string `query:"state" enum:"waiting,dead" doc:"Default: waiting, which is delayed, queued or delivered."`
}

type searchInput struct {
	Words  string `query:"q" doc:"Words that are all somewhere in the body, in any case."`
	To     string `query:"to"`
	From   string `query:"from"`
	Thread string `query:"thread"`
	Kind   string `query:"kind" enum:"request,response,delegate,escalate"`
	State  string `query:"state" enum:"delayed,queued,delivered,handled,expired,dead"`
	Trace  string `query:"trace"`
	Ordering
}

type followInput struct {
	Entity string `query:"entity" doc:"Whose inbox. Default: the caller's."`
	After  string `query:"after" doc:"Start after the message with this id. Default: with the mail that is unhandled."`
	LastID string `header:"Last-Event-ID" doc:"The same, and it comes first."`
}

// awaitedID names something whose next state can be waited for.
type awaitedID struct {
	ID   string `path:"id"`
	Wait string `query:"wait" doc:"How long to wait, up to 5m."`
}

// awaiting returns a handler that is given its wait.
func awaiting[O any](handler func(ctx context.Context, c grant.Holder, id string, wait time.Duration) (O, error)) func(context.Context, caller, *awaitedID) (O, error) {
	return func(ctx context.Context, c caller, in *awaitedID) (out O, err error) {
		wait, err := parseWait(in.Wait)
		if err != nil {
			return out, err
		}
		return handler(ctx, c.Holder, in.ID, wait)
	}
}

func parseWait(text string) (time.Duration, error) {
	wait, err := unit.ParseDuration(cmp.Or(text, "0"))
	if err != nil {
		return 0, fault.Invalid.Errorf("wait: %w", err)
	}
	return wait, nil
}

func (a *API) routeMail() {
	handle(a, creating(operation("POST /v1/messages", "send", "Send a message, and wait for the reply if asked to")), a.send)
	handle(a, operation("GET /v1/messages", "search", "Find mail that the caller sent or may read"),
		func(ctx context.Context, c caller, in *searchInput) (client.Messages, error) {
			return wireMessages(a.Agora.Search(ctx, c.Holder, agora.Search{
				Words: in.Words, To: in.To, From: in.From, Thread: in.Thread, Kind: in.Kind, State: agora.State(in.State), Trace: in.Trace,
			}, in.page()))
		})
	handle(a, operation("GET /v1/messages/{id}/reply", "reply", "Look for the reply to a message, without taking it"),
		awaiting(func(ctx context.Context, c grant.Holder, id string, wait time.Duration) (client.Sent, error) {
			return wireSent(a.Agora.Reply(ctx, c, id, wait))
		}))
	handle(a, operation("POST /v1/messages/{id}/reply", "take-reply", "Look for the reply to a message, and mark it as handled"),
		awaiting(func(ctx context.Context, c grant.Holder, id string, wait time.Duration) (client.Sent, error) {
			return wireSent(a.Agora.TakeReply(ctx, c, id, wait))
		}))
	handle(a, operation("GET /v1/messages/{id}", "message", "Get a message, and how far it has come"),
		func(ctx context.Context, c caller, in *byID) (client.Message, error) {
			m, err := a.Agora.Message(ctx, c.Holder, in.ID)
			return wireMessage(m), err
		})
	handle(a, operation("POST /v1/messages/{id}/handled", "mark-handled", "Mark a message that waits as handled, without taking it"),
		func(ctx context.Context, c caller, in *byID) (client.Done, error) {
			return done(a.Agora.MarkHandled(ctx, c.Holder, in.ID))
		})
	handle(a, operation("POST /v1/messages/{id}/requeue", "requeue", "Give a dead letter a fresh set of attempts"),
		func(ctx context.Context, c caller, in *byID) (client.Done, error) {
			return done(a.Agora.Requeue(ctx, c.Holder, in.ID))
		})
	handle(a, operation("DELETE /v1/messages/{id}", "discard", "Remove a dead letter, or mail whose delay has not ended"),
		func(ctx context.Context, c caller, in *byID) (client.Done, error) {
			return done(a.Agora.Discard(ctx, c.Holder, in.ID))
		})

	handle(a, operation("GET /v1/inbox", "inbox", "Look at an inbox without taking anything"), a.peek)
	stream := operation("GET /v1/inbox/stream", "follow", "Follow an inbox as server-sent events, without taking anything")
	stream.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: content[client.Message](a, eventStream)}}
	huma.Register(a.huma, stream, a.follow)
	handle(a, operation("POST /v1/inbox/receive", "receive", "Take mail, waiting for it if asked to"), a.receive)
	handle(a, operation("POST /v1/inbox/ack", "acknowledge", "Mark mail as handled"),
		func(ctx context.Context, c caller, in *body[client.Receipts]) (client.Done, error) {
			return done(a.Agora.Acknowledge(ctx, c.Holder, cmp.Or(in.Body.Entity, c.Name), in.Body.Receipts))
		})
	handle(a, operation("POST /v1/inbox/release", "release", "Give mail back, to be delivered again at once"),
		func(ctx context.Context, c caller, in *body[client.Receipts]) (client.Done, error) {
			return done(a.Agora.Release(ctx, c.Holder, cmp.Or(in.Body.Entity, c.Name), in.Body.Receipts))
		})
}

func (a *API) send(ctx context.Context, c caller, in *body[client.NewMessage]) (client.Sent, error) {
	m := in.Body
	letter := agora.Letter{
		To: m.To, Body: m.Body, Kind: m.Kind, Thread: m.Thread, Priority: m.Priority, ReplyTo: m.ReplyTo,
		Attachments: attachmentsOf(m.Attachments), Delay: time.Duration(m.Delay), ExpiresIn: time.Duration(m.ExpiresIn),
	}
	if isAnswer, err := a.Agora.Answer(ctx, c.Holder, letter); isAnswer || err != nil {
		return client.Sent{ID: cmp.Or(m.ReplyTo, journal.Daemon)}, err
	} else if m.Wait != 0 {
		return wireSent(a.Agora.Ask(ctx, c.Holder, letter, time.Duration(m.Wait)))
	}
	id, err := a.Agora.Send(ctx, c.Holder, letter)
	return client.Sent{ID: id}, err
}

func (a *API) peek(ctx context.Context, c caller, in *inboxInput) (client.Messages, error) {
	return wireMessages(a.Agora.Peek(ctx, c.Holder, cmp.Or(in.Entity, c.Name), in.State == "dead", in.page()))
}

// follow serves an inbox as server-sent events.
func (a *API) follow(ctx context.Context, in *followInput) (*huma.StreamResponse, error) {
	c := callerOf(ctx)
	mail, err := a.Agora.Follow(ctx, c.Holder, cmp.Or(in.Entity, c.Name), cmp.Or(in.LastID, in.After))
	if err != nil {
		return nil, a.problem(ctx, err)
	}
	return &huma.StreamResponse{Body: func(stream huma.Context) {
		_, w := humago.Unwrap(stream)
		w.Header().Set("Content-Type", eventStream)
		say := func(format string, args ...any) error {
			_, err := fmt.Fprintf(patientWriter{w}, format, args...)
			return err
		}
		_ = mail(func(m agora.Message) error { // however it ends, the reader comes back with its last id
			text, _ := json.Marshal(wireMessage(m)) // plain data always marshals, and on one line
			return say("id: %s\ndata: %s\n\n", m.ID, text)
		}, func() error { return say(":\n\n") })
	}}, nil
}

func (a *API) receive(ctx context.Context, c caller, in *body[client.Pickup]) (client.Messages, error) {
	p := in.Body
	messages, err := a.Agora.Receive(ctx, c.Holder, agora.Pickup{
		Inbox: cmp.Or(p.Entity, c.Name), Wait: time.Duration(p.Wait), Limit: p.Limit, Thread: p.Thread, RedeliverAfter: time.Duration(p.RedeliverAfter),
	})
	return client.Messages{Messages: convert(messages, wireMessage)}, err
}

func wireMessage(m agora.Message) client.Message {
	return client.Message{
		ID: m.ID, From: m.From, To: m.To, Body: m.Body, Kind: m.Kind, Thread: m.Thread, Priority: m.Priority, ReplyTo: m.ReplyTo,
		Attachments: wireAttachments(m.Attachments), About: m.About, SentAt: m.SentAt, VisibleAt: m.VisibleAt, ExpiresAt: m.ExpiresAt,
		Trace: m.Trace, Hops: m.Hops, State: string(m.State), Attempt: m.Attempt, Awaits: m.Awaits, Receipt: m.Receipt,
	}
}

func wireMessages(messages []agora.Message, next string, err error) (client.Messages, error) {
	return client.Messages{Messages: convert(messages, wireMessage), Paging: client.Paging{NextCursor: next}}, err
}

func wireSent(request agora.Message, reply *agora.Message, err error) (client.Sent, error) {
	sent := client.Sent{ID: request.ID, State: string(request.State)}
	if reply != nil {
		sent.Reply = new(wireMessage(*reply))
	}
	return sent, err
}
