package doctor

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/rig/rig/configs"
	"github.com/rig/rig/internal/unit"
)

const (
	// A disk fails below the first mark, since one checkpoint or one chatty agent can fill it, and warns below the second.
	leastBytes, fewBytes   = 100 << 20, 2 << 30
	leastInodes, fewInodes = 100, 10_000
	// A daemon wants this many descriptors for itself, and for each instance: its keeper, its probes and its calls.
	ownDescriptors, instanceDescriptors = 256, 4
)

// volume is a file system.
type volume struct {
	free, inodes int64 // what is left; inodes is negative if there is no limit
	remote, ram  bool
}

// Disk judges the file system of a data directory, which need not exist yet.
func Disk(dir string) []Finding {
	v, err := volumeOf(dir)
	for above := dir; errors.Is(err, fs.ErrNotExist) && above != filepath.Dir(above); v, err = volumeOf(above) {
		above = filepath.Dir(above)
	}
	return v.judge(dir, err)
}

func (v volume) judge(dir string, err error) []Finding {
	r := report{check: "disk"}
	if err != nil {
		r.add(Unknown, "cannot measure the disk of %s: %s; look with df", dir, err)
		return r.findings
	}
	if v.free < fewBytes {
		r.add(failIf(v.free < leastBytes), "the disk of %s has %s free; make room, or lower logs.max_bytes", dir, unit.Bytes(v.free))
	}
	if v.inodes >= 0 && v.inodes < fewInodes {
		r.add(failIf(v.inodes < leastInodes), "the disk of %s has room for %d more files; delete some", dir, v.inodes)
	}
	if v.remote {
		r.add(Fail, "%s is on a network file system, where SQLite's locks cannot be trusted; move data_dir to a local disk", dir)
	}
	if v.ram {
		r.add(Warn, "%s is in memory, so a reboot loses it; move data_dir to a disk", dir)
	}
	return r.or("%s free", unit.Bytes(v.free))
}

// Descriptors judges this process's limit on open files.
func Descriptors(specs []configs.Entity) []Finding {
	instances := 0
	for _, spec := range specs {
		instances += spec.Instances
	}
	open, limit, err := descriptors()
	return judgeDescriptors(open, limit, instances, err)
}

func judgeDescriptors(open, limit, instances int, err error) []Finding {
	const raise = "raise LimitNOFILE in the unit, or ulimit -n, and restart rigd"
	r := report{check: "descriptors"}
	switch wanted := ownDescriptors + instances*instanceDescriptors; {
	case err != nil:
		r.add(Unknown, "cannot count the open files: %s; %s", err, raise)
	case open > limit/10*9:
		r.add(Fail, "rigd has %d files open, and may have %d; %s", open, limit, raise)
	case limit < wanted:
		r.add(Warn, "rigd may have %d files open, and its instances may need %d; %s", limit, wanted, raise)
	}
	return r.or("%d of %d in use", open, limit)
}

// Clock asks the kernel whether something keeps the machine's time.
func Clock() []Finding { return judgeClock(synchronised()) }

func judgeClock(kept bool, err error) []Finding {
	r := report{check: "clock"}
	if err != nil {
		r.add(Unknown, "the kernel does not say whether its clock is synchronised: %s; look with timedatectl", err)
	} else if !kept {
		r.add(Warn, "nothing keeps this machine's time, so schedules and expiry will drift; run NTP, as with timedatectl set-ntp true")
	}
	return r.or("the clock is synchronised")
}

func failIf(severe bool) string {
	if severe {
		return Fail
	}
	return Warn
}
