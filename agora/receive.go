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
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
)

const (
	defaultBatch = 10
	maxHide      = 24 * time.Hour
)

// errNoMail keeps an empty receive from being stored as an operation, so that idle readers write nothing.
var errNoMail = errors.New("no mail")

// Pickup asks for mail.
type Pickup struct {
	Inbox          string
	Wait           time.Duration // for mail to arrive, if there is none
	Limit          int           // zero means 10
	Thread         string        // empty: any
	RedeliverAfter time.Duration // zero: as the inbox is configured
	Lease          string        // under which the reader runs, if it can move; see [ReleaseLease]
}

func (a *Agora) inbox(caller grant.Holder, name string) (configs.Inbox, error) {
	if err := caller.Require(grant.Inbox, name); err != nil {
		return configs.Inbox{}, err
	}
	return a.directory.Inbox(name)
}

// deliverable selects the mail that a pickup can get, now or after its timeout.
func (p Pickup) deliverable() store.Statement {
	from := store.SQL(`FROM messages WHERE recipient = ? AND state = 'open' AND attempt < max_attempts`, p.Inbox)
	if p.Thread != "" {
		from = from.Append(`AND thread = ?`, p.Thread)
	}
	return from
}

// Receive takes mail, highest priority first and then oldest first, and hides it
// from other readers until it is acknowledged, released or timed out.
func (a *Agora) Receive(ctx context.Context, caller grant.Holder, p Pickup) ([]Message, error) {
	limits, err := a.inbox(caller, p.Inbox)
	if err = cmp.Or(err, checkWait(p.Wait), ident.CheckText("thread", p.Thread, maxThread)); err != nil {
		return nil, err
	}
	if p.RedeliverAfter = cmp.Or(p.RedeliverAfter, limits.RedeliverAfter.Duration()); p.RedeliverAfter > maxHide {
		return nil, fault.Invalid.Errorf("redeliver_after is over the limit of 1d")
	}
	woken, stop := a.inboxes.watch(p.Inbox)
	defer stop()
	for deadline := time.Now().Add(p.Wait); ; {
		delivery, err := store.Once(ctx, a.store, func() (string, []store.Statement, error) {
			if arrived, err := a.await(ctx, p, deadline, woken); !arrived {
				return "", nil, cmp.Or(err, errNoMail)
			}
			delivery := ident.New()
			return delivery, a.take(ctx, p, delivery), nil
		})
		switch {
		case err == nil:
			return a.delivered(ctx, delivery)
		case errors.Is(err, errNoMail):
			return nil, nil
		case !store.Tripped(err, "taken"): // if it is, another reader was first
			return nil, err
		}
	}
}

// await reports whether there is mail to take before the deadline. It looks only
// when it is woken or when hidden mail falls due.
func (a *Agora) await(ctx context.Context, p Pickup, deadline time.Time, woken <-chan struct{}) (bool, error) {
	for {
		now := a.now()
		due, err := store.Value[*time.Time](ctx, a.store, store.Current, store.SQL(`SELECT coalesce((SELECT visible_at`).
			Join(p.deliverable()).Append(`AND visible_at <= ? LIMIT 1), (SELECT min(visible_at)`, now).Join(p.deliverable()).Append(`))`))
		pause := time.Until(deadline)
		switch {
		case err != nil:
			return false, err
		case due != nil && !due.After(now):
			return true, nil
		case pause <= 0:
			return false, nil
		case due != nil:
			pause = min(pause, due.Sub(now))
		}
		if err := sleep(ctx, pause, woken); err != nil {
			return false, err
		}
	}
}

// take stamps the chosen mail with the delivery's id, by which it is read back.
func (a *Agora) take(ctx context.Context, p Pickup, delivery string) []store.Statement {
	now := a.now()
	return []store.Statement{
		store.SQL(`UPDATE messages SET attempt = attempt + 1, visible_at = ?, delivery = ?, holder = nullif(?, ''), lease = nullif(?, '')
			WHERE seq IN (SELECT seq FROM (SELECT seq, sum(bytes) OVER (ORDER BY priority DESC, seq ROWS UNBOUNDED PRECEDING) AS total`,
			now.Add(p.RedeliverAfter), delivery, journal.OriginOf(ctx).Run, p.Lease).
			Join(p.deliverable()).Append(`AND visible_at <= ? ORDER BY priority DESC, seq LIMIT ?) WHERE total <= ?)`,
			now, min(cmp.Or(p.Limit, defaultBatch), store.MaxPage), store.MaxPageBytes),
		store.Changed("taken"),
		journal.New(ctx, event.MessageDelivered, p.Inbox, nil).From(
			store.SQL(`json_object('ids', json_group_array(id)) FROM messages WHERE delivery = ?`, delivery)),
	}
}

func (a *Agora) delivered(ctx context.Context, delivery string) ([]Message, error) {
	type row struct {
		Message
		lastTry bool
	}
	rows, err := store.Select(ctx, a.store, store.Current,
		store.SQL(`SELECT `+messageColumns+`, attempt >= max_attempts FROM messages WHERE delivery = ? ORDER BY priority DESC, seq`, delivery),
		func(r *row) []any { return append(r.columns(), &r.lastTry) })
	messages := make([]Message, len(rows))
	for i, r := range rows {
		r.State, r.Receipt = Delivered, r.ID+"."+delivery
		if messages[i] = r.Message; r.lastTry {
			a.lastTries.wake("")
		}
	}
	return messages, err
}

// Acknowledge marks mail as handled. It accepts a receipt twice, and a late one
// as long as the message has not been delivered again.
func (a *Agora) Acknowledge(ctx context.Context, caller grant.Holder, inbox string, receipts []string) error {
	return a.redeem(ctx, caller, inbox, receipts, event.MessageAcknowledged,
		store.SQL(`UPDATE messages SET state = 'handled', holder = NULL, closed_at = ? WHERE state != 'handled' AND`, a.now()))
}

// Release gives mail back for delivery at once. The attempt still counts.
func (a *Agora) Release(ctx context.Context, caller grant.Holder, inbox string, receipts []string) error {
	defer a.lastTries.wake("")
	defer a.announce(Hint{Inboxes: []string{inbox}})
	return a.redeem(ctx, caller, inbox, receipts, event.MessageReleased,
		store.SQL(`UPDATE messages SET visible_at = 0, holder = NULL WHERE state = 'open' AND visible_at > 0 AND`))
}

// redeem applies an update to the mail of the receipts, if every one is current.
func (a *Agora) redeem(ctx context.Context, caller grant.Holder, inbox string, receipts []string, what event.Type, update store.Statement) error {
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
	_, err = store.Once(ctx, a.store, func() (struct{}, []store.Statement, error) {
		return struct{}{}, []store.Statement{
			store.GuardThat("current", store.SQL(`? = (SELECT count(*) FROM messages WHERE`, len(receipts)).Join(current).Append(`)`)),
			update.Join(current),
			journal.New(ctx, what, inbox, nil).From(store.SQL(`? WHERE changes() > 0`, store.JSON(about{ids}))),
		}, nil
	})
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
		if !ok || ident.CheckText("", receipt, 64) != nil {
			return nil, fault.Invalid.Errorf("%.80q is not a receipt; pass the receipt that came with the message, not its id", receipt)
		}
		ids = append(ids, id)
	}
	return ids, nil
}
