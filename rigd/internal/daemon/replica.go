package daemon

import (
	"context"
	"time"

	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/internal/replica"
)

const replicaLookEvery = 200 * time.Millisecond

// guardReplica keeps the host's rqlited down while the disk is nearly full, until ctx ends.
//
// An rqlited that has no room to apply a write goes on as if the write had failed, while the other nodes have it.
// If it then leads, acknowledged writes are gone. It builds its database afresh from its Raft log at each start,
// so it is healed by being killed before it can take a snapshot, and started when there is room.
func (d *daemon) guardReplica(ctx context.Context) {
	ticker := time.NewTicker(replicaLookEvery)
	defer ticker.Stop()
	for held := false; ; {
		if free, err := d.dir.freeBytes(); err == nil && !held && free < replica.StopsBelow {
			held = true
			d.entities.HoldReplica("the disk has less than " + unit.Bytes(replica.StopsBelow) + " free, and a replica could miss writes; it needs " + unit.Bytes(replica.StartsAbove))
		} else if err == nil && held && free > replica.StartsAbove {
			held = false
			d.entities.HoldReplica("")
		}
		if d.entities.ReplicaIsHeld() { // its own files may be what fills the disk, and would hold it for ever
			_ = d.fleet.Node().DropScratch() // the hold's reason stays true if this fails
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
