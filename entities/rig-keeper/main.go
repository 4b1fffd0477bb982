// Command rig-keeper is the parent of one run. rigd starts it; people do not.
//
// It is the child subreaper of the run, so every descendant stays below it however
// it detaches. It moves the output to files, ends the whole tree when the agent
// exits or rigd asks, records the exit status on disk, and lives on when rigd dies.
//
// There is one for every agent, so it is a single thread in a poll loop that
// allocates nothing while the run is steady.
package main

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/entities/internal/wire"
)

// The parent-death signal fires when the thread that forked ends, and rigd looks
// for the tree below the main thread. Only init can be sure to pin that thread.
func init() { runtime.LockOSThread() } //nolint:gochecknoinits // see above

// canaryLife bounds a canary whose daemon died before stopping it.
const canaryLife = time.Minute

func main() {
	mode := ""
	if len(os.Args) > 1 {
		mode = os.Args[1]
	}
	switch {
	case mode == wire.Canary:
		_, _ = os.Stdout.WriteString(os.Getenv("RIG_RUN") + "\n")
		time.Sleep(canaryLife)
	case (mode == wire.KeepRun || mode == wire.KeepProbe) && isSocket(wire.ControlFD):
		keep(mode == wire.KeepRun)
	default:
		_, _ = os.Stderr.WriteString("rig-keeper is started by rigd, not by hand\n")
		os.Exit(2)
	}
}

func isSocket(fd int) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFSOCK
}
