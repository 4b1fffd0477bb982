// Package alerting sends a fleet's alerts from inside it, with no help from the shared store.
//
// One host sends, and goes on until it dies. A few others stand by with a copy of its book, and the first
// of them by name takes over. In a partition each side sends, since twice is better than never.
package alerting

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/alert"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/fleet"
)

const (
	maxCandidates = 3
	// maxEvents bounds those of one pass, of each type.
	maxEvents = 100
)

// Schema returns the table, which belongs in the host store.
func Schema() store.Schema {
	return store.Schema{Name: "alerting", Steps: []store.Step{{SQL: []string{`CREATE TABLE alert_book (one INTEGER PRIMARY KEY, book TEXT NOT NULL) STRICT`}}}}
}

// Alerting is one host's part.
type Alerting struct {
	fleet    *fleet.Fleet
	recorder *journal.Recorder
	log      zerolog.Logger

	alerter  alert.Alerter
	settings atomic.Pointer[configs.Notices]
	sending  atomic.Bool
	beatAt   atomic.Pointer[time.Time]
	// These wake the two loops when the settings change.
	look, beat chan struct{}
}

// Open takes up the book in the host store.
func Open(ctx context.Context, c *configs.Config, host *store.Store, f *fleet.Fleet, recorder *journal.Recorder, log zerolog.Logger) (*Alerting, error) {
	a := &Alerting{fleet: f, recorder: recorder, log: log, look: make(chan struct{}, 1), beat: make(chan struct{}, 1)}
	saved, err := store.Value[string](ctx, host, store.Current, store.SQL(`SELECT book FROM alert_book`))
	if err != nil {
		return nil, err
	} else if saved != "" {
		if err := a.alerter.Load([]byte(saved)); err != nil {
			log.Warn().Err(err).Msg("cannot read the saved alerts, so they start afresh")
		}
	}
	a.alerter.From, a.alerter.Save = c.Host, func(book []byte) bool {
		if recorder.Backlog().Failing { // or a copy for each look would pile up in memory
			return false
		}
		recorder.Record(journal.Entry{Statements: []store.Statement{store.SQL(`INSERT OR REPLACE INTO alert_book VALUES (1, ?)`, string(book))}})
		return true
	}
	a.alerter.Failing = func(r client.Receiver) {
		log.Error().Str("receiver", r.Name).Str("error", r.Failure).Msg("cannot deliver alerts")
		recorder.Emit(journal.New(ctx, event.AlertUndelivered, "", note{Reason: r.Name + ": " + r.Failure}))
	}
	receivers, err := Receivers(c)
	a.Configure(c, receivers)
	return a, err
}

// Receivers returns those of a host's configuration, or what would keep one from working.
func Receivers(c *configs.Config) ([]alert.Receiver, error) {
	return alert.Receivers(c.Alerts.Notices, c.Telegram, len(c.Telegram.Names()) > 0)
}

// Configure puts a configuration in force.
func (a *Alerting) Configure(c *configs.Config, receivers []alert.Receiver) {
	a.alerter.Configure(c.Alerts.Notices, receivers)
	a.settings.Store(&c.Alerts.Notices)
	for _, loop := range []chan struct{}{a.look, a.beat} {
		select {
		case loop <- struct{}{}:
		default:
		}
	}
}

// Candidates returns the first few hosts that are up and have receivers. If none has, any will do to keep the list.
func (a *Alerting) Candidates() []fleet.Host {
	hosts := slices.DeleteFunc(slices.Clone(a.fleet.View().Hosts), func(h fleet.Host) bool { return !a.fleet.Alive(h) })
	notifies := func(h fleet.Host) bool {
		return h.Notifies && h.ID != a.fleet.ID() || h.ID == a.fleet.ID() && len(a.settings.Load().To) > 0
	}
	if slices.ContainsFunc(hosts, notifies) {
		hosts = slices.DeleteFunc(hosts, func(h fleet.Host) bool { return !notifies(h) })
	}
	return hosts[:min(len(hosts), maxCandidates)]
}

// Run makes passes until ctx ends. others returns the books of the other candidates that answer, by the host's name.
func (a *Alerting) Run(ctx context.Context, own alert.Fleet, others func(context.Context) map[string]client.Alerts) {
	defer a.alerter.Wait()
	for pause(ctx, a.look, a.settings.Load().Every) {
		if a.sending.Store(a.elect(others(ctx))); !a.sending.Load() {
			continue
		}
		fired, over := a.alerter.Look(ctx, own)
		a.tell(ctx, event.AlertFired, fired)
		a.tell(ctx, event.AlertResolved, over)
		a.alerter.Deliver(ctx, own)
	}
}

// elect reports whether this host is to send, and learns from the others' books.
func (a *Alerting) elect(books map[string]client.Alerts) (sends bool) {
	self, equipped := a.alerter.From, len(a.settings.Load().To) > 0
	var leader *client.Alerts
	first := true
	for name, book := range books {
		a.alerter.Change(func(b *alert.Book) { b.Heed(book) })
		theirs := len(book.Receivers) > 0
		before := theirs && !equipped || theirs == equipped && name < self
		if first = first && !before; book.Sender != "" && (before || !a.sending.Load() && theirs == equipped) {
			leader = &book
		}
	}
	if leader == nil {
		return first || a.sending.Load()
	}
	// Of two senders, the later gives way once it has told of the end of all that only it had.
	if a.sending.Load() {
		a.alerter.Change(func(b *alert.Book) { sends = !b.Covered(*leader) })
	}
	if !sends {
		a.alerter.Follow(*leader)
	}
	return sends
}

// Beat sends this host's heartbeat until ctx ends, if it has one.
func (a *Alerting) Beat(ctx context.Context, own alert.Fleet) {
	var before string
	for every := configs.Duration(0); pause(ctx, a.beat, every); {
		h, trouble := a.settings.Load().Heartbeat, ""
		if every = configs.Duration(time.Hour); h == nil {
			continue
		}
		every = h.Every
		if err := alert.Beat(ctx, own, *h, a.alerter.From); err == nil {
			a.beatAt.Store(new(time.Now()))
		} else if trouble = err.Error(); trouble != before && ctx.Err() == nil {
			a.log.Warn().Err(err).Msg("no heartbeat was sent")
		}
		if before = trouble; trouble != "" { // so that it is sent soon after a start or a recovery
			every = min(every, a.settings.Load().Every)
		}
	}
}

// BeatAt returns when the heartbeat was last taken, or nil.
func (a *Alerting) BeatAt() *time.Time { return a.beatAt.Load() }

// pause reports false if ctx ends.
func pause(ctx context.Context, woken <-chan struct{}, span configs.Duration) bool {
	select {
	case <-ctx.Done():
	case <-woken:
	case <-time.After(span.Duration()):
	}
	return ctx.Err() == nil
}
