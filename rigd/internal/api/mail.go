package api

import (
	"cmp"
	"context"
	"time"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/rigd/client"
)

type inboxInput struct {
	Filter
	State string `query:"state" enum:"waiting,dead" doc:"Default: waiting, which is queued or delivered."`
}

func (a *API) routeMail() {
	handle(a, creating(operation("POST /v1/messages", "send", "Send a message")),
		func(ctx context.Context, c caller, in *body[client.NewMessage]) (client.Created, error) {
			id, err := a.Agora.Send(ctx, c.Holder, agora.Letter(in.Body))
			return client.Created{ID: id}, err
		})
	handle(a, operation("GET /v1/messages/{id}", "message", "Get a message, and how far it has come"),
		func(ctx context.Context, c caller, in *byID) (client.Message, error) {
			m, err := a.Agora.Message(ctx, c.Holder, in.ID)
			return wireMessage(m), err
		})
	handle(a, operation("POST /v1/messages/{id}/requeue", "requeue", "Give a dead letter a fresh set of attempts"),
		func(ctx context.Context, c caller, in *byID) (client.Done, error) {
			return done(a.Agora.Requeue(ctx, c.Holder, in.ID))
		})
	handle(a, operation("DELETE /v1/messages/{id}", "discard", "Remove a dead letter"),
		func(ctx context.Context, c caller, in *byID) (client.Done, error) {
			return done(a.Agora.Discard(ctx, c.Holder, in.ID))
		})

	handle(a, operation("GET /v1/inbox", "inbox", "Look at an inbox without taking anything"), a.peek)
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

func (a *API) peek(ctx context.Context, c caller, in *inboxInput) (client.Messages, error) {
	messages, next, err := a.Agora.Peek(ctx, c.Holder, cmp.Or(in.Entity, c.Name), in.State == "dead", in.page())
	return client.Messages{Messages: convert(messages, wireMessage), Paging: client.Paging{NextCursor: next}}, err
}

func (a *API) receive(ctx context.Context, c caller, in *body[client.Pickup]) (client.Messages, error) {
	p := in.Body
	messages, err := a.Agora.Receive(ctx, c.Holder, agora.Pickup{
		Inbox: cmp.Or(p.Entity, c.Name), Wait: time.Duration(p.Wait), Limit: p.Limit, Thread: p.Thread, RedeliverAfter: time.Duration(p.RedeliverAfter),
		Lease: c.lease(),
	})
	return client.Messages{Messages: convert(messages, wireMessage)}, err
}

func wireMessage(m agora.Message) client.Message {
	return client.Message{
		ID: m.ID, From: m.From, NewMessage: client.NewMessage(m.Letter), SentAt: m.SentAt, Trace: m.Trace,
		State: string(m.State), Attempt: m.Attempt, Receipt: m.Receipt,
	}
}
