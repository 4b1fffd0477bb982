package daemon

import (
	"context"
	"os"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/rigd/internal/backup"
	"github.com/rig/rig/watchdog"
)

type backups = *backup.Backups

func (d *daemon) openBackups(ctx context.Context, _ *configs.Config) (err error) {
	d.backups, err = backup.Open(ctx, backup.Options{
		Host: d.host, Shared: d.shared, Recorder: d.recorder, Config: d.roster.Config, Environ: os.Environ(), Replicated: d.membership.Get().Replica != nil,
	})
	return err
}

func (d *daemon) backupService() *backup.Backups { return d.backups }

func (d *daemon) runBackups(ctx context.Context) { d.backups.Run(ctx) }

// backupChecks is called with each new configuration. A host that has no schedule does not declare the capability.
func (d *daemon) backupChecks(c *configs.Config) []watchdog.HostCheck {
	if d.backups.Reconsider(); c.Backup == nil {
		return nil
	}
	return []watchdog.HostCheck{{Name: "backup", Look: d.backups.Observe, Within: c.Backup.Within.Duration()}}
}
