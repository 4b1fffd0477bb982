package telegram

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/botapi"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/watchdog"
)

const (
	pollWait = 25 * time.Second
	// repeatWindow is how far before the offset an id counts as a repeat. Ids start again at a random number after a quiet week,
	// so a lower one may be new; and a poll brings a hundred at most, so no more can be both dealt with and unconfirmed.
	repeatWindow = 1000
)

// poll deals with updates in their order, until ctx ends or the store fails.
func (t *tenure) poll(ctx context.Context) error {
	next, err := store.Value[int64](ctx, t.Store, store.Current, store.SQL(`SELECT next FROM telegram_offsets WHERE bot = ?`, t.bot.ID))
	if err != nil {
		return err
	}
	var confirm int64      // is sent once, since it would confirm unseen what is numbered afresh
	var wait time.Duration // none at first and after a failure, for a quick proof
	for pause := backoff(0); ctx.Err() == nil; {
		updates, err := t.bot.Updates(ctx, confirm, wait)
		if confirm = 0; err != nil {
			if err := t.held(ctx); err != nil {
				return err // a 409, because another host has begun to poll
			}
			if t.failed(ctx, err); !contested(err) {
				wait = 0
			}
			pause.wait(ctx)
			continue
		}
		pause, wait = 0, pollWait
		t.observed(watchdog.Observation{ProvenAt: time.Now(), Evidence: fmt.Sprintf("a poll of bot %d", t.bot.ID)})
		for _, u := range updates {
			if confirm = u.ID + 1; u.ID < next && u.ID >= next-repeatWindow {
				continue
			}
			if v := t.admit(ctx, u); v != nil {
				if err := v.serve(ctx); err != nil {
					return err
				}
				next = u.ID + 1
			}
		}
	}
	return nil
}

// contested reports whether another program takes the bot's updates. A short poll would succeed all the same, and another host would do no better.
func contested(err error) bool { return botapi.Code(err) == http.StatusConflict }

// visit is an update from a person who may use the bot.
type visit struct {
	*tenure
	update botapi.Update
	person configs.Person
	rig    *client.Client
	stored bool  // the offset went with the work
	doubt  error // it may have, or may yet
}

// admit returns nil for an update that is ignored. That costs neither a message nor a write to the shared store.
func (t *tenure) admit(ctx context.Context, u botapi.Update) *visit {
	var from botapi.User
	var chat int64
	if m := cmp.Or(u.Message, u.Edited); m != nil {
		from, chat = m.From, m.Chat.ID
	} else if u.Press != nil {
		from, chat = u.Press.From, u.Press.Message.Chat.ID
	} else {
		return nil
	}
	i := slices.IndexFunc(t.people, func(p configs.Person) bool { return int64(p.ID) == from.ID })
	switch {
	case chat != from.ID && (i < 0 || u.Press == nil): // alerts, with their button, may go to a group
		t.refusals.note(ctx, from.ID, chat, fmt.Sprintf("user %d (%.40q) is in the group %d, and the bot listens only in private chats", from.ID, from.Username, chat))
	case i < 0:
		t.refusals.note(ctx, from.ID, chat, fmt.Sprintf("user %d (%.40q) is not in telegram.people", from.ID, from.Username))
	default:
		return &visit{tenure: t, update: u, person: t.people[i]}
	}
	return nil
}

// serve does what the update asks, and answers. After an error the update has to come again.
func (v *visit) serve(ctx context.Context) error {
	if err := v.held(ctx); err != nil { // a command may write nothing that an epoch could refuse
		return err
	}
	spans, refusal := v.act(ctx)
	if refusal != nil {
		spans = say("%s", local(refusal.Error()))
	}
	if err := cmp.Or(ctx.Err(), v.doubt); err != nil {
		return err
	}
	if !v.stored {
		// On a full disk the confirmation has to do, so that the cause can be stopped from a phone.
		if err := v.Store.Commit(ctx, v.offset()); err != nil && fault.KindOf(err) != fault.DiskFull {
			return err
		}
	}
	if len(spans) > 0 {
		select {
		case v.answers[v.person.Name] <- answer{v.update.Press, spans}:
		default:
		}
	}
	return nil
}

func (v *visit) act(ctx context.Context) ([]botapi.Span, error) {
	holder, err := v.holder(v.person)
	if err != nil {
		return nil, err
	}
	switch v.rig = v.Client(holder); {
	case v.update.Press != nil:
		return v.press(ctx, v.update.Press)
	case v.update.Message != nil:
		return v.read(ctx, v.update.Message)
	case v.update.Edited.Text != "": // and not a live location, which is edited all the time
		return say("An edit changes nothing here; send it as a new message."), nil
	}
	return nil, nil
}

func (v *visit) offset() store.Statement {
	return store.SQL(`INSERT OR REPLACE INTO telegram_offsets VALUES (?, ?)`, v.bot.ID, v.update.ID+1)
}

// once runs work that ends in one change to the shared store, and has the offset stored in that change's batch.
func (v *visit) once(ctx context.Context, work func(context.Context) error) error {
	err := work(v.Store.WithRider(ctx, v.fence.Guard(), v.offset()))
	if v.stored = err == nil; client.StatusOf(err) == http.StatusServiceUnavailable {
		v.doubt = err
	}
	return err
}
