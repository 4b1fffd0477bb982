package doctor

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const hasModes = true

func ownerOf(info fs.FileInfo) int {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return int(stat.Uid)
	}
	return 0
}

func volumeOf(dir string) (volume, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return volume{}, err
	} else if stat.Blocks == 0 {
		return volume{}, errors.New("the file system does not report its size")
	}
	v := volume{free: int64(stat.Bavail) * int64(stat.Bsize), inodes: int64(stat.Ffree)} //nolint:unconvert // Bsize is narrower on some machines
	if stat.Files == 0 {
		v.inodes = -1
	}
	switch uint32(stat.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		v.remote = true
	case unix.TMPFS_MAGIC:
		v.ram = true
	}
	return v, nil
}

func descriptors() (open, limit int, err error) {
	var most unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &most); err != nil {
		return 0, 0, err
	}
	all, err := os.ReadDir("/proc/self/fd")
	return len(all), int(min(most.Cur, math.MaxInt32)), err
}

// synchronised goes by the kernel's bound on the clock's error, which grows to 16 s unless a time service resets it.
// The flag STA_UNSYNC would not do, since some services leave it set.
func synchronised() (bool, error) {
	var clock unix.Timex // with no mode set, it only reads
	_, err := unix.Adjtimex(&clock)
	return clock.Maxerror < 16_000_000, err
}
