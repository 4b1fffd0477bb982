// Package daemon wires the parts of rigd together and runs them.
//
// Parts are opened in the order of their dependencies and closed in reverse. All
// that can refuse a start (the lock, the ports, the stores, the fleet) comes before the first
// agent is touched.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/identity"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/release"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom"
	"github.com/rig/rig/rigd/internal/alerting"
	"github.com/rig/rig/rigd/internal/api"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/rigd/internal/mesh"
	"github.com/rig/rig/rigd/internal/metrics"
	"github.com/rig/rig/rigd/internal/replica"
	"github.com/rig/rig/rigd/internal/roster"
	"github.com/rig/rig/rigd/internal/work"
	"github.com/rig/rig/watchdog"
)

// stuckAfter is how far past its time a tick may come before the main loop counts as stuck.
const stuckAfter = time.Minute

// Options are what a daemon needs of its process.
type Options struct {
	Load    func() (*configs.Config, error) // reads the configuration again
	Log     zerolog.Logger
	Signals <-chan os.Signal
}

type daemon struct {
	Options
	closers []func()

	dir          *dataDir
	listeners    *listeners
	membership   *fleet.Membership
	mesh         *mesh.Mesh // nil unless the host has an address for others
	address      string
	host, shared *store.Store
	direct       *store.Store // the shared store again, with a queue for the fleet alone
	rqlite       *replica.Cluster
	former       *fleet.Former
	fleet        *fleet.Fleet
	recorder     *journal.Recorder
	tokens       *identity.Tokens
	roster       *roster.Roster
	directory    *directory
	loom         *loom.Loom
	spool        *loom.Spool
	agora        *agora.Agora
	entities     *entities.Host
	work         *work.Dispatcher
	bell         *work.Bell
	watchdog     *watchdog.Watchdog
	capabilities *watchdog.Capabilities
	backups      backups
	bot          bot
	alerting     *alerting.Alerting
	api          *api.API
	metrics      *metrics.Metrics
	systemd      serviceManager
	ended        endedRuns
	sweep        chan struct{} // budgets may have been lowered

	// declare brings the capabilities in line with an assignment.
	declare   func(fleet.Assignment)
	heeding   atomic.Bool                    // hints can be acted on
	serving   chan struct{}                  // closed once there is an API
	reopen    chan struct{}                  // the membership has changed, so the daemon has to start afresh
	abandon   atomic.Bool                    // the next daemon is to be in no fleet
	departing atomic.Pointer[journal.Origin] // who has asked the host to leave its fleet
	departure error                          // why it could not; valid once stopped is closed
	reloading sync.Mutex
	nextTick  atomic.Pointer[time.Time]
	stopping  atomic.Bool
	shutdown  func()        // starts to stop the agents, once
	stopped   chan struct{} // they are gone
}

// Run runs a daemon until a signal or a command ends it.
func Run(ctx context.Context, config *configs.Config, opts Options) error {
	for spend := int64(firstSpend); config != nil; {
		switch next, err := run(ctx, config, opts); {
		case err == nil:
			config, spend = next, firstSpend
		case spendReserve(config.DataDir, err, spend):
			spend *= 2
		default:
			return err
		}
	}
	return nil
}

// run is one life of the daemon. It returns a configuration if there has to be another.
func run(ctx context.Context, config *configs.Config, opts Options) (*configs.Config, error) {
	ctx = journal.WithOrigin(ctx, journal.Origin{Host: config.Host, Actor: journal.Daemon})
	d := &daemon{
		Options: opts, systemd: newServiceManager(opts.Log), stopped: make(chan struct{}), sweep: make(chan struct{}, 1),
		serving: make(chan struct{}), reopen: make(chan struct{}, 1), bell: work.NewBell(),
	}
	d.nextTick.Store(new(time.Now()))
	d.shutdown = sync.OnceFunc(func() {
		d.stopping.Store(true)
		d.Log.Info().Msg("stopping the agents")
		d.systemd.shuttingDown()
		go func() { // the main loop waits for it
			d.entities.Shutdown(func() { d.part(ctx) })
			close(d.stopped)
		}()
	})
	defer d.close()
	for _, open := range []func(context.Context, *configs.Config) error{
		d.claim, d.openMembership, d.openStores, d.openServices, d.openFleet, d.supervise, d.openBackups, d.openTelegram, d.serve,
	} {
		if err := open(ctx, config); err != nil {
			return nil, err
		}
	}
	d.spawn(ctx, tendHeap)
	d.emit(ctx, event.HostStarted, fmt.Sprintf("rigd %s, pid %d", release.Version(), os.Getpid()))
	d.Log.Info().Str("host", config.Host).Str("url", "http://"+config.Listen).Str("data_dir", string(config.DataDir)).Msg("ready")
	d.systemd.ready()
	reason, again := d.loop(ctx)
	if d.emit(ctx, event.HostStopped, reason); again {
		return d.roster.Config(), nil
	}
	return nil, nil
}

// loop returns when it is time to exit, or to start again.
func (d *daemon) loop(ctx context.Context) (reason string, again bool) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-d.stopped:
			return "shut down, with its agents", false
		case <-d.reopen:
			if !d.stopping.Load() {
				return "starts afresh on another store, and leaves its agents running", true
			}
		case <-timer.C:
			timer.Reset(d.tick(ctx))
		case s := <-d.Signals:
			switch {
			case s == syscall.SIGHUP:
				_, _ = d.Reload(ctx) // it leaves an event either way
			case s == syscall.SIGINT:
				d.shutdown()
			case !d.stopping.Load(): // or else some agents would be stopped and some not
				d.systemd.stopping()
				return "exited on SIGTERM, and left its agents running", false
			}
		}
	}
}

// tick does what is quick and regular, and returns the time until the next.
func (d *daemon) tick(ctx context.Context) time.Duration {
	now := time.Now()
	pause := min(d.roster.Config().Watchdog.Interval.Duration(), d.systemd.pingEvery)
	d.nextTick.Store(new(now.Add(pause)))
	d.capabilities.ReportChanges(ctx, now)
	d.checkDisk(ctx)
	d.systemd.ping(d.Turning())
	return pause
}

// Turning implements [api.Daemon].
func (d *daemon) Turning() error { return d.turning(time.Now()) }

func (d *daemon) turning(now time.Time) error {
	err := errors.Join(d.watchdog.Turning(now), d.entities.Turning(now), d.fleet.Turning(now, stuckAfter))
	if due := *d.nextTick.Load(); now.Sub(due) > stuckAfter {
		err = errors.Join(err, fmt.Errorf("the main loop has not ticked since %s", due.Format(time.RFC3339)))
	}
	return err
}

// Shutdown implements [api.Daemon].
func (d *daemon) Shutdown(context.Context) {
	d.shutdown()
	<-d.stopped
}

// emit leaves an event about the host.
func (d *daemon) emit(ctx context.Context, what event.Type, reason string) {
	d.recorder.Emit(journal.New(ctx, what, "", struct {
		Reason string `json:"reason"`
	}{reason}))
}

// onClose has close run before all that was registered earlier.
func (d *daemon) onClose(closer func()) { d.closers = append(d.closers, closer) }

// spawn runs a loop until the daemon closes.
func (d *daemon) spawn(ctx context.Context, loop func(context.Context)) {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { loop(ctx) })
	d.onClose(func() {
		stop()
		running.Wait()
	})
}

func (d *daemon) close() {
	for _, closer := range slices.Backward(d.closers) {
		closer()
	}
}
