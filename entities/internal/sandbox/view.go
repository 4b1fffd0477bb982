package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rig/rig/configs"
)

// access is what a mount makes of the path at which it is.
type access int

const (
	absent     access = iota
	readOnly          // the host's
	writable          // the host's
	scratch           // empty, and gone with the sandbox
	kernel            // the sandbox's own /proc or /dev
	hiddenDir         // empty and read-only
	hiddenFile        // cannot be opened
)

func (a access) shared() bool { return a == readOnly || a == writable }

// view is the file system as a sandbox has it. The deepest mount above a path decides.
type view struct {
	user     User
	mounts   map[string]access // by real path
	links    map[string]string // those by which the mounted paths were named
	declared []string          // real paths
	fixed    []location        // what the agent must not move or redirect
	watched  []watched
}

func newView(p Policy, c Command) (*view, error) {
	v := &view{user: p.User, mounts: map[string]access{"/tmp": scratch, "/proc": kernel, "/dev": kernel}, links: map[string]string{}}
	for _, path := range configs.SystemPaths() {
		if l, err := locate(path); err == nil {
			v.show(l, readOnly)
		}
	}
	if err := v.declareAll(p.Process.Sandbox, c.Dir); err != nil {
		return nil, err
	}
	v.addHome(c.Env)
	if err := cmp.Or(v.hideAll(p), v.guardAll(p), v.pinAll()); err != nil {
		return nil, err
	}
	for _, path := range append([]string{c.Path}, c.Drives...) {
		program, err := locate(path)
		if _, a := v.at(program.real); err != nil || !a.shared() {
			return nil, fmt.Errorf("the program %s is not in the sandbox; add the directory of its installation to sandbox.read_only", program.real)
		}
		v.addLinks(program)
	}
	return v, nil
}

// at returns the mount that decides on a real path.
func (v *view) at(path string) (string, access) {
	for v.mounts[path] == absent && path != "/" {
		path = filepath.Dir(path)
	}
	return path, v.mounts[path]
}

func (v *view) show(l location, a access) {
	if _, has := v.at(l.real); has != a {
		v.mounts[l.real] = a
	}
	v.addLinks(l)
}

func (v *view) addLinks(l location) {
	for _, link := range l.links {
		v.links[link.at] = link.target
	}
}

func (v *view) declareAll(box *configs.Sandbox, dir string) error {
	for _, path := range box.Writable {
		if err := v.declare("sandbox.writable", string(path), writable); err != nil {
			return err
		}
	}
	for _, path := range box.ReadOnly {
		if err := v.declare("sandbox.read_only", string(path), readOnly); err != nil {
			return err
		}
	}
	if dir == "/" { // as it is for an applied entity that names none, and that must not show everything
		return nil
	}
	l, _ := locate(dir) // declare reports the error
	if _, a := v.at(l.real); a == writable {
		return v.declare("dir", dir, writable)
	}
	return v.declare("dir", dir, readOnly)
}

func (v *view) declare(key, path string, a access) error {
	l, err := locate(path)
	if err != nil {
		return fmt.Errorf("%s names %s: %w; create it, or remove it there", key, path, err)
	}
	if _, has := v.at(l.real); has == kernel {
		return fmt.Errorf("%s names %s, and a sandbox has its own /proc and /dev; remove it there", key, path)
	}
	v.mounts[l.real], v.declared, v.fixed = a, append(v.declared, l.real), append(v.fixed, l)
	v.addLinks(l)
	return nil
}

// addHome gives an empty home to a sandbox that would have none, since many programs write there unasked.
func (v *view) addHome(env []string) {
	for _, assignment := range env {
		if home, ok := strings.CutPrefix(assignment, "HOME="); ok && filepath.IsAbs(home) {
			l, _ := locate(home) // it need not exist outside
			if _, a := v.at(l.real); l.real != "/" && (a == absent || a == scratch) {
				v.mounts[l.real] = scratch
				v.addLinks(l)
			}
		}
	}
}

// options returns the view as bwrap's. Each private directory holds at most size, unless that is zero.
func (v *view) options(size configs.Bytes) (options []string) {
	add := func(words ...string) { options = append(options, words...) }
	tmpfs := func(path string) {
		if size > 0 {
			add("--size", strconv.FormatInt(int64(size), 10))
		}
		add("--tmpfs", path)
	}
	sealed := []string{"/dev"}
	if v.mounts["/"] == absent {
		sealed = append(sealed, "/")
	}
	for _, path := range slices.Sorted(maps.Keys(v.mounts)) { // so each comes after those above it
		switch v.mounts[path] {
		case readOnly:
			add("--ro-bind", path, path)
		case writable:
			add("--bind", path, path)
		case scratch:
			tmpfs(path)
		case hiddenDir:
			add("--tmpfs", path)
			sealed = append(sealed, path)
		case hiddenFile:
			add("--ro-bind", "/dev/null", path) // where devices do not work
		case kernel, absent:
		}
	}
	// The kernel's settings obey root by its number alone, and some of them name programs to run outside.
	add("--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--ro-bind-try", "/proc/sysrq-trigger", "/proc/sysrq-trigger", "--dev", "/dev")
	tmpfs("/dev/shm")
	for _, at := range slices.Sorted(maps.Keys(v.links)) {
		if _, a := v.at(at); !a.shared() && a != kernel {
			add("--symlink", v.links[at], at)
		}
	}
	for _, path := range sealed {
		add("--remount-ro", path)
	}
	return options
}
