package daemon

import (
	"context"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/rigd/internal/api"
	"github.com/rig/rig/watchdog"
)

type backups struct{}

func (d *daemon) openBackups(context.Context, *configs.Config) error { return nil }
func (d *daemon) backupService() api.Backups                         { return &d.backups }
func (d *daemon) backupChecks(*configs.Config) []watchdog.HostCheck  { return nil }
func (d *daemon) runBackups(context.Context)                         {}
