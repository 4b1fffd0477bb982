package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/rig/rig/configs"
)

const (
	stopGrace = 2 * time.Second       // how long a server has after it is asked to stop, and again after TERM
	pollEvery = 20 * time.Millisecond // while it starts or ends
)

// noConnection marks the error of a call whose connection could not be made, or broke.
type noConnection struct{ error }

func (n noConnection) Unwrap() error { return n.error }

// server is a program that is started by a call, again if it has died, and stopped when it is idle.
// It is part of the run's tree, so the keeper ends it whatever becomes of this process.
type server struct {
	name    string
	command configs.Command
	box     *Box
	// connect starts the process, by calling start, and returns when it is ready. leave asks it to exit.
	connect func(ctx context.Context, c *exec.Cmd, start func() error) (leave func(), err error)

	mu     sync.Mutex // held throughout a call
	pid    int
	exited chan struct{} // nil while it is stopped
	leave  func()
	idle   *time.Timer
}

// use makes a call of the running server. One that has gone since the last call is replaced for this one,
// provided that nothing of this one has reached it.
func (s *server) use(ctx context.Context, call func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle != nil {
		s.idle.Stop()
	}
	wasRunning := s.running()
	err := s.attempt(ctx, call)
	if wasRunning && ctx.Err() == nil && errors.As(err, new(noConnection)) && errors.As(err, new(notDone)) {
		err = s.attempt(ctx, call)
	}
	s.idle = time.AfterFunc(s.box.job.Spec.Native.Tools.Idle.Duration(), s.stop)
	return err
}

// attempt ends a server that does not answer in time, or hangs up. The connections of one that is dying
// close before its exit is seen, so the next call would take it for alive. It needs s.mu.
func (s *server) attempt(ctx context.Context, call func() error) error {
	if !s.running() {
		s.end()
		if err := s.start(ctx); err != nil {
			s.end()
			return notDone{fmt.Errorf("cannot start the tool server %s: %w", s.name, err)}
		}
	}
	err := call()
	if ctx.Err() != nil || errors.As(err, new(noConnection)) {
		s.end()
	}
	return err
}

func (s *server) running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.exited != nil
	}
}

func (s *server) start(ctx context.Context) (err error) {
	c := exec.Command(s.command[0], s.command[1:]...)
	c.Env, c.Stderr, c.SysProcAttr, c.WaitDelay = environment(isNotRigs), s.box.log, &syscall.SysProcAttr{Setpgid: true}, stopGrace
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.leave, err = s.connect(ctx, c, func() error {
		if err := c.Start(); err != nil {
			return err
		}
		exited := make(chan struct{})
		s.pid, s.exited = c.Process.Pid, exited
		fmt.Fprintf(s.box.log, "started the tool server %s\n", s.name)
		go func() {
			_ = c.Wait()
			cancel(fmt.Errorf("it ended with %s; see the entity's log", c.ProcessState))
			endGroup(c.Process.Pid)
			close(exited)
		}()
		return nil
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// endGroup ends what a server has left behind, such as the program that its shell started.
// It is called as the server exits, since the number of a group is only its own while it has members.
func endGroup(leader int) {
	deadline := time.Now().Add(stopGrace)
	for signal := syscall.SIGTERM; syscall.Kill(-leader, signal) == nil && signal != syscall.SIGKILL; time.Sleep(pollEvery) {
		if signal = 0; time.Now().After(deadline) {
			signal = syscall.SIGKILL
		}
	}
}

func (s *server) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end()
}

// end needs s.mu.
func (s *server) end() {
	if s.exited == nil {
		return
	}
	signals := []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL}
	if s.leave != nil {
		go s.leave() // it may wait for the server, which is ended below
		signals = append([]syscall.Signal{0}, signals...)
	}
	for _, signal := range signals {
		if s.running() {
			_ = syscall.Kill(-s.pid, signal)
		}
		select {
		case <-s.exited:
		case <-time.After(stopGrace):
		}
	}
	s.exited, s.leave = nil, nil
	fmt.Fprintf(s.box.log, "stopped the tool server %s\n", s.name)
}

// environment returns the variables of this run whose names pass a test.
func environment(keep func(name string) bool) []string {
	return slices.DeleteFunc(os.Environ(), func(assignment string) bool {
		name, _, _ := strings.Cut(assignment, "=")
		return !keep(name)
	})
}

// isNotRigs leaves a server the entity's own variables, and RIG_RUN, by which it is found if its keeper is killed.
func isNotRigs(name string) bool {
	return !strings.HasPrefix(name, "RIG_") && name != "NOTIFY_SOCKET" || name == "RIG_RUN" || name == "RIG_ENTITY"
}
