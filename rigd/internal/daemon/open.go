package daemon

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/identity"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/loom"
	"github.com/rig/rig/rigd/internal/alerting"
	"github.com/rig/rig/rigd/internal/api"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/rigd/internal/metrics"
	"github.com/rig/rig/rigd/internal/roster"
	"github.com/rig/rig/rigd/internal/signin"
	"github.com/rig/rig/rigd/internal/survey"
	"github.com/rig/rig/rigd/internal/work"
	"github.com/rig/rig/watchdog"
)

// Check reports what a start would be refused for, as far as that shows without starting.
func Check(c *configs.Config) error {
	_, err := loadCertificate(c.TLS)
	if err == nil {
		_, err = fleetSecret(c)
	}
	if err == nil {
		err = checkTelegram(c)
	}
	if err == nil {
		_, err = alerting.Receivers(c)
	}
	if err == nil && c.Store.Rqlite != nil {
		_, err = externalCluster(c.Store.Rqlite)
	}
	return err
}

// claim takes the data directory and the ports. Connections wait until serve.
func (d *daemon) claim(ctx context.Context, c *configs.Config) (err error) {
	if _, err := alerting.Receivers(c); err != nil {
		return err
	}
	if d.dir, err = lockDataDir(string(c.DataDir)); err != nil {
		return err
	}
	d.onClose(d.dir.unlock)
	d.onClose(func() { // when nothing can write the file again
		if d.abandon.Load() {
			d.warn(d.forgetFleet(), "cannot forget the fleet")
		}
	})
	if d.listeners, err = listen(ctx, c); err != nil {
		return err
	}
	d.onClose(d.listeners.close)
	return nil
}

func (d *daemon) openServices(ctx context.Context, c *configs.Config) (err error) {
	d.recorder = journal.NewRecorder(d.host, d.Log)
	d.spawn(ctx, d.recorder.Run)
	if d.tokens, err = identity.Open(ctx, d.host, d.shared, d.dir.file("owner.token")); err != nil {
		return err
	}
	if d.roster, err = roster.Open(ctx, c, d.people, d.host, d.recorder); err != nil {
		return err
	}
	d.onClose(d.roster.SaveSightings)
	d.directory = &directory{Roster: d.roster, known: map[string]knownSecrets{}}
	d.loom, d.agora = loom.New(d.shared, d.directory, time.Now), agora.New(d.shared, agoraHost{d.roster, d}, time.Now)
	d.agora.Listen(d.bell.Heed)
	d.onClose(func() {
		ctx, cancel := context.WithTimeout(ctx, contactWait)
		defer cancel()
		_ = d.loom.SaveUses(ctx) // they only guide eviction
	})
	d.spool, err = d.loom.OpenSpool(ctx, d.host)
	return err
}

// runServices starts the loops that use the shared store.
func (d *daemon) runServices(ctx context.Context, c *configs.Config) {
	loops := []func(context.Context, zerolog.Logger){d.agora.Run, d.spool.Run, loom.Chores{Loom: d.loom, Mine: d.doesChores, Sweep: d.sweep}.Run}
	for _, source := range []*store.Store{d.host, d.shared} {
		loops = append(loops, d.agora.NewBridge(source, c.Host, func() []configs.BridgeRule { return d.roster.Config().Bridge }).Run)
	}
	if d.shared.Remote() {
		loops = append(loops, (&journal.Relay{Host: d.host, Shared: d.shared}).Run)
		d.spawn(ctx, (&agora.Poller{Agora: d.agora}).Run)
	}
	d.spawn(ctx, d.agora.NewDuties(d.Log).Run)
	for _, loop := range loops {
		d.spawn(ctx, func(ctx context.Context) { loop(ctx, d.Log) })
	}
}

func (d *daemon) supervise(ctx context.Context, c *configs.Config) error {
	keeper, err := findKeeper()
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot find rigd's own program: %w", err)
	}
	d.watchdog = watchdog.New(d.recorder, c.Watchdog.Interval.Duration())
	d.ended.wake = make(chan struct{}, 1)
	d.fleet.HearHalts(ctx)
	assignment := d.fleet.Assignment()
	d.roster.Set(c, assignment.Known, assignment.Loom)
	d.entities, err = entities.Open(ctx, entities.Options{
		Host: c.Host, DataDir: string(c.DataDir), URL: "http://" + c.Listen, Keeper: keeper, Self: self, Environ: os.Environ(),
		Store: d.host, Recorder: d.recorder, Log: d.Log, Random: rand.Float64,
		RunStarted: d.watchdog.Look, RunEnded: d.ended.add, Retired: d.fleet.Wake, Vacated: d.bell.Ring, Excused: work.Excused,
	}, assignment.Assignment)
	if err != nil {
		return err
	}
	d.onClose(d.entities.Close)
	if d.membership.Get().Replica != nil {
		d.spawn(ctx, d.guardReplica)
	}
	d.work = work.New(work.Options{
		Store: d.shared, Agora: d.agora, Loom: d.loom, Entities: d.entities, Roster: d.roster, Fleet: d.fleet, Recorder: d.recorder, Log: d.Log,
		Bell: d.bell, Secrets: d.directory.Secrets, Settled: d.ended.add,
		Hint: func() { d.gossip(hint{Hint: agora.Hint{Subjects: []string{work.Subject}}}) },
	})
	d.capabilities, err = watchdog.OpenCapabilities(ctx, d.host, d.recorder, d.entities)
	return err
}

