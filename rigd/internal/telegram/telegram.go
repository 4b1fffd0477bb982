// Package telegram relays between a bot and the fleet: people's messages, commands and presses
// go in through the API's own handlers, and their mail and the pending approvals go out.
//
// What always holds:
//
//   - One host has the bot at a time, and a former one's writes are refused.
//   - An update is confirmed to Telegram only after it was dealt with. The mail or the decision that
//     it makes is in one batch with the offset, so it is made once.
//   - Mail counts as handled only after Telegram has taken it.
//   - Only Rig writes a message's first line and its buttons, and nothing that a tap on text can send changes anything.
package telegram

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/botapi"
	"github.com/rig/rig/internal/grant"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/roster"
	"github.com/rig/rig/watchdog"
)

// ProofLife is how long a successful poll proves the capability. It outlasts two more polls and the work between them.
const ProofLife = 90 * time.Second

// After a failure the pause doubles, within these bounds.
const (
	minPause = 500 * time.Millisecond
	maxPause = 30 * time.Second
)

// Options are what a [Relay] needs of the world.
type Options struct {
	Store    *store.Store // the shared one
	Agora    *agora.Agora
	Roster   *roster.Roster
	Recorder *journal.Recorder
	Log      zerolog.Logger
	HostID   string
	// Client returns one that calls the API as a person.
	Client func(grant.Holder) *client.Client
}

// Relay serves the bot of the configuration in force, if it has one.
type Relay struct {
	Options
	wake     chan struct{}
	refusals *refusals

	mu   sync.Mutex
	seen watchdog.Observation
	lost error // set by a second failure in a row
}

// New returns a relay that has yet to run.
func New(opts Options) *Relay {
	return &Relay{Options: opts, wake: make(chan struct{}, 1), refusals: newRefusals(opts.Recorder)}
}

// Wake has the relay look whether the configuration was reloaded.
func (r *Relay) Wake() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// setup is what a relay runs with. The zero setup has no bot.
type setup struct {
	bot    *botapi.Bot
	people []configs.Person
	host   string
	term   time.Duration
}

// follow returns the setup for a configuration. It keeps a bot that is the same, since that knows how long it has to wait.
func (s setup) follow(c *configs.Config) (setup, error) {
	if c.Telegram == nil {
		return setup{}, nil
	}
	bot, err := botapi.Open(c.Telegram.URL, string(c.Telegram.TokenFile))
	if err == nil && s.bot != nil && s.bot.Same(bot) {
		bot = s.bot
	}
	return setup{bot, c.Telegram.People, c.Host, c.Fleet.Lease.Duration()}, err
}

// Run serves until ctx ends. A reload that changes nothing for the bot does not disturb it.
func (r *Relay) Run(ctx context.Context) {
	var running setup
	var loaded *configs.Config
	stop := func() {}
	for ctx.Err() == nil {
		var retry <-chan time.Time
		if c := r.Roster.Config(); c != loaded {
			next, err := running.follow(c)
			if next.bot != running.bot || next.term != running.term || !reflect.DeepEqual(next.people, running.people) {
				stop()
				running, stop = next, r.start(ctx, next)
			}
			if loaded = c; err != nil {
				r.failed(ctx, err)
				loaded, retry = nil, time.After(maxPause)
			}
		}
		select {
		case <-ctx.Done():
		case <-r.wake:
		case <-retry:
		}
	}
	stop()
}

func (r *Relay) start(ctx context.Context, s setup) (stop func()) {
	if s.bot == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { (&candidate{Relay: r, setup: s}).run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// Observe returns what is known of the capability.
func (r *Relay) Observe() watchdog.Observation {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen
}

// Outage returns why the capability is lost, whatever its last proof. One poll that fails is no outage.
func (r *Relay) Outage() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lost
}

func (r *Relay) observed(o watchdog.Observation) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen, r.lost = o, nil
}

// failed records a failure, and logs its cause once however often it repeats.
func (r *Relay) failed(ctx context.Context, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	if r.seen.Failure == nil || r.seen.Failure.Error() != err.Error() {
		r.Log.Warn().Err(err).Msg("cannot serve the Telegram bot; retrying")
	}
	if r.seen.Failure != nil {
		r.lost = err
	}
	r.seen.Failure, r.seen.Idle = err, ""
}

// backoff is the pause after the last failure. The zero value is ready to use.
type backoff time.Duration

func (b *backoff) wait(ctx context.Context) {
	*b = backoff(min(max(2*time.Duration(*b), minPause), maxPause))
	sleep(ctx, time.Duration(*b))
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
