package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/rig/rig/agora"
	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/halt"
	"github.com/rig/rig/internal/identity"
	"github.com/rig/rig/internal/journal"
	"github.com/rig/rig/internal/ledger"
	"github.com/rig/rig/internal/store"
	"github.com/rig/rig/internal/textfile"
	"github.com/rig/rig/loom"
	"github.com/rig/rig/rigd/internal/alerting"
	"github.com/rig/rig/rigd/internal/fleet"
	"github.com/rig/rig/rigd/internal/replica"
	"github.com/rig/rig/rigd/internal/roster"
	"github.com/rig/rig/rigd/internal/signin"
	"github.com/rig/rig/rigd/internal/telegram"
	"github.com/rig/rig/rigd/internal/work"
	"github.com/rig/rig/watchdog"
)

const (
	hostFile       = "host.db"
	embeddedFile   = "shared.db"
	maxSecretBytes = 1 << 20
)

func hostSchemas() []store.Schema {
	return []store.Schema{journal.Schema(), identity.Schema(), entities.Schema(), watchdog.Schema(), roster.Schema(), loom.SpoolSchema(), fleet.CacheSchema(), halt.Schema(), signin.Schema(), alerting.Schema()}
}

func sharedSchemas() []store.Schema {
	return []store.Schema{journal.Schema(), identity.Schema(), loom.Schema(), agora.Schema(), fleet.Schema(), ledger.Schema(), halt.Schema(), work.Schema(), telegram.Schema(), watchdog.Schema()}
}

// openStores opens the host store and the shared one. On rqlite it does not connect yet; the fleet does.
func (d *daemon) openStores(ctx context.Context, c *configs.Config) (err error) {
	if err := d.dir.checkRestored(); err != nil {
		return err
	}
	if c.Backup != nil {
		_ = os.MkdirAll(string(c.Backup.Dir), 0o700) // a sandbox would be restarted to hide it later; the first backup reports a failure
	}
	member := d.membership.Get()
	if member.Alone() { // first, so that a host store is never found without it
		if err := d.dir.checkShared(); err != nil {
			return err
		} else if d.shared, err = d.own(store.OpenEmbedded("shared", d.dir.file(embeddedFile))); err != nil {
			return err
		}
	}
	if d.host, err = d.own(store.OpenEmbedded("host", d.dir.file(hostFile))); err != nil {
		return err
	}
	if member.Alone() {
		d.direct = d.shared
		// Neither is migrated unless both can be used.
		if err := cmp.Or(d.host.Check(ctx, hostSchemas()...), d.shared.Check(ctx, sharedSchemas()...)); err != nil {
			return err
		}
		return cmp.Or(d.host.Migrate(ctx, hostSchemas()...), d.shared.Migrate(ctx, sharedSchemas()...), d.heedRestore(ctx, d.shared))
	}
	cluster, err := d.cluster(c, member)
	if err != nil {
		return err
	}
	if d.shared, err = d.own(store.OpenRqlite("shared", cluster)); err != nil {
		return err
	}
	if d.direct, err = d.own(store.OpenRqlite("fleet", cluster)); err != nil {
		return err
	}
	d.rqlite = replica.NewCluster(cluster)
	if err := d.host.Migrate(ctx, hostSchemas()...); err != nil {
		return err
	}
	return d.openFormer(ctx, member)
}

// own has a store closed with the daemon.
func (d *daemon) own(s *store.Store, err error) (*store.Store, error) {
	if err == nil {
		d.onClose(func() { d.warn(s.Close(), "cannot close the "+s.Name()+" store") })
	}
	return s, err
}

func (d *daemon) cluster(c *configs.Config, member fleet.Member) (store.Rqlite, error) {
	if member.Replica == nil {
		if c.Store.Rqlite.InTheClear() {
			d.Log.Warn().Msg("store.rqlite.urls has http beyond loopback, so memory, mail and the login cross the network in the clear; use https")
		}
		return externalCluster(c.Store.Rqlite)
	}
	return store.Rqlite{TLS: d.mesh.ClientTLS(), Login: d.mesh.Login, URLs: func() []string {
		var view *fleet.View
		if d.fleet != nil { // it is set before the first request
			view = d.fleet.View()
		}
		return fleet.ReplicaURLs(d.membership.Get(), view)
	}}, nil
}

