package agora

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/ident"
	"github.com/rig/rig/internal/store"
)

const (
	defaultBatch = 10
	maxHide      = 24 * time.Hour
)

// errNothing keeps an empty receive or claim from being stored as an operation, so that idle readers write nothing.
var errNothing = errors.New("nothing to take")

// Pickup asks for mail.
type Pickup struct {
	Inbox          string
	Wait           time.Duration // for mail to arrive, if there is none
	Limit          int           // zero means 10
	Thread         string        // empty: any
	RedeliverAfter time.Duration // zero: as the inbox is configured
}

func (a *Agora) inbox(caller grant.Holder, name string) (configs.Inbox, error) {
	if err := caller.Require(grant.Inbox, name); err != nil {
		return configs.Inbox{}, err
	}
	return a.host.Inbox(name)
}

// deliverable selects the mail that a pickup can get, now or after its timeout.
func (p Pickup) deliverable(now time.Time) store.Statement {
	return store.SQL(`FROM messages WHERE recipient = ? AND state = 'open' AND attempt < max_attempts AND coalesce(expires_at > ?, 1)`, p.Inbox, now).
		Join(equal("thread", p.Thread))
}

// Receive takes mail, highest priority first and then oldest first, and hides it
// from other readers until it is acknowledged, released or timed out.
func (a *Agora) Receive(ctx context.Context, caller grant.Holder, p Pickup) ([]Message, error) {
	limits, err := a.inbox(caller, p.Inbox)
	if err = cmp.Or(err, checkWait(p.Wait), ident.CheckText("thread", p.Thread, maxLabel)); err != nil {
		return nil, err
	}
	if p.RedeliverAfter = cmp.Or(p.RedeliverAfter, limits.RedeliverAfter.Duration()); p.RedeliverAfter > maxHide {
		return nil, fault.Invalid.Errorf("redeliver_after is over the limit of 1d")
	}
	holder := holderOf(ctx, caller)
	a.desks.take(holder, a.now())
	for deadline := time.Now().Add(p.Wait); ; {
		delivery, err := store.Once(ctx, a.store, func() (string, []store.Statement, error) {
			if arrived, err := a.await(ctx, p, deadline); !arrived {
				return "", nil, cmp.Or(err, errNothing)
			}
			delivery := ident.New()
			return delivery, a.take(ctx, p, holder, delivery), nil
		})
		switch {
		case err == nil:
			return a.delivered(ctx, holder, delivery)
		case errors.Is(err, errNothing):
			return nil, nil
		case !store.Tripped(err, "taken"): // if it is, another reader was first
			return nil, err
		}
	}
}

// await reports whether there is mail to take before the deadline. It looks only
// when it is woken or when hidden mail falls due.
func (a *Agora) await(ctx context.Context, p Pickup, deadline time.Time) (arrived bool, err error) {
	err = a.waitFor(ctx, &a.inboxes, p.Inbox, time.Until(deadline), func() (bool, time.Time, error) {
		now := a.now()
		due, err := store.Value[time.Time](ctx, a.store, store.Current, store.SQL(`SELECT coalesce((SELECT visible_at`).
			Join(p.deliverable(now)).Append(`AND visible_at <= ? LIMIT 1), (SELECT min(visible_at)`, now).Join(p.deliverable(now)).Append(`))`))
		arrived = !due.IsZero() && !due.After(now)
		return arrived, due, err
	})
	return arrived, err
}

// take stamps the chosen mail with the delivery's id, by which it is read back.
func (a *Agora) take(ctx context.Context, p Pickup, holder, delivery string) []store.Statement {
	now := a.now()
	return []store.Statement{
		store.SQL(`UPDATE messages SET attempt = attempt + 1, visible_at = ?, delivery = ?, holder = ?, lease = ?
			WHERE seq IN (SELECT seq FROM (SELECT seq, sum(bytes) OVER (ORDER BY priority DESC, seq ROWS UNBOUNDED PRECEDING) AS total`,
			now.Add(p.RedeliverAfter), delivery, holder, orNull(visitOf(ctx).lease)).
			Join(p.deliverable(now)).Append(`AND visible_at <= ? ORDER BY priority DESC, seq LIMIT ?) WHERE total <= ?)`,
			now, min(cmp.Or(p.Limit, defaultBatch), store.MaxPage), store.MaxPageBytes),
		store.Changed("taken"),
		aboutEach(ctx, event.MessageDelivered, store.SQL(`delivery = ?`, delivery)),
	}
}

