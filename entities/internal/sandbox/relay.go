package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"
)

// A socket stays in the namespace in which it was made. So init makes each one where
// the agent looks for it, and the outside helper serves it from the host's network.

const (
	notifyVariable = wrapper + "NOTIFY_SOCKET"
	notifyPath     = "/dev/shm/.rig-notify" // in the one directory that is private whatever is declared
	// maxRelayed is how many connections to the API a sandbox has at once. More wait their turn.
	maxRelayed = 256
	// acceptPause is the wait after a failure to accept, as for want of descriptors.
	acceptPause = 100 * time.Millisecond
)

func apiAddress() string { return strings.TrimPrefix(os.Getenv("RIG_URL"), "http://") }

func offerAPI(line control, network bool) error {
	if network || apiAddress() == "" {
		return nil
	}
	address, err := net.ResolveTCPAddr("tcp", apiAddress())
	var listener *net.TCPListener
	if err == nil {
		listener, err = net.ListenTCP("tcp", address)
	}
	if err != nil {
		return fmt.Errorf("cannot offer the API without a network: %w; give listen a port above 1023, or set sandbox.network: on", err)
	}
	return line.hand(apiSocket, listener)
}

func offerNotify(line control) error {
	if os.Getenv(notifyVariable) == "" {
		return nil
	}
	conn, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: notifyPath})
	if err != nil {
		return fmt.Errorf("cannot open the notify socket: %w", err)
	}
	return errors.Join(os.Setenv(notifyVariable, notifyPath), line.hand(notifySocket, conn))
}

func relayAPI(socket *os.File) {
	listener, err := net.FileListener(socket)
	if _ = socket.Close(); err != nil {
		return
	}
	for turns := make(chan struct{}, maxRelayed); ; {
		turns <- struct{}{}
		conn, err := listener.Accept()
		go func() {
			defer func() { <-turns }()
			if err == nil {
				relay(conn)
			}
		}()
		if err != nil {
			time.Sleep(acceptPause)
		}
	}
}

// relay dials afresh for each connection, and so reaches whichever rigd is there now.
func relay(agent net.Conn) {
	defer agent.Close()
	daemon, err := new(net.Dialer).DialContext(context.Background(), "tcp", apiAddress())
	if err != nil {
		return
	}
	defer daemon.Close()
	go func() {
		_, _ = io.Copy(daemon, agent)
		if tcp, ok := daemon.(*net.TCPConn); ok {
			_ = tcp.CloseWrite() // the answer may still come
		}
	}()
	_, _ = io.Copy(agent, daemon)
}

// relayNotify passes the text alone. The keeper knows the sender by its user, which this helper shares.
func relayNotify(socket *os.File) {
	from, err := net.FilePacketConn(socket)
	if _ = socket.Close(); err != nil {
		return
	}
	defer from.Close()
	to, err := net.DialUnix("unixgram", nil, &net.UnixAddr{Name: os.Getenv(notifyVariable)})
	if err != nil {
		return
	}
	defer to.Close()
	for text := make([]byte, 4<<10); ; {
		n, _, err := from.ReadFrom(text)
		if err != nil {
			return
		}
		_, _ = to.Write(text[:n]) // a keeper that is gone takes the run along
	}
}
