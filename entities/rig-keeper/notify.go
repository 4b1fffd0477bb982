package main

import (
	"bytes"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rig/rig/entities/internal/wire"
)

// notifySocket receives the run's sd_notify messages. The keeper holds it, so it
// works while rigd is down.
type notifySocket struct {
	fd      int
	address string
	uid     uint32
	message [1024]byte
	sender  [64]byte
}

func (n *notifySocket) open(order *wire.Order) (err error) {
	if order.Notify == "" {
		return nil
	}
	if n.address, n.uid = order.Notify, uint32(unix.Getuid()); order.SetUser {
		n.uid = uint32(order.UID)
	}
	if n.fd, err = unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0); err != nil {
		return err
	}
	if err := unix.SetsockoptInt(n.fd, unix.SOL_SOCKET, unix.SO_PASSCRED, 1); err != nil {
		return err
	}
	return unix.Bind(n.fd, &unix.SockaddrUnix{Name: n.address})
}

// read takes one message, and reports whether it was the run's own WATCHDOG=1.
func (n *notifySocket) read() bool {
	// There is room for the credentials only, so the kernel closes any descriptor that is
	// sent along. That is also the answer which systemd-notify's barrier waits for.
	size, controlSize, _, _, err := unix.Recvmsg(n.fd, n.message[:], n.sender[:unix.CmsgSpace(unix.SizeofUcred)], 0)
	if err != nil || controlSize == 0 {
		return false
	}
	header, data, _, err := unix.ParseOneSocketControlMessage(n.sender[:controlSize])
	if err != nil {
		return false
	}
	// An abstract address has no file mode to keep other users out.
	if from, err := unix.ParseUnixCredentials(&unix.SocketControlMessage{Header: header, Data: data}); err != nil || from.Uid != n.uid {
		return false
	}
	for line := range bytes.Lines(n.message[:size]) {
		if string(bytes.TrimSpace(line)) == "WATCHDOG=1" {
			return true
		}
	}
	return false
}

func (n *notifySocket) close() {
	if closeFD(&n.fd); strings.HasPrefix(n.address, "/") {
		_ = unix.Unlink(n.address)
	}
}
