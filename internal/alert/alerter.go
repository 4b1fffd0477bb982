package alert

import (
	"cmp"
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
	// Save, if set, keeps the book after a change. It is called in order, and must not wait long. If it reports false, it is called again later.
	Save func(book []byte) bool
	// Failing, if set, is told of a receiver's first failure in a row.
	Failing func(client.Receiver)

	deliveries sync.WaitGroup

	mu        sync.Mutex
	book      Book
	saved     string
	settings  configs.Notices
	receivers []Receiver
	busy      map[string]bool // the receivers that are being sent something
}

// Load takes up a book that was saved.
func (a *Alerter) Load(saved []byte) error {
	var book Book
	var mark struct{ Entries, Accounts json.RawMessage } // so that another program's file is not taken for an empty book, and saved over
	if err := cmp.Or(json.Unmarshal(saved, &book), json.Unmarshal(saved, &mark)); err != nil {
		return err
	} else if mark.Entries == nil || mark.Accounts == nil {
		return errors.New("it is JSON of another kind")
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
		for _, r := range receivers {
			if account := b.account(r.Name); account.Target != r.target { // another has taken its place in the list
				*account = Account{Target: r.target, ReportedAt: account.ReportedAt}
			}
		}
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
	if text, _ := json.Marshal(a.book); string(text) != a.saved && a.Save(text) { // plain data always marshals
		a.saved = string(text)
	}
}

// List returns what fires, with the silences that are in force or have lately ended.
func (a *Alerter) List() client.Alerts {
	a.mu.Lock()
	defer a.mu.Unlock()
	list := client.Alerts{Alerts: a.book.Firing(time.Now()), Silences: append([]client.Silence{}, a.book.Silences...), Receivers: []client.Receiver{}}
	for _, name := range a.names() {
		account := a.book.account(name)
		if list.Receivers = append(list.Receivers, a.book.standing(name)); !account.ReportedAt.IsZero() {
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

// Deliver begins to send each receiver what it is owed. It waits for none, so one that hangs holds up neither the others nor the next look.
func (a *Alerter) Deliver(ctx context.Context, fleet Fleet) {
	a.Change(func(b *Book) {
		if a.busy == nil {
			a.busy = map[string]bool{}
		}
		now := time.Now()
		for _, r := range a.receivers {
			n, since := b.Owed(r.Name, now, a.settings.Group.Duration(), a.settings.Repeat.Duration()), a.reportDue(b.account(r.Name), now)
			if n.From, n.At = a.From, now.UTC().Truncate(time.Millisecond); a.busy[r.Name] || n.empty() && since.IsZero() {
				continue
			}
			a.busy[r.Name] = true
			a.deliveries.Go(func() {
				n, err := deliver(ctx, fleet, r, n, since)
				a.Change(func(b *Book) {
					delete(a.busy, r.Name)
					stands := b.Accounts[r.Name] != nil && b.Accounts[r.Name].Target == r.target
					if (err == nil || ctx.Err() == nil) && stands && b.Delivered(r.Name, n, now, err) && a.Failing != nil {
						a.Failing(client.Receiver{Name: r.Name, Failure: err.Error()})
					}
				})
			})
		}
	})
}

// Wait returns when no delivery is under way.
func (a *Alerter) Wait() { a.deliveries.Wait() }

// Try sends each receiver a notice that says it is a test, and returns how each fared. It changes nothing in the book.
func (a *Alerter) Try(ctx context.Context) []client.Receiver {
	a.mu.Lock()
	receivers := a.receivers
	a.mu.Unlock()
	results := make([]client.Receiver, len(receivers))
	var trying sync.WaitGroup
	for i, r := range receivers {
		trying.Go(func() {
			results[i].Name = r.Name
			if _, err := deliver(ctx, nil, r, Notice{From: a.From, At: time.Now().UTC().Truncate(time.Millisecond), Test: true}, time.Time{}); err != nil {
				results[i].Failure = err.Error()
			}
		})
	}
	trying.Wait()
	return results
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
	ctx, cancel := context.WithTimeout(ctx, DeliveryTimeout)
	defer cancel()
	if n.empty() {
		report, err := fleet.ReportSince(ctx, since)
		if err != nil {
			return n, fmt.Errorf("cannot make the report: %w", err)
		}
		n.Report = &report
	}
	err := r.Send(ctx, n)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return n, fmt.Errorf("no answer within %s", unit.Duration(DeliveryTimeout))
	} else if err != nil {
		return n, errors.New(strings.ToValidUTF8(err.Error(), "\uFFFD"))
	}
	return n, nil
}