// findKeeper prefers the keeper that was installed with this rigd.
func findKeeper() (string, error) {
	const name = "rig-keeper"
	self, _ := os.Executable() // without it, there is still PATH
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("cannot find %s beside %s or on PATH; install the two together", name, self)
}

// serve opens the API, and then starts all that judges agents by their use of it.
func (d *daemon) serve(ctx context.Context, c *configs.Config) error {
	secret, hash := identity.NewSecret()
	checks, err := d.newSelfChecks(c, secret)
	if err != nil {
		return err
	}
	sessions, err := signin.Open(ctx, d.host, d.recorder)
	if err != nil {
		return err
	}
	if d.alerting, err = alerting.Open(ctx, c, d.host, d.fleet, d.recorder, d.Log); err != nil {
		return err
	}
	surveyed := &survey.Survey{
		Roster: d.roster, Fleet: d.fleet, Entities: d.entities, Watchdog: d.watchdog, Proofs: d.capabilities, Agora: d.agora,
		Turning: d.Turning, FreeBytes: d.dir.freeBytes,
	}
	d.metrics = metrics.New(metrics.Sources{
		Host: c.Host, Entities: d.entities, Watchdog: d.watchdog, Survey: surveyed, Alerting: d.alerting, Roster: d.roster,
		Loom: d.loom, Agora: d.agora, Recorder: d.recorder, Stores: slices.Compact([]*store.Store{d.host, d.shared, d.direct}), FreeBytes: d.dir.freeBytes,
		Fleet: d.fleet, Spool: d.spool, Work: d.work,
	})
	d.api = api.New(api.Services{
		Daemon: d, Roster: d.roster, Tokens: d.tokens, Sessions: sessions, Entities: d.entities, Watchdog: d.watchdog, Capabilities: d.capabilities,
		Loom: d.loom, Agora: d.agora, Events: journal.Reader{Host: d.recorder, Shared: d.shared}, HostStore: d.host,
		Metrics: d.metrics, Log: d.Log, SelfCheckHash: hash, Fleet: d.fleet, Spool: d.spool, Work: d.work,
		Backups: d.backupService(), Doctor: d.doctor(), Survey: surveyed, Secrets: d.directory.Secrets, Alerts: d.alerting,
	})
	probing, stopProbing := context.WithCancel(ctx)
	d.declare = func(a fleet.Assignment) {
		d.capabilities.Declare(probing, a.Specs, slices.Concat(checks.list(), modelChecks(a.Loom), d.backupChecks(a.Config), d.telegramChecks(a.Config)), a.Config.Watchdog.ProveEvery.Duration())
	}
	d.onClose(func() { // after the API and the fleet's loops, which may still declare probers
		d.capabilities.Wait()
		checks.client.Close()
	})
	d.declare(d.fleet.Assignment()) // first, so that no scrape finds a gauge missing
	close(d.serving)
	d.runFleet(ctx)
	d.runServices(ctx, c)
	d.onClose(d.listeners.serve(d.api, d.Log))
	d.onClose(stopProbing)
	d.spawn(ctx, func(ctx context.Context) { d.watchdog.Run(ctx, d.runs, d.entities) })
	d.spawn(ctx, d.capabilities.Examine)
	d.spawn(ctx, func(ctx context.Context) { d.capabilities.Follow(ctx, d.shared, provingWork{d.agora}) })
	own := d.api.ClientFor(api.Onlooker())
	d.spawn(ctx, func(ctx context.Context) { d.alerting.Run(ctx, own, d.api.OthersAlerts) })
	d.spawn(ctx, func(ctx context.Context) { d.alerting.Beat(ctx, own) })
	d.spawn(ctx, d.settleRuns)
	d.spawn(ctx, d.work.Run)
	d.spawn(ctx, d.keepUp)
	d.spawn(ctx, d.runBackups)
	d.spawn(ctx, d.runTelegram)
	return nil
}

func (d *daemon) runs() (runs []watchdog.Run) {
	for _, run := range d.entities.Runs() {
		runs = append(runs, run)
	}
	return runs
}
