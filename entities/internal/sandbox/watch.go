package sandbox

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// watchEvery is how long a secret that was replaced can stay in sight.
const watchEvery = 500 * time.Millisecond

// watched is a hidden file in a visible directory. What hides it goes with the
// file, so a new one under the same name is in plain sight, and the run has to end.
type watched struct {
	Path  string
	Inode uint64 // zero if there was no file
}

func inodeAt(path string) uint64 {
	var stat unix.Stat_t
	_ = unix.Stat(path, &stat) // which leaves zero
	return stat.Ino
}

// startWatch returns the times at which to call checkWatched.
func startWatch(files []watched) <-chan time.Time {
	if len(files) == 0 {
		return nil
	}
	for _, f := range files {
		_, _ = unix.Open(f.Path, unix.O_PATH|unix.O_CLOEXEC, 0) // held for good, so that no successor gets its number
	}
	return time.Tick(watchEvery)
}

func checkWatched(files []watched) error {
	for _, f := range files {
		if now := inodeAt(f.Path); now != 0 && now != f.Inode {
			return fmt.Errorf("ending the run, since %s is a new file and no longer hidden from it; keep that outside the sandbox's paths", f.Path)
		}
	}
	return nil
}
