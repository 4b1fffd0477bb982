package backup

import (
	"context"
	"math"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/unit"
	"github.com/rig/rig/rigd/internal/replica"
)

// checkRoom refuses a directory that has no room for some copies of the store. To find that out by
// trying would fill its disk for a moment, and that may be the disk of the store itself.
func (b *Backups) checkRoom(ctx context.Context, dir string, copies int64) error {
	room, _ := b.Shared.Room(ctx) // what cannot be measured is tried
	if !b.Replicated {
		return diskOf(dir).holds(copies * room.Size)
	}
	return diskOf(dir).holdsBeside(diskOf(string(b.Config().DataDir)), copies, room.Size)
}

// disk is the file system of a directory.
type disk struct {
	dir    string
	device uint64
	free   int64
}

func diskOf(dir string) disk {
	var fs unix.Statfs_t
	var file unix.Stat_t
	if unix.Statfs(dir, &fs) != nil || unix.Stat(dir, &file) != nil || fs.Blocks == 0 {
		return disk{dir: dir, free: math.MaxInt64}
	}
	return disk{dir, file.Dev, int64(fs.Bavail) * fs.Bsize}
}

func (d disk) holds(need int64) error {
	if d.free < need {
		return fault.DiskFull.Errorf("cannot make a backup: %s has no room for it; free %s there, or set backup.dir to another disk", d.dir, unit.Bytes(need))
	}
	return nil
}

// holdsBeside allows for the replica on the data disk, whose own copy lasts until the first of Rig's is made.
func (d disk) holdsBeside(data disk, copies, size int64) error {
	if need := size + replica.StartsAbove; data.free < need {
		return fault.DiskFull.Errorf("cannot make a backup: rqlite copies the store within %s first; free %s there", data.dir, unit.Bytes(need))
	}
	if d.device == data.device {
		return d.holds(max(copies, 2)*size + replica.StartsAbove)
	}
	return d.holds(copies * size)
}
