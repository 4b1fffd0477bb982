package main

import (
	"errors"
	"io"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/entities/internal/wire"
	"github.com/rig/rig/internal/proc"
)

const (
	// reportEvery spaces out reports of progress, however fast the agent prints.
	reportEvery = 200 * time.Millisecond
	// orderWait bounds the wait for the rest of an order, should rigd freeze in the middle of one.
	orderWait   = time.Second
	recordRetry = time.Second
)

// link is the keeper's connection to whichever rigd is running, and its record
// on disk. The keeper never blocks on rigd.
type link struct {
	lasting      bool
	fd, listener int
	orders       wire.OrderReader
	patience     time.Duration // of the current Read

	stale    bool // rigd has not been sent the current status
	nextSend time.Duration
	unsent   []byte // what the socket would not take
	message  []byte
	recorded []byte
}

func newLink(lasting bool) link {
	for fd := wire.ControlFD; fd <= wire.RecordFD; fd++ {
		unix.CloseOnExec(fd) // none of them is for the agent
	}
	// A buffer that grew by steps would leave a page of the heap in use for each size on the way.
	l := link{lasting: lasting, fd: wire.ControlFD, listener: none, message: make([]byte, 0, 1<<10), recorded: make([]byte, 0, 1<<10)}
	if lasting {
		l.listener = wire.ListenerFD
	}
	return l
}

// Read implements [io.Reader], waiting for no longer than the link's patience.
func (l *link) Read(p []byte) (int, error) {
	for start := proc.Uptime(); ; {
		n, _, err := unix.Recvfrom(l.fd, p, unix.MSG_DONTWAIT)
		if n > 0 {
			return n, nil
		}
		left := l.patience - (proc.Uptime() - start)
		if !errors.Is(err, unix.EAGAIN) || left <= 0 {
			return 0, io.EOF
		}
		poll([]unix.PollFd{{Fd: int32(l.fd), Events: unix.POLLIN}}, left)
	}
}

// first waits for the order to start. There is none if rigd goes away first.
func (l *link) first() *wire.Order {
	l.patience, l.orders.Reader = never, l
	order, _ := l.next()
	l.patience = orderWait
	return order
}

// next reads an order or a renewal. If there is neither, it drops the connection.
func (l *link) next() (order *wire.Order, until time.Duration) {
	order, until, err := l.orders.Next()
	if err != nil {
		closeFD(&l.fd)
		return nil, 0
	}
	return order, until
}

// accept lets a new rigd take the place of the old.
func (l *link) accept() {
	if fd, _, err := unix.Accept4(l.listener, unix.SOCK_CLOEXEC); err == nil {
		closeFD(&l.fd)
		l.fd, l.unsent, l.stale, l.nextSend = fd, nil, true, 0
	}
}

func (l *link) wantsToWrite() int16 {
	if len(l.unsent) > 0 {
		return unix.POLLOUT
	}
	return 0
}

// report sends the status if it is stale and due, and returns when to be called again.
func (l *link) report(status *wire.Status, now time.Duration) (next time.Duration) {
	if l.push(); !l.stale || l.fd == none || len(l.unsent) > 0 {
		return never
	}
	if now < l.nextSend {
		return l.nextSend
	}
	l.nextSend = now + reportEvery
	l.send(status)
	return never
}

func (l *link) send(status *wire.Status) {
	l.message = status.Append(l.message[:0])
	l.unsent, l.stale = l.message, false
	l.push()
}

func (l *link) push() {
	if len(l.unsent) == 0 {
		return
	}
	n, err := unix.SendmsgN(l.fd, l.unsent, nil, nil, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	if err == nil {
		l.unsent = l.unsent[n:]
	} else if !errors.Is(err, unix.EAGAIN) {
		l.unsent, l.stale = nil, true // rigd is gone; reading will find that out, after any last order
		l.nextSend = proc.Uptime() + reportEvery
	}
}

// record writes the status over the last. rigd allocated the file's block, so
// this works on a full disk too.
func (l *link) record(status *wire.Status) error {
	if !l.lasting {
		return nil
	}
	l.recorded = status.Append(l.recorded[:0])
	n, err := unix.Pwrite(wire.RecordFD, l.recorded, 0)
	if err == nil && n < len(l.recorded) {
		return io.ErrShortWrite
	}
	return err
}

// finish returns once the final status is on disk or in rigd's hands.
func (l *link) finish(status *wire.Status) {
	for l.stale = true; ; {
		recorded := l.record(status) == nil
		l.nextSend = 0
		l.report(status, 0)
		if l.fd != none && !l.stale && len(l.unsent) == 0 {
			return
		}
		if recorded {
			_ = unix.Fsync(wire.RecordFD) // no rigd will copy it to the store for a while
			return
		}
		fds := []unix.PollFd{{Fd: int32(l.listener), Events: unix.POLLIN}}
		if poll(fds, recordRetry); fds[0].Revents != 0 {
			l.accept()
		}
	}
}
