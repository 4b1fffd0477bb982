// Package confine executes a model's command with less than the sandbox around it allows.
//
// That sandbox has the network, for the model, and processes whose environments hold the run's token and
// secrets. Landlock keeps the command out of those processes and of the entity's directory, and a seccomp
// filter gives it no socket. A second bubblewrap would do, but root cannot nest one without capabilities.
package confine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/configs"
)

// Argument makes the program call [Exec] with the arguments after it.
const Argument = "--confine"

// Paths are what a command may use, besides the system's programs.
type Paths struct{ Read, Write []string }

// Exec takes [Paths] as JSON, and then a command. It returns only if that cannot be confined or executed.
func Exec(args []string) error {
	var paths Paths
	if len(args) < 2 || json.Unmarshal([]byte(args[0]), &paths) != nil {
		return errors.New(Argument + " is for the agent's own use")
	}
	program, err := exec.LookPath(args[1])
	if err != nil {
		return err
	}
	runtime.LockOSThread() // the restrictions are this thread's, and pass to the program that it executes
	if err := cmp.Or(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), restrictFiles(paths), forbidSockets()); err != nil {
		return fmt.Errorf("cannot confine the command: %w", err)
	}
	return unix.Exec(program, args[1:], os.Environ())
}

func restrictFiles(paths Paths) error {
	const (
		ofFiles = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE
		reading = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
		// signalsSince is the version of Landlock from which signals can be kept inside.
		signalsSince = 6
	)
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return fmt.Errorf("this kernel has no Landlock (%w); it needs Linux 5.13, with that enabled", errno)
	}
	all := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER - 1} // the rights of the first version
	if version > 1 {
		all.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if version >= signalsSince {
		all.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&all)), unsafe.Sizeof(all), 0)
	if errno != 0 {
		return errno
	}
	allow := func(access uint64, paths ...string) {
		for _, path := range paths { // one that cannot be allowed stays forbidden
			fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
			rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
			if info, statErr := os.Stat(path); cmp.Or(err, statErr) != nil {
				continue
			} else if !info.IsDir() {
				rule.Allowed_access &= ofFiles
			}
			_, _, _ = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
		}
	}
	allow(reading, slices.Concat(paths.Read, configs.SystemPaths(), []string{"/proc"})...) // in which Landlock hides other processes' secrets
	allow(all.Handled_access_fs, append(paths.Write, "/dev")...)
	if _, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// forbidSockets refuses socket, and io_uring, which could make one. A call of another architecture would have other numbers.
func forbidSockets() error {
	const (
		load, equals, atLeast, give = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JGE, unix.BPF_RET
		numberAt, archAt, x32       = 0, 4, 1 << 30
	)
	arch := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if arch == 0 {
		return errors.New("commands are confined only on amd64 and arm64")
	}
	filter := []unix.SockFilter{
		{Code: load, K: archAt},
		{Code: equals, K: arch, Jf: 5},
		{Code: load, K: numberAt},
		{Code: atLeast, K: x32, Jt: 3},
		{Code: equals, K: unix.SYS_SOCKET, Jt: 2},
		{Code: equals, K: unix.SYS_IO_URING_SETUP, Jt: 1},
		{Code: give, K: unix.SECCOMP_RET_ALLOW},
		{Code: give, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
