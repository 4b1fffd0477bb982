package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/client"
)

func (a *app) backup() *cobra.Command {
	var r client.BackupRequest
	command := a.waitingCommand("backup [FILE]", "Write the shared store to a new file; without one, do now what the schedule of backups does", cobra.MaximumNArgs(1),
		printing(a, func(ctx context.Context, rig *client.Client, args []string) (client.Backup, error) {
			switch r.File = optional(args); {
			case len(args) == 0 && !r.Stale:
				return rig.BackUp(ctx)
			case r.File == "" || r.File == "-":
				return client.Backup{}, errors.New("name a file, so that the backup can be read back")
			}
			bar := a.progress("Receiving bytes", -1)
			defer bar.end()
			r.Progress = bar
			return rig.SaveBackup(ctx, r)
		}, func(b client.Backup) {
			a.say("Wrote %s, and read it back.", b.File)
			a.printManifest(b.BackupManifest)
		}))
	command.Flags().BoolVar(&r.Stale, "stale", false, "copy this host's own replica, which needs no quorum and may lack recent writes")
	return command
}

func (a *app) printManifest(m client.BackupManifest) {
	a.say("It holds %s, as %s had it at %s.", unit.Bytes(m.Bytes), m.Host, clock(m.At))
	if m.Stale {
		a.say("It is STALE: one replica, which may lack acknowledged writes. Its last event is of %s.", clock(m.LastEvent))
	}
	if m.LedgerProblems > 0 {
		a.say(`Its ledger is broken; "rigctl audit verify" says where.`)
	}
}
