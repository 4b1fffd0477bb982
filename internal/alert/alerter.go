package alert

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/calendar"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

// Fleet is what is watched. A [client.Client] is one.
type Fleet interface {
	Symptoms(context.Context) (client.Symptoms, error)
	Capabilities(ctx context.Context, entity string, page client.Page) (client.Capabilities, error)
	ReportSince(context.Context, time.Time) (client.Report, error)
}

// Alerter keeps a book, and delivers what that says is owed. Set its fields before the first call.
type Alerter struct {
	From string
	// Save, if set, keeps the book after a change. It is called in order, and must not wait long.
	Save func(book []byte)

	mu        sync.Mutex
	book      Book
	saved     string
	settings  configs.Notices
	receivers []Receiver
}

// Load takes up a book that was saved.
func (a *Alerter) Load(saved []byte) error {
	var book Book
	if err := json.Unmarshal(saved, &book); err != nil {
		return err
	}
	maps.DeleteFunc(book.Entries, func(id string, e *Entry) bool { return e == nil || e.ID != id })
	maps.DeleteFunc(book.Accounts, func(_ string, account *Account) bool { return account == nil })
	for _, e := range book.Entries {
		e.SeenAt = time.Now() // what has not been looked for has not been gone
	}
	a.Change(func(b *Book) { *b = book })
	return nil
}

// Configure puts settings and receivers in force.
func (a *Alerter) Configure(settings configs.Notices, receivers []Receiver) {
	a.Change(func(b *Book) {
		a.settings, a.receivers = settings, receivers
		maps.DeleteFunc(b.Accounts, func(name string, _ *Account) bool { return !slices.Contains(a.names(), name) })
	})
}

// names needs a.mu.
func (a *Alerter) names() (names []string) {
	for _, r := range a.receivers {
		names = append(names, r.Name)
	}
	return names
}

// Change lends the book to a function, and saves it if that has changed it.
func (a *Alerter) Change(change func(*Book)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.book)
	if a.Save == nil {
		return
	}
	if text, _ := json.Marshal(a.book); string(text) != a.saved { // plain data always marshals
		a.saved = string(text)
		a.Save(text)
	}
}

// List returns what fires, with the silences that are in force or have lately ended.
func (a *Alerter) List() client.Alerts {
	a.mu.Lock()
	defer a.mu.Unlock()
	list := client.Alerts{Alerts: a.book.Firing(time.Now()), Silences: append([]client.Silence{}, a.book.Silences...), Receivers: []client.Receiver{}}
	for _, name := range a.names() {
		account := a.book.account(name)
		if list.Receivers = append(list.Receivers, client.Receiver{Name: name, Failure: account.Failure}); !account.ReportedAt.IsZero() {
			list.ReportedAt = new(account.ReportedAt)
		}
	}
	return list
}

// Follow is [Book.Follow] for the receivers in force.
func (a *Alerter) Follow(sender client.Alerts) {
	a.Change(func(b *Book) { b.Follow(sender, a.names(), time.Now()) })
}

// Look takes in the fleet's symptoms. A fleet that does not answer is one itself.
func (a *Alerter) Look(ctx context.Context, fleet Fleet) (fired, over []client.Alert) {
	found, err := fleet.Symptoms(ctx)
	if ctx.Err() != nil {
		return nil, nil
	} else if err != nil {
		found.Symptoms = []client.Symptom{Identify(client.Symptom{Kind: client.Unreachable, Summary: "the fleet cannot be asked: " + err.Error()})}
	}
	a.Change(func(b *Book) { fired, over = b.Observe(found.Symptoms, time.Now(), a.settings.For.Duration()) })
	return fired, over
}

// Deliver sends each receiver what it is owed, all at once, and returns those that have just begun to fail.
func (a *Alerter) Deliver(ctx context.Context, fleet Fleet) (failing []client.Receiver) {
	var deliveries sync.WaitGroup
	a.Change(func(b *Book) {
		now := time.Now()
		for _, r := range a.receivers {
			n, since := b.Owed(r.Name, now, a.settings.Group.Duration(), a.settings.Repeat.Duration()), a.reportDue(b.account(r.Name), now)
			if n.From, n.At = a.From, now.UTC().Truncate(time.Millisecond); n.empty() && since.IsZero() {
				continue
			}
			deliveries.Go(func() {
				n, err := deliver(ctx, fleet, r, n, since)
				a.Change(func(b *Book) {
					if ctx.Err() == nil && !n.empty() && b.Delivered(r.Name, n, now, err) {
						failing = append(failing, client.Receiver{Name: r.Name, Failure: err.Error()})
					}
				})
			})
		}
	})
	deliveries.Wait()
	return failing
}

// reportDue returns the start of the report that a receiver is owed, or zero. It needs a.mu.
func (a *Alerter) reportDue(account *Account, now time.Time) time.Time {
	r := a.settings.Report
	if r == nil || account.ReportedAt.Sub(now) > time.Hour { // the clock was wrong
		account.ReportedAt = time.Time{}
	}
	if r == nil {
		return time.Time{}
	} else if account.ReportedAt.IsZero() {
		account.ReportedAt = now
	}
	slots, _ := calendar.Parse(r.Cron, r.Timezone) // it was checked with the configuration
	if slot := slots.Next(account.ReportedAt); slot.IsZero() || slot.After(now) || !passed(account.TriedAt, now, a.settings.Group.Duration()) {
		return time.Time{}
	}
	return account.ReportedAt
}

// deliver sends the alerts, or if there are none, the report since a time. A report that cannot be had stays due.
func deliver(ctx context.Context, fleet Fleet, r Receiver, n Notice, since time.Time) (Notice, error) {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	if n.empty() {
		report, err := fleet.ReportSince(ctx, since)
		if err != nil {
			return n, err
		}
		n.Report = &report
	}
	err := r.Send(ctx, n)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return n, fmt.Errorf("no answer within %s", unit.Duration(deliveryTimeout))
	} else if err != nil {
		return n, errors.New(strings.ToValidUTF8(err.Error(), "\uFFFD"))
	}
	return n, nil
}
