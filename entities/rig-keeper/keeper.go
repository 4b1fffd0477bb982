package main

import (
	"errors"
	"math"
	"os"
	"os/signal"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/entities/internal/logfile"
	"github.com/rig/rig/entities/internal/wire"
	"github.com/rig/rig/internal/proc"
)

const (
	none  = -1 // a descriptor that poll skips
	never = time.Duration(math.MaxInt64)
	// leaseLook bounds a sleep under a lease, because a poll's timeout stands still while the machine is suspended.
	leaseLook = 5 * time.Second
)

type keeper struct {
	status wire.Status
	link   link
	tree   tree
	output output
	notify notifySocket
	until  time.Duration // the end of the run's lease; zero without one
	limit  time.Duration // when a job has had its time; zero without one
}

// keep waits for the order to start, and returns when the run has ended and its status is safe.
func keep(lasting bool) {
	// A keeper is often started ahead of need, so all that can be done before the order is.
	self, _ := proc.Read(os.Getpid())
	k := &keeper{
		status: wire.Status{Version: wire.Version, Boot: proc.Boot(), KeeperPID: self.PID, KeeperStart: self.Start},
		link:   newLink(lasting),
		tree:   tree{keeper: self.ID, agentFD: none},
		notify: notifySocket{fd: none},
		output: output{job: noJob()},
	}
	err := errors.Join(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), k.output.open())
	order := k.link.first()
	if order == nil {
		return
	}
	if err == nil {
		err = k.start(order)
	}
	if err != nil {
		k.status.StartError = err.Error()
	} else {
		k.run()
	}
	k.notify.close()
	k.status.Ended, k.status.EndedAt = true, time.Now().UnixMilli()
	k.link.finish(&k.status)
}

func (k *keeper) start(order *wire.Order) error {
	k.status.Label, k.status.StartedAt, k.status.Started = order.Label, time.Now().UnixMilli(), proc.Uptime()
	if order.Version != wire.Version {
		return errors.New("rigd and rig-keeper are from different releases; install them together and restart rigd")
	}
	if k.until = order.Until; k.until != 0 && proc.Uptime() >= k.until {
		return errors.New("its lease ran out before it could start")
	}
	if err := k.notify.open(order); err != nil {
		return errors.New("cannot open the notify socket: " + err.Error())
	}
	if err := k.output.job.open(order); err != nil {
		return err
	}
	if order.Limit != 0 {
		k.limit = k.status.Started + order.Limit
	}
	agent, err := k.tree.start(order, k.output.childEnds(order))
	if err != nil {
		return err
	}
	// At a system shutdown everything gets TERM at once. The keeper stays, so that the
	// agent has its time to finish. This comes after the fork, since a child would inherit it.
	signal.Ignore(unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	k.status.AgentPID, k.status.AgentStart = agent.PID, agent.Start
	_ = k.link.record(&k.status)
	k.link.send(&k.status)
	k.output.begin(order)
	k.output.note(logfile.StartNote(order.Run) + " as pid " + strconv.Itoa(agent.PID))
	return nil
}

// run is the loop. Every wake-up also reaps, and SIGCHLD interrupts the poll, so
// orphans are collected without a thread that waits for them.
func (k *keeper) run() {
	const stdout, stderr, notify, listener, control = 1, 2, 3, 4, 5
	var fds [6]unix.PollFd
	for k.tree.reap() {
		now := proc.Uptime()
		wake := min(k.expire(now), k.timeOut(now), k.tree.enforce(now), k.output.flushIdle(now), k.output.narrow(now), k.report(now))
		for i, fd := range [...]int{k.tree.agentFD, k.output.pipes[0].fd, k.output.pipes[1].fd, k.notify.fd, k.link.listener, k.link.fd} {
			fds[i] = unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}
		}
		fds[control].Events |= k.link.wantsToWrite()
		poll(fds[:], wake-now)
		for i := stdout; i <= stderr; i++ {
			if fds[i].Revents != 0 && k.output.read(i-stdout) {
				k.status.LastOutput, k.link.stale = proc.Uptime(), true
			}
		}
		if fds[notify].Revents != 0 && k.notify.read() {
			k.status.LastNotify, k.link.stale = proc.Uptime(), true
		}
		if fds[control].Revents&^unix.POLLOUT != 0 {
			k.obey()
		}
		if fds[listener].Revents != 0 {
			k.link.accept()
		}
	}
	k.status.WaitStatus = int64(k.tree.status)
	k.output.drain()
	k.status.AnswerError = k.output.job.finish()
	k.output.note("run ended: " + wire.DescribeExit(k.tree.status))
	k.output.describe(&k.status)
}

func (k *keeper) report(now time.Duration) (next time.Duration) {
	if k.output.describe(&k.status) {
		k.link.stale = true
	}
	return k.link.report(&k.status, now)
}

func (k *keeper) obey() {
	switch order, until := k.link.next(); {
	case order != nil:
		k.stop(order.Cause, order.Grace)
	case until != 0 && k.until != 0:
		k.until = until
	case until == 0 && !k.link.lasting:
		k.stop("", 0) // a probe whose rigd is gone
	}
}

// expire kills the run once its lease is over, whatever grace it has, and returns when to look again.
func (k *keeper) expire(now time.Duration) (next time.Duration) {
	if k.until == 0 {
		return never
	} else if now < k.until {
		return min(k.until, now+leaseLook)
	}
	k.until = 0
	k.stop(wire.Expired, 0)
	return now
}

// timeOut stops a job that has had its time, and returns when to look again.
func (k *keeper) timeOut(now time.Duration) (next time.Duration) {
	if k.limit == 0 {
		return never
	} else if now < k.limit {
		return min(k.limit, now+time.Hour)
	}
	k.limit = 0
	k.stop(wire.TimedOut, k.tree.grace)
	return now
}

// stop signals first, since a disk that hangs must not keep a run alive.
func (k *keeper) stop(cause string, grace time.Duration) {
	first := k.tree.reap() && k.tree.killAt == 0
	k.tree.grace = grace // a reload may have changed it since the start
	k.tree.end(grace)
	if k.tree.enforce(proc.Uptime()); first {
		k.status.Cause = cause
		_ = k.link.record(&k.status)
		k.output.note("stopping the run: " + cause)
	}
}

// poll waits for the descriptors, a signal or the timeout. The caller looks at all three again.
func poll(fds []unix.PollFd, timeout time.Duration) {
	milliseconds := -1
	if timeout < 24*time.Hour {
		milliseconds = int((max(timeout, 0) + time.Millisecond - 1).Milliseconds())
	}
	_, _ = unix.Poll(fds, milliseconds)
}

func closeFD(fd *int) {
	if *fd != none {
		_ = unix.Close(*fd)
		*fd = none
	}
}
