package agora

import (
	"cmp"
	"context"
	"time"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

// answering fills in what a reply takes from the message that it answers, and returns that.
func (a *Agora) answering(ctx context.Context, caller grant.Holder, l *Letter) (work, error) {
	if err := ident.CheckText("reply_to", l.ReplyTo, maxID); err != nil || l.ReplyTo == "" {
		return work{}, err
	}
	m, err := a.Message(ctx, caller, l.ReplyTo)
	if err == nil && l.To == "" && m.From == journal.Daemon {
		err = fault.Invalid.Errorf("message %s is from Rig itself, which reads no mail; say in to whom the reply is for", m.ID)
	}
	l.To, l.Thread, l.Kind = cmp.Or(l.To, m.From), cmp.Or(l.Thread, m.Thread), cmp.Or(l.Kind, "response")
	if m.To != entityOf(caller) { // a person starts a new chain, and one's own message is no cause
		m.Hops = 0
	}
	return work{id: m.ID, trace: m.Trace, hops: m.Hops}, err
}

// Reply returns a message and the first reply to it, waiting for one, and takes nothing. A reply is later
// mail to the sender that names the message, is from its recipient on its thread and names no other, or answers the batch that it was in.
func (a *Agora) Reply(ctx context.Context, caller grant.Holder, id string, wait time.Duration) (request Message, reply *Message, err error) {
	if request, err = a.Message(ctx, caller, id); err != nil {
		return request, nil, err
	} else if err := cmp.Or(checkWait(wait), caller.Require(grant.Inbox, request.From)); err != nil {
		return Message{}, nil, err
	}
	err = a.waitFor(ctx, &a.inboxes, request.From, wait, func() (bool, time.Time, error) {
		if request, err = a.Message(ctx, caller, id); err != nil {
			return false, time.Time{}, err
		}
		replies, _, err := a.messages(ctx, store.SQL(`seq > ? AND +recipient = ? AND state != 'delayed' AND (reply_to = ? OR reply_to = '' AND sender = ? AND thread = nullif(?, '')
			OR about = (SELECT 'run/' || delivery FROM messages WHERE id = ?))`, request.seq, request.From, id, request.To, request.Thread, id), store.Page{Limit: 1})
		if len(replies) > 0 {
			reply = &replies[0]
		}
		return reply != nil || request.State == Dead || request.State == Expired, request.ExpiresAt, err
	})
	return request, reply, err
}

// Ask sends a letter and waits for the reply, which it marks as handled. A retry gets the same reply.
func (a *Agora) Ask(ctx context.Context, caller grant.Holder, l Letter, wait time.Duration) (request Message, reply *Message, err error) {
	if err := cmp.Or(checkWait(wait), caller.Require(grant.Inbox, caller.Name)); err != nil {
		return request, nil, err
	}
	if l.Thread == "" && l.ReplyTo == "" {
		l.Thread = ident.New()
	}
	id, err := a.Send(ctx, caller, l)
	if err != nil {
		return request, nil, err
	}
	return a.TakeReply(ctx, caller, id, wait)
}

// TakeReply is [Agora.Reply], and marks the reply as handled unless a reader has it. It does not become the cause of what the caller does next.
func (a *Agora) TakeReply(ctx context.Context, caller grant.Holder, id string, wait time.Duration) (request Message, reply *Message, err error) {
	if request, reply, err = a.Reply(ctx, caller, id, wait); err != nil || reply == nil || reply.State != Queued {
		return request, reply, err
	}
	reply.State = Handled
	return request, reply, a.markHandled(ctx, *reply)
}
