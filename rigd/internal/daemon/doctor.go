package daemon

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/entities"
	"github.com/rig/rig/internal/doctor"
	"github.com/rig/rig/internal/release"
	"github.com/rig/rig/rigd/client"
	"github.com/rig/rig/rigd/internal/api"
)

// examiner gives the doctor's checks what only the daemon knows: its own environment, user and limits.
type examiner struct {
	*daemon
	keeper  string // where it was when the daemon started
	checker entities.Checker
}

func (d *daemon) doctor() api.Doctor {
	keeper, _ := findKeeper() // without one the daemon would not have come this far
	return &examiner{daemon: d, keeper: keeper}
}

// Examine implements [api.Doctor]. Every check of one host is listed here.
func (e *examiner) Examine(ctx context.Context, standing client.Fleet) []doctor.Finding {
	a := e.fleet.Assignment()
	programs := a.Specs
	if a.Replica != nil {
		programs = append(slices.Clone(programs), *a.Replica)
	}
	var conflicts []string
	for _, c := range e.fleet.Conflicts() {
		conflicts = append(conflicts, "conflict over "+c.Entity+": "+c.Reason)
	}
	onDisk, err := e.Load()
	if err == nil {
		err = Check(onDisk)
	}
	self, _ := os.Executable() // supervise has found it
	return slices.Concat(
		doctor.Daemon(release.Version(), e.Turning()),
		doctor.Programs("/proc/self/exe", self, e.keeper),
		doctor.Configuration(a.Config, onDisk, err, conflicts),
		doctor.Commands(ctx, programs, func(spec configs.Entity) error { return e.checker.Check(spec, os.Environ(), a.Private) }),
		doctor.Files(a.Private, os.Geteuid()),
		doctor.Isolation(a.Specs, os.Geteuid()),
		doctor.Disk(e.dir.path),
		doctor.Backup(a.Config.Backup, e.backups.Observe().Failure),
		doctor.Descriptors(a.Specs),
		doctor.Clock(),
		doctor.Certificate(e.listeners.certificate.Load(), time.Now()),
		doctor.Rqlite(a.Config.Store.Rqlite),
		doctor.Quorum(doctor.Store{
			Embedded: !e.shared.Remote(), Outage: e.shared.Outage(), Hosts: standing.Hosts, Voters: standing.Voters, Reachable: standing.ReachableVoters,
		}),
	)
}