func (a *Agora) delivered(ctx context.Context, holder, delivery string) ([]Message, error) {
	messages, err := store.Select(ctx, a.store, store.Current,
		store.SQL(`SELECT `+messageColumns+` FROM messages WHERE delivery = ? ORDER BY priority DESC, seq`, delivery), (*Message).columns)
	var taken []work
	for i, m := range messages {
		messages[i].State, messages[i].Receipt = Delivered, m.ID+"."+delivery
		if !m.VisibleAt.IsZero() {
			taken = append(taken, work{id: m.ID, trace: m.Trace, hops: m.Hops, until: m.VisibleAt})
		}
	}
	a.desks.take(holder, a.now(), taken...)
	return messages, err
}

// Acknowledge marks mail as handled. It accepts a receipt twice, and a late one
// as long as the message has not been delivered again.
func (a *Agora) Acknowledge(ctx context.Context, caller grant.Holder, inbox string, receipts []string) error {
	return a.handBack(ctx, caller, inbox, receipts, event.MessageAcknowledged,
		`state != 'handled'`, store.SQL(`state = 'handled', closed_at = ?`, a.now()))
}

// Release gives mail back for delivery at once. The attempt still counts.
func (a *Agora) Release(ctx context.Context, caller grant.Holder, inbox string, receipts []string) error {
	defer a.announce(Hint{Inboxes: []string{inbox}})
	return a.handBack(ctx, caller, inbox, receipts, event.MessageReleased, `+state = 'open' AND visible_at > 0`, store.SQL(`visible_at = 0`))
}

// handBack sets some columns of the receipts' mail where that is still needed, if every receipt is current.
func (a *Agora) handBack(ctx context.Context, caller grant.Holder, inbox string, receipts []string, what event.Type, needed string, set store.Statement) error {
	if _, err := a.inbox(caller, inbox); err != nil {
		return err
	}
	receipts = slices.Compact(slices.Sorted(slices.Values(receipts)))
	ids, err := messageIDs(receipts)
	if err != nil {
		return err
	}
	current := store.SQL(`id IN (SELECT value FROM json_each(?)) AND +recipient = ? AND id || '.' || delivery IN (SELECT value FROM json_each(?))`,
		store.JSON(ids), inbox, store.JSON(receipts))
	if len(receipts) == 1 { // the usual case, in which lists would double the cost
		current = store.SQL(`id = ? AND +recipient = ? AND id || '.' || delivery = ?`, ids[0], inbox, receipts[0])
	}
	_, err = store.OnceQuickly(ctx, a.store, func() (struct{}, []store.Statement, error) {
		return struct{}{}, []store.Statement{
			store.GuardThat("current", store.SQL(`? = (SELECT count(*) FROM messages WHERE`, len(receipts)).Join(current).Append(`)`)),
			aboutEach(ctx, what, current.Append(`AND `+needed)),
			store.SQL(`UPDATE messages SET holder = NULL,`).Join(set).Append(`WHERE ` + needed + ` AND`).Join(current),
		}, nil
	})
	if err == nil {
		a.desks.finish(holderOf(ctx, caller), a.now(), ids...)
	}
	if !store.Tripped(err, "current") {
		return err
	}
	good, err := store.Values[string](ctx, a.store, store.Current, store.SQL(`SELECT id || '.' || delivery FROM messages WHERE`).Join(current))
	stale := slices.DeleteFunc(receipts, func(r string) bool { return slices.Contains(good, r) })
	return cmp.Or(err, fault.Conflict.Errorf("nothing was changed, because these receipts are not current in the inbox of %s: %s; "+
		"their mail may have timed out and been delivered again; repeat the call without them", inbox, strings.Join(stale, ", ")))
}

func messageIDs(receipts []string) (ids []string, err error) {
	if len(receipts) == 0 || len(receipts) > store.MaxPage {
		return nil, fault.Invalid.Errorf("there are %d receipts; give from 1 to %d", len(receipts), store.MaxPage)
	}
	for _, receipt := range receipts {
		id, _, ok := strings.Cut(receipt, ".")
		if !ok || ident.CheckText("", receipt, maxID) != nil {
			return nil, fault.Invalid.Errorf("%.80q is not a receipt; pass the receipt that came with the message, not its id", receipt)
		}
		ids = append(ids, id)
	}
	return ids, nil
}
