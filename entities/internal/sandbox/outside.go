package sandbox

import (
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// outside runs bwrap, stands in for the agent, and ends as that did. It returns only if it cannot.
func outside(s settings, bwrap []string) error {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGWINCH)
	look := startWatch(s.Watched) // first, or a file could be replaced unnoticed once it is hidden
	pid, line, err := startBwrap(bwrap)
	if err != nil {
		return err
	}
	var status *unix.WaitStatus
	terminated := false
	for messages := line.messages(); messages != nil; {
		select {
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			terminated = terminated || number == unix.SIGTERM
			_ = line.send(signalled, uint32(number)) // if init is gone, the messages end
		case <-look:
			if err := checkWatched(s.Watched); err != nil {
				return err // which takes bwrap along
			}
		case m, open := <-messages:
			switch {
			case !open:
				messages = nil
			case m.subject == apiSocket:
				go relayAPI(m.file)
			case m.subject == notifySocket:
				go relayNotify(m.file)
			case m.subject == ended:
				status = new(unix.WaitStatus(m.number))
			}
		}
	}
	var own unix.WaitStatus
	_, _ = unix.Wait4(pid, &own, 0, nil) // Go's handlers restart it
	switch {
	case status != nil:
		endAs(*status)
	case terminated: // while the sandbox was being built
		endAs(unix.WaitStatus(unix.SIGTERM))
	case own.Signaled() || own.ExitStatus() == 128+int(unix.SIGKILL): // bwrap or init was killed, and the agent with it
		endAs(unix.WaitStatus(unix.SIGKILL))
	}
	os.Exit(failed) // bwrap or init has said why
	return nil
}

func startBwrap(args []string) (int, control, error) {
	_ = unix.CloseRange(controlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) // a leaked directory would lead out of the sandbox
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, control{}, err
	}
	defer unix.Close(pair[1])
	line, err := openControl(pair[0])
	if err != nil {
		return 0, line, err
	}
	// bwrap inherits this thread's mask, and so outlasts the signals that a keeper or a terminal sends
	// to the whole tree. The thread is kept for good, since its end would give the parent-death signal.
	runtime.LockOSThread()
	var blocked, before unix.Sigset_t
	for _, s := range []syscall.Signal{unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT} {
		blocked.Val[0] |= 1 << (s - 1)
	}
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before); err != nil {
		return 0, line, err
	}
	pid, err := spawn(args[0], args, os.Environ(), &syscall.SysProcAttr{Pdeathsig: unix.SIGKILL}, uintptr(pair[1]))
	if err != nil {
		return 0, line, fmt.Errorf("cannot execute %s: %w", args[0], err)
	}
	return pid, line, unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
}

// endAs ends this process with a wait status.
func endAs(status unix.WaitStatus) {
	if !status.Signaled() {
		os.Exit(status.ExitStatus())
	}
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // a core of the helper helps nobody
	// os/signal cannot give back the default action, and Go's own would print a trace and exit 2.
	var byDefault [8]uint64
	const maskBytes = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(status.Signal()), uintptr(unsafe.Pointer(&byDefault)), 0, maskBytes, 0, 0)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), status.Signal())
	os.Exit(128 + int(status.Signal()))
}
