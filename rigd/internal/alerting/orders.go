package alerting

import (
	"context"
	"time"

	"github.com/rig/rig/internal/alert"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/rigd/client"
)

// note is the data of an event.
type note struct {
	ID      string          `json:"id,omitempty"`
	Kind    string          `json:"kind,omitempty"`
	Silence *client.Silence `json:"silence,omitempty"`
	Reason  string          `json:"reason"`
}

func (a *Alerting) tell(ctx context.Context, what event.Type, alerts []client.Alert) {
	for _, one := range alerts[:min(len(alerts), maxEvents)] {
		a.recorder.Emit(journal.New(ctx, what, one.Entity, note{ID: one.ID, Kind: one.Kind, Reason: one.Summary}))
	}
}

// List returns this host's copy, which names it as the sender if it is.
func (a *Alerting) List() client.Alerts {
	list := a.alerter.List()
	if a.sending.Load() {
		list.Sender = a.alerter.From
	}
	return list
}

// order changes the book for a person, and waits for the disk. The change holds even if that is full, which may be the very alert.
func (a *Alerting) order(ctx context.Context, change func(b *alert.Book, by string, now time.Time) error) (err error) {
	a.alerter.Change(func(b *alert.Book) { err = change(b, journal.OriginOf(ctx).Actor, time.Now()) })
	if err == nil {
		_ = a.recorder.Save(ctx, journal.Entry{})
	}
	return err
}

// Acknowledge is [alert.Book.Acknowledge], with its events.
func (a *Alerting) Acknowledge(ctx context.Context, ids []string) (seen []client.Alert, err error) {
	err = a.order(ctx, func(b *alert.Book, by string, now time.Time) error {
		seen, err = b.Acknowledge(ids, by, now)
		a.tell(ctx, event.AlertAcknowledged, seen)
		return err
	})
	return seen, err
}

// Silence is [alert.Book.Silence], with its event.
func (a *Alerting) Silence(ctx context.Context, wanted client.NewSilence) (s client.Silence, err error) {
	err = a.order(ctx, func(b *alert.Book, by string, now time.Time) error {
		if s, err = b.Silence(wanted, by, now); err == nil {
			a.recorder.Emit(journal.New(ctx, event.AlertSilenced, "", note{ID: s.ID, Silence: &s, Reason: "until " + s.Until.Format(time.RFC3339)}))
		}
		return err
	})
	return s, err
}

// Unsilence is [alert.Book.Unsilence], with its event.
func (a *Alerting) Unsilence(ctx context.Context, id string) error {
	return a.order(ctx, func(b *alert.Book, _ string, now time.Time) error {
		s, err := b.Unsilence(id, now)
		if err == nil {
			a.recorder.Emit(journal.New(ctx, event.AlertUnsilenced, "", note{ID: s.ID, Silence: &s, Reason: "ended early"}))
		}
		return err
	})
}

// Try is [alert.Alerter.Try].
func (a *Alerting) Try(ctx context.Context) []client.Receiver { return a.alerter.Try(ctx) }
