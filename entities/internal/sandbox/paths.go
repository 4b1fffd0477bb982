package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/rig/rig/configs"
)

const maxLinks = 40 // as the kernel has it

// link is a symbolic link, in a directory whose own path has none.
type link struct{ at, target string }

// location is where a path leads. Mounts are made there, so that a file is
// shown or hidden alike under each of its names.
type location struct {
	name  string
	real  string
	links []link      // on the way
	info  fs.FileInfo // nil if there is nothing
}

// locate follows a path. If it fails, real is where a missing file would
// be, or else the last directory that it reached.
func locate(path string) (l location, err error) {
	l.name, l.real = path, "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(l.real, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if errors.Is(err, fs.ErrNotExist) {
			l.real = filepath.Join(next, filepath.Join(rest...))
		}
		if err != nil {
			return location{name: path, real: l.real, links: l.links}, errors.Unwrap(err)
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			l.real, l.info = next, info
			continue
		}
		target, err := os.Readlink(next)
		if l.links = append(l.links, link{next, target}); err != nil || len(l.links) > maxLinks {
			return location{name: path, real: l.real, links: l.links}, syscall.ELOOP
		}
		if rest = append(strings.Split(target, "/"), rest...); filepath.IsAbs(target) {
			l.real = "/"
		}
	}
	return l, nil
}

func within(path, dir string) bool { return configs.Path(path).Within(configs.Path(dir)) }

// between returns the directories below top and above path, from the top down.
func between(top, path string) (dirs []string) {
	for dir := filepath.Dir(path); dir != top && within(dir, top); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return dirs
}

// mayEnter goes by the mode alone. Root has no privilege in a sandbox, and an owner can change the mode.
func (u User) mayEnter(dir string) bool {
	var stat syscall.Stat_t
	switch {
	case syscall.Stat(dir, &stat) != nil || stat.Uid == u.UID:
		return true
	case slices.Contains(u.GIDs, stat.Gid):
		return stat.Mode&syscall.S_IXGRP != 0
	}
	return stat.Mode&syscall.S_IXOTH != 0
}
