package main

import (
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/entities/internal/wire"
	"github.com/rig/rig/internal/proc"
)

// While a tree is ending it is looked at this often, less so the longer it takes.
const (
	firstLook = 2 * time.Millisecond
	lastLook  = 100 * time.Millisecond
)

// tree is the run's processes.
type tree struct {
	keeper  proc.ID
	agent   int
	agentFD int // readable once the agent has exited; none after it is reaped
	status  unix.WaitStatus
	grace   time.Duration
	leads   bool // see wire.Order

	killAt time.Duration // on the boot clock; zero until the tree is ending
	warned map[proc.ID]bool
	look   time.Duration
}

func (t *tree) start(order *wire.Order, files []uintptr) (proc.ID, error) {
	// The agent leads its own session, so that its "kill 0" does not reach the keeper.
	sys := &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL, PidFD: &t.agentFD, Credential: order.Credential()}
	pid, err := syscall.ForkExec(order.Path, order.Args, &syscall.ProcAttr{Dir: order.Dir, Env: order.Env, Files: files, Sys: sys})
	if err != nil {
		return proc.ID{}, errors.New("cannot execute " + order.Path + ": " + err.Error() + remedy(err))
	}
	t.agent, t.grace, t.leads = pid, order.Grace, order.Leads
	p, _ := proc.Read(pid) // it is there until it is reaped
	return proc.ID{PID: pid, Start: p.Start}, nil
}

func remedy(err error) string {
	switch {
	case errors.Is(err, unix.ENOENT):
		return `; the file exists, so check the interpreter on its "#!" line, and that the line does not end in CRLF`
	case errors.Is(err, unix.ENOEXEC):
		return `; start a script with a "#!" line, or name its interpreter in the command`
	case errors.Is(err, unix.EACCES):
		return "; check that the entity's user may execute it and enter the working directory"
	}
	return ""
}

// reap collects the children that have ended, and reports whether any are left.
// Every orphan becomes the keeper's child, so no children means no descendants.
func (t *tree) reap() bool {
	for orphaned := false; ; {
		var status unix.WaitStatus
		switch pid, err := unix.Wait4(-1, &status, unix.WNOHANG|unix.WALL, nil); {
		case errors.Is(err, unix.ECHILD):
			return false
		case pid > 0 && pid == t.agent:
			t.status, t.agent, orphaned = status, 0, true
			closeFD(&t.agentFD)
		case pid <= 0:
			if orphaned {
				t.end(t.grace)
			}
			return true
		}
	}
}

// end sends TERM to each process that has not had it, and sets the time for KILL.
func (t *tree) end(grace time.Duration) {
	if at := proc.Uptime() + grace; t.killAt == 0 || at < t.killAt {
		t.killAt = at
	}
	if t.look = firstLook; t.warned == nil {
		t.warned = map[proc.ID]bool{}
	}
	below, _ := proc.Below(t.keeper)
	for _, p := range below.Processes {
		if t.leads && t.agent != 0 && p.PID != t.agent {
			_ = p.Signal(unix.SIGCONT) // its TERM comes when the agent has gone
		} else if !t.warned[p.ID] {
			t.warned[p.ID] = true
			_ = p.Signal(unix.SIGTERM, unix.SIGCONT) // a stopped process must run to act on TERM
		}
	}
}

// enforce kills the tree once its grace is over, and returns when to look again.
// Killing repeats until reap finds nothing, which also catches late forks.
func (t *tree) enforce(now time.Duration) (next time.Duration) {
	if t.killAt == 0 {
		return never
	}
	t.look = min(2*t.look, lastLook)
	if now < t.killAt {
		return min(now+t.look, t.killAt)
	}
	below, _ := proc.Below(t.keeper)
	for _, p := range below.Processes {
		_ = p.Signal(unix.SIGKILL)
	}
	return now + t.look
}
