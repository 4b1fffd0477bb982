package main

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/rig/rig/rigd/client"
)

// runAs runs a command to its end, and returns its exit status as a shell would give it.
func runAs(command *exec.Cmd, e client.Execution) (int, error) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if user := e.User; user != nil && (int(user.UID) != os.Geteuid() || int(user.GID) != os.Getegid()) {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: user.UID, Gid: user.GID, Groups: user.Groups}
	}
	runtime.LockOSThread() // the signal comes when the thread that started it ends
	defer runtime.UnlockOSThread()
	if e.Sandboxed { // Ctrl-Z would stop only what is outside, and leave the command reading what is typed for the shell
		signal.Ignore(syscall.SIGTSTP)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGQUIT) // the terminal sends its own signals to the command itself
	terms := make(chan os.Signal, 1)
	signal.Notify(terms, syscall.SIGTERM)
	defer signal.Stop(terms)
	if err := command.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case s := <-terms:
			_ = command.Process.Signal(s)
		case err := <-ended:
			if !errors.As(err, new(*exec.ExitError)) {
				return 0, err
			} else if status, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return 128 + int(status.Signal()), nil
			}
			return command.ProcessState.ExitCode(), nil
		}
	}
}