// externalCluster reads the files that the configuration names for a cluster that Rig does not manage.
func externalCluster(c *configs.Rqlite) (store.Rqlite, error) {
	cluster := store.Rqlite{URLs: func() []string { return c.URLs }, TLS: &tls.Config{}}
	if c.User != "" {
		text, err := textfile.Read(string(c.PasswordFile), maxSecretBytes)
		if err != nil { // the path is not shown, since it may be the password itself
			return cluster, fmt.Errorf("cannot read store.rqlite.password_file: %w", errors.Unwrap(err))
		}
		cluster.Login = func() (string, string) { return c.User, strings.TrimSpace(string(text)) }
	}
	if c.CAFile != "" {
		text, err := textfile.Read(string(c.CAFile), maxSecretBytes)
		if cluster.TLS.RootCAs = x509.NewCertPool(); err != nil {
			return cluster, fmt.Errorf("store.rqlite.ca_file: %w", err)
		} else if !cluster.TLS.RootCAs.AppendCertsFromPEM(text) {
			return cluster, fmt.Errorf("store.rqlite.ca_file: %s holds no PEM certificate", c.CAFile)
		}
	}
	if c.CertFile != "" {
		cluster.TLS.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { // read afresh, since it may be renewed
			certificate, err := tls.LoadX509KeyPair(string(c.CertFile), string(c.KeyFile))
			return &certificate, err
		}
		if _, err := cluster.TLS.GetClientCertificate(nil); err != nil {
			return cluster, fmt.Errorf("cannot load store.rqlite.cert_file %s with key_file %s: %w", c.CertFile, c.KeyFile, err)
		}
	}
	return cluster, nil
}

// openFormer prepares to carry over what the host had before it began to join a fleet.
func (d *daemon) openFormer(ctx context.Context, member fleet.Member) error {
	path := d.dir.file(embeddedFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	former, err := store.OpenEmbedded("embedded", path)
	if err != nil {
		return err
	}
	closeFormer := sync.OnceValue(former.Close) // which folds its journal into the one file
	d.onClose(func() { _ = closeFormer() })
	retire := func() error { return cmp.Or(closeFormer(), os.Rename(path, d.keptPath())) }
	if member.Fleet != "" { // the last rigd ended between its admission and this
		if _, err := os.Stat(d.keptPath()); err == nil {
			return fmt.Errorf("%s is not used in a fleet, and is not the file that was carried over; move it away", path)
		}
		return retire()
	}
	if err := cmp.Or(former.Migrate(ctx, sharedSchemas()...), d.heedRestore(ctx, former)); err != nil {
		return err
	}
	tables, err := d.carried(ctx, former)
	d.former = &fleet.Former{Store: former, Tables: tables, Retire: retire}
	return err
}

func (d *daemon) carried(ctx context.Context, former *store.Store) ([]store.Table, error) {
	hostCursor, hostErr := agora.BridgeCursor(ctx, d.host)
	ownCursor, err := agora.BridgeCursor(ctx, former)
	bridged, readErr := former.Counter(ctx, ownCursor)
	tables := slices.Concat(loom.Carried(), agora.Carried(), identity.Carried(), ledger.Carried(), work.Carried(), fleet.Carried(), telegram.Carried())
	return append(tables, journal.Carried(bridged), store.CarriedOperations(), store.CarriedCounter(hostCursor)), cmp.Or(hostErr, err, readErr)
}

// keptPath is where the embedded store stays once a fleet has its data.
func (d *daemon) keptPath() string {
	return d.dir.file("shared.before-" + d.membership.Get().ID + ".db")
}

// Kept implements [api.Daemon].
func (d *daemon) Kept() string {
	if _, err := os.Stat(d.keptPath()); err != nil {
		return ""
	}
	return d.keptPath()
}
