package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/alerting"
)

// Reload implements [api.Daemon].
func (d *daemon) Reload(ctx context.Context) (client.Reloaded, error) {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	d.systemd.reloading()
	defer d.systemd.ready()
	before := d.roster.Config()
	next, err := d.loadNext(before)
	if d.metrics.Reloaded(err == nil); err != nil {
		reason := strings.ToValidUTF8(err.Error(), "\uFFFD")
		d.emit(ctx, event.ConfigRejected, reason)
		return client.Reloaded{}, fault.Invalid.Errorf("cannot reload, so the last good configuration stays in force:\n%s", reason)
	}
	d.fleet.Declare(next)
	d.watchdog.SetInterval(next.Watchdog.Interval.Duration())
	changes := difference(before.Entities, next.Entities, next.Private())
	changes.Warnings = append(changes.Warnings, next.Doubts()...)
	registering, cancel := context.WithTimeout(ctx, contactWait)
	defer cancel()
	if err := d.fleet.Sync(registering); err != nil && d.shared.Remote() {
		changes.Warnings = append(changes.Warnings, "new names start, and other hosts learn of changes, when the shared store answers")
	}
	d.fleet.Announce(registering)
	for _, c := range d.fleet.Conflicts() {
		changes.Warnings = append(changes.Warnings, "conflict over "+c.Entity+": "+c.Reason)
	}
	d.recorder.Emit(journal.New(ctx, event.ConfigReloaded, "", struct {
		client.Reloaded
		Reason string `json:"reason"`
	}{changes, fmt.Sprintf("%d added, %d changed, %d removed", len(changes.Added), len(changes.Changed), len(changes.Removed))}))
	return changes, nil
}

// loadNext reads the configuration and puts its certificate, secret and receivers in force, unless it must be refused.
func (d *daemon) loadNext(before *configs.Config) (*configs.Config, error) {
	next, err := d.Load()
	if err != nil {
		return nil, err
	}
	if !reflect.DeepEqual(next.Store, before.Store) { // its URLs may hold a password
		return nil, errors.New("store: a reload cannot change it; put it back, or restart rigd")
	}
	was := fixedSettings(before)
	for i, is := range fixedSettings(next) {
		if is != was[i] {
			return nil, fmt.Errorf("%s: a reload cannot change it from %q to %q; put it back, or restart rigd", is.key, was[i].value, is.value)
		}
	}
	certificate, err := loadCertificate(next.TLS)
	if err != nil {
		return nil, err
	}
	if err := checkTelegram(next); err != nil {
		return nil, err
	}
	receivers, err := alerting.Receivers(next)
	if err != nil {
		return nil, err
	}
	if secret, err := fleetSecret(next); err != nil {
		return nil, err
	} else if secret != "" && next.Store.Rqlite != nil {
		if err := d.fleet.Want(secret); err != nil {
			return nil, err
		}
	}
	d.listeners.certificate.Store(certificate)
	d.alerting.Configure(next, receivers)
	return next, nil
}

type setting struct{ key, value string }

// fixedSettings are those that hold for the life of a daemon.
func fixedSettings(c *configs.Config) []setting {
	secure := ""
	if c.TLS != nil {
		secure = c.TLS.Listen
	}
	return []setting{
		{"host", c.Host}, {"data_dir", string(c.DataDir)}, {"listen", c.Listen}, {"tls.listen", secure},
		{"fleet.listen", c.Fleet.Listen}, {"fleet.advertise", c.Fleet.Advertise},
	}
}

func difference(before, after []configs.Entity, private configs.Private) client.Reloaded {
	changes := client.Reloaded{Added: []string{}, Changed: []string{}, Removed: []string{}}
	left := map[string]*configs.Entity{}
	for i := range before {
		left[before[i].Name] = &before[i]
	}
	for _, spec := range after {
		if old := left[spec.Name]; old == nil {
			changes.Added = append(changes.Added, spec.Name)
		} else if !reflect.DeepEqual(*old, spec) {
			changes.Changed = append(changes.Changed, spec.Name)
		} else {
			delete(left, spec.Name)
			continue
		}
		if err := entities.Check(spec, os.Environ(), private); err != nil && !spec.Movable() {
			changes.Warnings = append(changes.Warnings, fmt.Sprintf("%s cannot start now: %s", spec.Name, strings.ToValidUTF8(err.Error(), "\uFFFD")))
		}
		delete(left, spec.Name)
	}
	for _, spec := range before {
		if left[spec.Name] != nil {
			changes.Removed = append(changes.Removed, spec.Name)
		}
	}
	return changes
}
