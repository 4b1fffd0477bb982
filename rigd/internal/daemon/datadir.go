package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/event"
	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/sock"
	"github.com/rig/rig/internal/unit"
)

const (
	lockFile    = sock.LockName
	reserveFile = "reserve"
	// lockWait lets a rigd that is just exiting finish.
	lockWait = time.Second
	// reserveBytes is set aside so that rigd can start on a full disk, where SQLite could not open its files.
	reserveBytes = 1 << 20
	firstSpend   = 64 << 10
	// The disk counts as full below one mark, and as recovered only above the other.
	fullBelow      = 64 << 10
	recoveredAbove = 2 * reserveBytes
)

// dataDir is a data directory that this process alone uses.
type dataDir struct {
	path string
	lock *os.File

	// For checkDisk alone.
	full, reserved bool
	noSpace        int64
}

// lockDataDir takes an fcntl lock, which ends with its process and names its holder.
func lockDataDir(path string) (*dataDir, error) {
	d := &dataDir{path: path}
	err := os.MkdirAll(path, 0o700)
	if err == nil {
		d.lock, err = os.OpenFile(d.file(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the data directory: %w; change data_dir, or who may write there", err)
	}
	for deadline := time.Now().Add(lockWait); ; time.Sleep(lockWait / 50) {
		lock := unix.Flock_t{Type: unix.F_WRLCK}
		if err = unix.FcntlFlock(d.lock.Fd(), unix.F_SETLK, &lock); err == nil {
			return d, nil
		}
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES) {
			err = fmt.Errorf("cannot lock %s: %w; put data_dir on a local file system", d.lock.Name(), err)
			break
		}
		if time.Now().After(deadline) && unix.FcntlFlock(d.lock.Fd(), unix.F_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK {
			err = fmt.Errorf("cannot use %s: another rigd, pid %d, is running on it; stop that one, or change data_dir", path, lock.Pid)
			break
		}
	}
	d.unlock()
	return nil, err
}

func (d *dataDir) unlock() { _ = d.lock.Close() }

func (d *dataDir) file(name string) string { return filepath.Join(d.path, name) }

// freeBytes returns the space that this process may still fill.
func (d *dataDir) freeBytes() (int64, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(d.path, &fs); err != nil {
		return 0, err
	}
	if fs.Blocks == 0 {
		return 0, errors.New("the file system does not report its size")
	}
	if os.Geteuid() == 0 {
		fs.Bavail = fs.Bfree
	}
	return int64(fs.Bavail) * int64(fs.Bsize), nil //nolint:unconvert // Bsize is narrower on some machines
}

// spendReserve gives up some of the reserve after a start that failed for lack of space, and reports whether it could.
// Agents' output soon takes whatever is free, so the rest is kept for later starts.
func spendReserve(dir configs.Path, failure error, bytes int64) bool {
	path := filepath.Join(string(dir), reserveFile)
	left, err := os.Stat(path)
	full := fault.KindOf(failure) == fault.DiskFull || errors.Is(failure, unix.ENOSPC) || errors.Is(failure, unix.EDQUOT)
	return full && err == nil && left.Size() > 0 && os.Truncate(path, max(0, left.Size()-bytes)) == nil
}

func (d *dataDir) makeReserve() error {
	f, err := os.OpenFile(d.file(reserveFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(unix.Fallocate(int(f.Fd()), 0, 0, reserveBytes), f.Close())
}

// checkDisk reports when the disk fills and when it recovers. A write that was
// refused counts too, since a quota does not show as a lack of free space.
func (d *daemon) checkDisk(ctx context.Context) {
	dir, before := d.dir, d.dir.noSpace
	dir.noSpace = d.host.Stats().NoSpace + d.shared.Stats().NoSpace
	free, err := dir.freeBytes()
	refused, roomy := dir.noSpace > before, err != nil || free > recoveredAbove
	switch {
	case !dir.full && (refused || err == nil && free < fullBelow):
		dir.full = true
		d.emit(ctx, event.HostDiskFull, "the disk of "+dir.path+" is full; agents keep running, but writes fail and output is dropped")
	case dir.full && !refused && roomy && !d.recorder.Backlog().Failing:
		dir.full = false
		d.emit(ctx, event.HostDiskRecovered, "the disk of "+dir.path+" has "+unit.Bytes(free)+" free again")
	case !dir.full && !dir.reserved && roomy:
		dir.reserved = true
		d.warn(dir.makeReserve(), "cannot set space aside, so rigd may not start on a full disk")
	}
}
