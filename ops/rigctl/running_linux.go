package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/rig/rig/internal/sock"
)

// runningDaemons returns the data directories of this user's daemons, from the kernel's list of sockets.
func runningDaemons() (dirs []string) {
	sockets, _ := os.ReadFile("/proc/net/unix") // without the list, none is found
	for line := range strings.Lines(string(sockets)) {
		_, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if path = "/" + path; filepath.Base(path) != sock.Name {
			continue
		}
		var file syscall.Stat_t
		if syscall.Stat(path, &file) == nil && int(file.Uid) == os.Geteuid() {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}
