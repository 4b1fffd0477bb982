package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/configs"
)

type limit struct {
	key      string
	resource int
	value    uint64
}

// limitsOf returns the limits that are set. Memory is RLIMIT_DATA, since Node and Go
// reserve far more address space than they use, and would not start under RLIMIT_AS.
func limitsOf(l configs.SandboxLimits) []limit {
	return slices.DeleteFunc([]limit{
		{"open_files", unix.RLIMIT_NOFILE, uint64(l.OpenFiles)},
		{"file_size", unix.RLIMIT_FSIZE, uint64(l.FileSize)},
		{"processes", unix.RLIMIT_NPROC, uint64(l.Processes)},
		{"memory", unix.RLIMIT_DATA, uint64(l.Memory)},
	}, func(l limit) bool { return l.value == 0 })
}

func checkLimits(limits configs.SandboxLimits, u User) error {
	if limits.Processes > 0 && u.UID == 0 {
		return errors.New("sandbox.limits.processes cannot be enforced, since the kernel exempts root; set user, or remove the limit")
	}
	for _, l := range limitsOf(limits) {
		var own unix.Rlimit
		if err := unix.Getrlimit(l.resource, &own); err == nil && l.value > own.Max {
			return fmt.Errorf("sandbox.limits.%s is above rigd's own hard limit of %d; lower it, or raise that", l.key, own.Max)
		}
	}
	return nil
}

// limitAndExec becomes the agent. It is a process apart from init, which has to keep working when the agent is at a limit.
func limitAndExec(limits configs.SandboxLimits, path string, args []string) error {
	file, err := syscall.BytePtrFromString(path)
	argv, argsErr := syscall.SlicePtrFromStrings(args)
	envv, envErr := syscall.SlicePtrFromStrings(unwrap(os.Environ()))
	if err := errors.Join(err, argsErr, envErr); err != nil {
		return err
	}
	// Go raised its own limit on open files. Only Exec puts that back, and does so even when it fails.
	_ = syscall.Exec("", nil, nil)
	// Under the limits this runtime may get no more memory and no thread, so from here on it must need neither.
	debug.SetGCPercent(-1)
	for _, l := range limitsOf(limits) {
		if err := unix.Setrlimit(l.resource, &unix.Rlimit{Cur: l.value, Max: l.value}); err != nil {
			return fmt.Errorf("cannot set sandbox.limits.%s: %w", l.key, err)
		}
	}
	_, _, errno := unix.RawSyscall(unix.SYS_EXECVE, uintptr(unsafe.Pointer(file)), uintptr(unsafe.Pointer(&argv[0])), uintptr(unsafe.Pointer(&envv[0])))
	return execError(path, errno)
}

func execError(path string, err error) error {
	if errors.Is(err, unix.ENOENT) {
		return fmt.Errorf(`cannot execute %s: %w; check the interpreter on its "#!" line, and add that to sandbox.read_only`, path, err)
	}
	return fmt.Errorf("cannot execute %s: %w", path, err)
}
